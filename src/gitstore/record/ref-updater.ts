import type { Socket } from "node:net";
import { type GitResult, NO_HOOKS, tryGit } from "../git.js";

const SETTINGS = [...NO_HOOKS, "-c", "core.fsync=reference", "-c", "core.logAllRefUpdates=false"];
export const UPDATE_REF = ["--git-dir=.", ...SETTINGS, "update-ref", "--no-deref", "--stdin"];

/** For a shell with the git folder in $1. One line starts git, the next is its input, and its status ends the reply. */
export const UPDATE_LOOP = `while read -r _; do
  { read -r update && echo "$update"; } | LC_ALL=C git -C "$1" ${UPDATE_REF.join(" ")} 2>&1
  printf '\\0%s\\n' $?
done`;

/**
 * Runs `git update-ref`, one update at a time. Given a shell in UPDATE_LOOP it has that start git, which spares
 * Node a fork and lets git start while the objects are written.
 */
export class RefUpdater {
  readonly #gitDir: string;
  readonly #shell: Socket | undefined;
  #gitStarted = false;

  constructor(gitDir: string, shell?: Socket) {
    this.#gitDir = gitDir;
    this.#shell = shell?.setEncoding("utf8").resume();
  }

  /** The waiting git holds no lock. */
  prepare(): void {
    if (!this.#gitStarted && this.#shell?.writable) this.#shell.write("\n");
    this.#gitStarted = true;
  }

  /** Ends the shell. Later updates start git themselves. */
  release(): void {
    this.#shell?.destroy();
  }

  /** `update` is one command in git's --stdin format. */
  run(update: string): Promise<GitResult> {
    const [shell, input] = [this.#shell, `${update}\n`];
    if (!shell?.writable) return tryGit(this.#gitDir, UPDATE_REF, { input, env: { LC_ALL: "C" } });
    this.prepare();
    this.#gitStarted = false;
    return new Promise((resolve) => {
      let reply = "";
      const finish = (status: number | null, stderr: string) => {
        shell.off("data", receive).off("close", lose).unref();
        resolve({ status, stdout: "", stderr });
      };
      const lose = () => finish(null, "it was killed");
      const receive = (text: string) => {
        reply += text;
        const [stderr = "", status] = reply.split("\0");
        if (status?.endsWith("\n")) finish(Number(status), stderr);
      };
      shell.on("data", receive).on("close", lose).ref().write(input);
    });
  }
}
