import type { Meter } from "../../model/session/meter.js";
import { meterReadings } from "../quantities.js";
import { dim, green, red, type Styled, styled, yellow } from "./styled.js";

const CELLS = 8;

/** Such as 4:07. */
export function formatClock(seconds: number): string {
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

function bar(share: number): Styled {
  const filled = Math.min(CELLS, Math.ceil(share * CELLS));
  const colour = share >= 0.8 ? red : share >= 0.6 ? yellow : green;
  return styled`${colour("█".repeat(filled))}${dim("░".repeat(CELLS - filled))}`;
}

/** Context fill, cost, cache hits and, where its lifetime is known, how long the prompt cache has left. */
export function meterItems(meter: Meter, now: number): Styled[] {
  const [fill = styled``, ...rest] = meterReadings(meter).map(dim);
  const { tokens, window } = meter.context;
  const items = [window ? styled`${bar(tokens / window)} ${fill}` : fill, ...rest];
  if (meter.cacheExpires === undefined) return items;
  const left = Math.ceil((meter.cacheExpires - now) / 1000);
  const countdown = left > 0 ? `cache ${formatClock(left)}` : "cache expired";
  return [...items, left > 0 && left <= 30 ? yellow(countdown) : dim(countdown)];
}
