import { dim } from "../render/terminal/styled.js";
import type { Io } from "./io.js";

const QUIET_MS = 700;
const REDRAW_MS = 100;

/** Shows what a job is doing once it has gone on long enough for a person to wonder. */
export function slowJobNotice(io: Pick<Io, "progress">): (doing?: string, atOnce?: boolean) => void {
  let latest: string | undefined;
  let timer: NodeJS.Timeout | undefined;
  let shown = false;
  let idleSince = Date.now();
  let dueAt = idleSince + QUIET_MS;
  const draw = () => {
    shown = true;
    dueAt = Date.now() + REDRAW_MS;
    io.progress?.([dim(latest ?? "")]);
  };
  return (doing, atOnce) => {
    const now = Date.now();
    // Jobs that follow each other closely are one wait to the person.
    if (latest === undefined && now - idleSince > QUIET_MS) dueAt = now + QUIET_MS;
    latest = doing;
    clearTimeout(timer);
    if (doing === undefined) {
      if (shown) io.progress?.([]);
      shown = false;
      idleSince = now;
    } else if (atOnce || now >= dueAt) draw();
    else timer = setTimeout(draw, dueAt - now).unref();
  };
}
