import { dim } from "../render/terminal/styled.js";
import type { Io } from "./io.js";

const QUIET_MS = 700;
const REDRAW_MS = 100;

/** Shows what a job is doing once it has gone on long enough for a person to wonder. */
export function slowJobNotice(io: Io): (doing?: string) => void {
  let latest = "";
  let timer: NodeJS.Timeout | undefined;
  let shown = false;
  const draw = () => {
    shown = true;
    timer = undefined;
    io.progress?.([dim(latest)]);
  };
  return (doing) => {
    if (doing !== undefined) {
      latest = doing;
      timer ??= setTimeout(draw, shown ? REDRAW_MS : QUIET_MS).unref();
      return;
    }
    clearTimeout(timer);
    timer = undefined;
    if (shown) io.progress?.([]);
    shown = false;
  };
}
