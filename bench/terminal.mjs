import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const PATIENCE_MS = 30_000;

export const HAS_TMUX = spawnSync("tmux", ["-V"]).status === 0;

export async function until(isDone, shown) {
  for (const started = performance.now(); !isDone(); await sleep(2)) {
    if (performance.now() - started > PATIENCE_MS)
      throw new Error(`gave up waiting, at:\n${shown().slice(-2000)}`);
  }
}

/** The most that a living process has held, in MiB. Only Linux tells. */
export function peakMemory(pid) {
  const status = `/proc/${pid}/status`;
  return existsSync(status) ? /VmHWM:\s*(\d+)/.exec(readFileSync(status, "utf8"))[1] / 1024 : undefined;
}

let terminals = 0;

/** Lends `use` a real terminal, on a tmux server of its own. */
export async function withTerminal(place, use) {
  const socket = join(place.base, `tmux${terminals++}`);
  const log = `${socket}.log`;
  const tmux = (...args) =>
    execFileSync("tmux", ["-u", "-S", socket, "-f", "/dev/null", ...args], {
      cwd: place.cwd,
      env: place.env,
      encoding: "utf8",
    });
  const screen = () => tmux("capture-pane", "-p", "-S", "-");
  const memory = () => peakMemory(tmux("display", "-p", "#{pane_pid}").trim());
  /** Runs a tmux command, and waits for `text` to be drawn. Asking tmux again and again would slow what is timed. */
  async function drawnAfter(command, text) {
    writeFileSync(log, "");
    const started = performance.now();
    tmux(...command);
    await until(() => readFileSync(log).includes(text), screen);
    return performance.now() - started;
  }
  const keys = (keys, text) => drawnAfter(["send-keys", ...keys], text);
  async function start(command, text) {
    const ms = await drawnAfter(["new-window", ...command, ";", "pipe-pane", `cat >> '${log}'`], text);
    return { ms, memory: memory() };
  }
  tmux("new-session", "-d", "-x", "100", "-y", "40", "cat");
  try {
    return await use({ keys, screen, memory, start });
  } finally {
    tmux("kill-server");
    // What ran in it takes a moment to end, which the next job must not pay for.
    await sleep(300);
  }
}
