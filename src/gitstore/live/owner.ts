import { spawnSync } from "node:child_process";
import { hostname } from "node:os";
import { codeOf } from "../../model/user-error.js";

export interface Owner {
  pid: number;
  /** When the process started, in ms; it tells the owner from a later process with the same pid. */
  started: number;
  host: string;
}

export const HEARTBEAT_MS = 10_000;
const SILENCE_MS = 6 * HEARTBEAT_MS;
/** `ps` counts whole seconds, and clocks get adjusted. */
const START_TOLERANCE_MS = 5000;
const SAME_START_MS = 20;

export const THIS_PROCESS: Owner = {
  pid: process.pid,
  started: Math.round(Date.now() - process.uptime() * 1000),
  host: hostname(),
};

/** `heartbeat` is when the owner last touched its lock, the only evidence there is of one on another host. */
export function isAlive(owner: Owner, heartbeat: number): boolean {
  const silence = Date.now() - heartbeat;
  if (owner.host !== THIS_PROCESS.host) return silence < SILENCE_MS;
  // Each thread, and each copy of the library, works out the start for itself.
  if (owner.pid === THIS_PROCESS.pid) return Math.abs(owner.started - THIS_PROCESS.started) < SAME_START_MS;
  try {
    process.kill(owner.pid, 0);
  } catch (error) {
    if (codeOf(error) === "ESRCH") return false;
  }
  // A lock taken a moment ago is not worth starting `ps` for.
  if (Math.abs(silence) < 250) return true;
  const { state, started } = inspect(owner.pid);
  if (state.startsWith("Z")) return false;
  return silence < 2 * HEARTBEAT_MS || !(started > owner.started + START_TOLERANCE_MS);
}

let inspected: { pid: number; at: number; state: string; started: number } | undefined;

function inspect(pid: number): { state: string; started: number } {
  if (inspected?.pid === pid && Date.now() - inspected.at < 500) return inspected;
  const { stdout } = spawnSync("ps", ["-o", "stat=", "-o", "etime=", "-p", String(pid)], {
    encoding: "utf8",
  });
  const [state = "", elapsed] = stdout?.trim().split(/\s+/) ?? [];
  const [seconds = Number.NaN, minutes = 0, hours = 0, days = 0] =
    elapsed?.split(/[-:]/).reverse().map(Number) ?? [];
  const age = (((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000;
  inspected = { pid, at: Date.now(), state, started: Date.now() - age };
  return inspected;
}
