import { type ChildProcessWithoutNullStreams, execFile } from "node:child_process";
import {
  closeSync,
  constants,
  mkdirSync,
  mkdtempSync,
  openSync,
  readFileSync,
  unlinkSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { holdProcessOpen, spawnGuarded } from "../../../gitstore/system/lifeline.js";
import { agentsFolder } from "../agent-folders.js";
import { type WorkerPool, workerEnvironment } from "../run-command.js";
import type { ShellWorker } from "../shell-worker.js";
import { oneLineScript, readReports, type StartWorker, WORKER_SCRIPT } from "../worker-host.js";
import { bubblewrapCommand } from "./bubblewrap.js";
import hostSource from "./host.bash?text";
import type { HostProxy } from "./host-proxy.js";
import { ON_MAC, type SandboxLayout, stack } from "./layers.js";
import { seatbeltCommand } from "./seatbelt.js";

/** Stays outside, to end the sandbox when the lifeline says so and to clear its folder away. Bubblewrap reports on descriptor 3. */
const KEEPER = `trap 'kill $!' TERM HUP; set -m; "$@" ${ON_MAC ? "" : "3>&1"} & exec 2>/dev/null; wait $!; status=$?; wait; rm -rf "$0"; exit $status`;
const DYING_MS = 1000;

/** One long-lived sandbox, in which any number of workers run. */
export class Sandbox implements WorkerPool {
  readonly idle: ShellWorker[] = [];
  /** Inside, it can only be read, so that nothing which skein opens there can be swapped for a link. */
  readonly #folder = mkdtempSync(join(agentsFolder(), "s"));
  readonly #listeners = new Map<string, (word: string, value: number) => void>();
  readonly #holders = new Set<string>();
  #child: ChildProcessWithoutNullStreams | undefined;
  /** Its first process, as this one would call it. All the others end with that. */
  #firstPid: number | undefined;
  #started = 0;
  ended = false;
  proxy: HostProxy | undefined;

  /** Returns once the sandbox has passed its self-check. Throws what it, or its program, complained of. */
  static async open(layout: SandboxLayout, unset: readonly string[]): Promise<Sandbox> {
    const sandbox = new Sandbox();
    await sandbox.#open(layout, unset);
    return sandbox;
  }

  async #open(layout: SandboxLayout, unset: readonly string[]): Promise<void> {
    const folder = this.#folder;
    const hidden = join(folder, "hidden");
    writeFileSync(hidden, "hidden\n");
    if (layout.hosts?.length)
      this.proxy = await (await import("./host-proxy.js")).startProxy(
        layout.hosts,
        ON_MAC ? undefined : folder,
      );
    const layers = stack([
      ...layout.layers,
      { path: folder, access: "read" },
      { path: hidden, access: "hidden" },
    ]);
    const wrapper = ON_MAC
      ? seatbeltCommand({ ...layout, layers }, folder)
      : bubblewrapCommand({ ...layout, layers });
    const env = { ...workerEnvironment() };
    for (const name of unset) delete env[name];
    const temporary = ON_MAC ? layout.scratch : "/tmp";
    const host = [
      "bash",
      "--norc",
      "-c",
      oneLineScript(hostSource),
      "bash",
      folder,
      temporary,
      WORKER_SCRIPT,
    ];
    const { child } = spawnGuarded(
      "bash",
      ["--norc", "-c", KEEPER, folder, ...wrapper, ...host, ...(this.proxy?.bridge ?? [])],
      {
        cwd: "/",
        env: { ...env, ...layout.env, ...this.proxy?.env, TMPDIR: temporary },
        reach: "self",
      },
    );
    this.#child = child;
    let complaint = "";
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      complaint = (complaint + text).slice(-1000);
    });
    readReports(child.stdout, (words) => {
      const [id = "", word = "", value] = words;
      // Bubblewrap says this before any command can.
      if (words.at(-2) === '"child-pid":') this.#firstPid ??= Number.parseInt(words.at(-1) ?? "", 10);
      else this.#listeners.get(id)?.(word, Number(value));
    });
    const gone = () => {
      this.ended = true;
      this.proxy?.close();
      for (const listener of this.#listeners.values()) listener("gone", 0);
    };
    child.on("exit", gone).on("error", gone);
    await new Promise<void>((resolve, reject) => {
      this.#listeners.set("0", (word) => word === "ready" && resolve());
      child.on("error", reject).on("close", () => reject(new Error(complaint.trim() || "it ended at once")));
    });
    this.#listeners.delete("0");
    holdProcessOpen(child, false);
  }

  /** No command is running in it, in the background or otherwise. */
  get unused(): boolean {
    return this.#listeners.size <= this.idle.filter((worker) => worker.usable).length;
  }

  close(): void {
    this.ended = true;
    this.#child?.kill("SIGTERM");
  }

  /** For when skein exits, and can wait for no event. True once nothing runs in it. */
  killNow(): boolean {
    const pid = this.#firstPid;
    if (this.ended || !pid) return this.ended;
    try {
      process.kill(pid, "SIGKILL");
      const pause = new Int32Array(new SharedArrayBuffer(4));
      for (const deadline = Date.now() + DYING_MS; Date.now() < deadline; Atomics.wait(pause, 0, 0, 0.2))
        if (/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "latin1"))) return true;
      return false;
    } catch {
      // It is gone.
      return true;
    }
  }

  readonly start: StartWorker = (onReport) => {
    const id = String(++this.#started);
    const folder = join(this.#folder, id);
    const file = (name: string) => join(folder, name);
    mkdirSync(folder);
    const jobs = openSync(file("jobs"), "wx");
    let wake: number | undefined;
    let pid: number | undefined;
    const listener = (word: string, value: number) => {
      if (word === "ready" && pid === undefined) {
        pid = value;
        // Jobs can hold secrets.
        unlinkSync(file("jobs"));
      } else if (word === "gone") {
        if (!this.#listeners.delete(id)) return;
        if (wake !== undefined) closeSync(wake);
        wake = undefined;
        this.#hold(id, false);
      }
      onReport(word, value);
    };
    this.#listeners.set(id, listener);
    promisify(execFile)("mkfifo", ["1", "2", "wake"].map(file))
      .then(() => {
        if (this.ended) return listener("gone", 0);
        wake = openSync(file("wake"), constants.O_RDWR | constants.O_NONBLOCK);
        this.#ask(`start ${id}`);
      })
      .catch(() => listener("gone", 0));
    return {
      folder,
      jobs,
      wake: () => wake !== undefined && writeSync(wake, "\n"),
      signalGroup: (signal, group) => this.#ask(`signal -${group} ${signal}`),
      end: () => this.#listeners.has(id) && this.#ask(`signal ${pid} SIGTERM`),
      hold: (hold) => this.#hold(id, hold),
    };
  };

  #ask(request: string): void {
    this.#child?.stdin.write(`${request}\n`);
  }

  #hold(id: string, hold: boolean): void {
    if (hold) this.#holders.add(id);
    else this.#holders.delete(id);
    if (this.#child) holdProcessOpen(this.#child, this.#holders.size > 0);
  }
}
