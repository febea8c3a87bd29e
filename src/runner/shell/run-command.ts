import { LONGEST_TIMER_MS } from "../../model/limits.js";
import { usageError } from "../../model/user-error.js";
import { ShellWorker } from "./shell-worker.js";

export interface Command {
  /** Bash source. Anything else that a user or model wrote belongs in `env` or `stdin`. */
  command: string;
  cwd: string;
  /** Added to skein's own environment. */
  env?: Readonly<Record<string, string>>;
  stdin?: string;
  timeoutMs?: number;
  signal?: AbortSignal;
  onStdout(text: string): void;
  /** Without it, both streams go to `onStdout` in the order they were written. */
  onStderr?(text: string): void;
}

export type CommandEnd = { kind: "exited"; exitCode: number } | { kind: "timed-out" } | { kind: "stopped" };

const IDLE_WORKERS_KEPT = 16;
/** In a fork of the worker, `$$` and `$!` name the worker's processes, and `kill %1` ends the whole command. */
const MAY_NAME_PROCESSES = /\$\{?([$!]|PPID)|\b(kill|source)\b|(^|[;&|(\n]) *\. /;
/** The command comes on a descriptor, since arguments are limited in size and show in `ps`. */
const IN_FRESH_SHELL = `exec "$BASH" --norc -c 'IFS= read -r -d "" -u 4 __skein_job; exec 4<&-; eval "$__skein_job"' bash 4<<<`;
const idle: ShellWorker[] = [];

/**
 * Runs a command in its own process group, with no terminal. It returns when the command's shell ends;
 * children left in the background run on until skein ends, however that happens.
 */
export async function runCommand(options: Command): Promise<CommandEnd> {
  const { signal, timeoutMs } = options;
  const script = scriptFor(options);
  if (signal?.aborted) return { kind: "stopped" };
  let worker = idle.pop();
  for (; worker && !(worker.usable && worker.intact); worker = idle.pop()) worker.retire();
  const running = worker ?? new ShellWorker();

  let cutShort: CommandEnd | undefined;
  const cut = (kind: "timed-out" | "stopped") => {
    cutShort ??= { kind };
    running.stop();
  };
  const stop = () => cut("stopped");
  const timer =
    timeoutMs === undefined
      ? undefined
      : setTimeout(() => cut("timed-out"), Math.min(timeoutMs, LONGEST_TIMER_MS));
  signal?.addEventListener("abort", stop);
  try {
    const exitCode = await running.run({
      script,
      stdin: options.stdin,
      onStdout: options.onStdout,
      onStderr: options.onStderr ?? (() => {}),
    });
    if (running.usable && idle.push(running) > IDLE_WORKERS_KEPT) idle.shift()?.retire();
    return cutShort ?? { kind: "exited", exitCode };
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", stop);
  }
}

function scriptFor({ command, cwd, env = {}, onStderr }: Command): string {
  const exports = Object.entries(env).map(([name, value]) => `export ${quote(`${name}=${value}`)}; `);
  const run = MAY_NAME_PROCESSES.test(command) ? IN_FRESH_SHELL : "eval ";
  return `${onStderr ? "" : "exec 2>&1; "}cd -- ${quote(cwd)} || exit; ${exports.join("")}${run}${quote(command)}`;
}

/** One ASCII word on one line that bash reads back as exactly this text, in any locale. */
function quote(text: string): string {
  if (text.includes("\0"))
    throw usageError(
      "nul-in-command",
      "a command or variable holds a NUL character",
      "pass such data in a file",
    );
  const bytes = Buffer.from(text).toString("latin1");
  return `$'${bytes.replace(/[^ -&(-[\]-~]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16).padStart(2, "0")}`)}'`;
}
