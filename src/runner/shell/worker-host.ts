import { closeSync, mkdtempSync, openSync, unlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { holdProcessOpen, spawnGuarded } from "../../gitstore/system/lifeline.js";
import { lineSplitter } from "../../model/base/text.js";
import source from "./worker.bash?text";

/** A script without its comments and on one line, as `ps` will show it. */
export const oneLineScript = (script: string) =>
  script
    .split("\n")
    .filter((line) => !/^\s*#/.test(line))
    .join(" ");

export const WORKER_SCRIPT = oneLineScript(source);

/** A running worker.bash, here or in a sandbox. */
export interface WorkerProcess {
  /** Holds its pipes. */
  folder: string;
  /** The open file that it reads jobs from. */
  jobs: number;
  /** Tells it that there is a job. */
  wake(): void;
  /** `group` is as the worker reported it, which in a sandbox is not what this process would call it. */
  signalGroup(signal: NodeJS.Signals, group: number): void;
  end(): void;
  /** Whether it keeps skein from exiting. */
  hold(hold: boolean): void;
}

/** Starts a worker. Its last report is `gone`, however it ends. */
export type StartWorker = (onReport: (word: string, value: number) => void) => WorkerProcess;

export function readReports(stream: Readable, onReport: (words: string[]) => void): void {
  stream.setEncoding("latin1").on(
    "data",
    lineSplitter((line) => onReport(line.split(" "))),
  );
}

/** A worker with all of the user's rights. */
export function startPlainWorker(
  env: NodeJS.ProcessEnv,
  onReport: Parameters<StartWorker>[0],
): WorkerProcess {
  const folder = mkdtempSync(join(tmpdir(), "skein-"));
  // The file loses its name at once, as jobs can hold secrets.
  const path = join(folder, "jobs");
  const jobs = openSync(path, "wx");
  const jobsToRead = openSync(path, "r");
  unlinkSync(path);
  const { child } = spawnGuarded("bash", ["--norc", "-c", WORKER_SCRIPT, "bash", folder], {
    cwd: "/",
    env,
    reach: "self",
    descriptors: [jobsToRead],
  });
  closeSync(jobsToRead);
  readReports(child.stdout, ([word = "", value]) => onReport(word, Number(value)));
  const gone = () => onReport("gone", 0);
  child.on("exit", gone).on("error", gone);
  return {
    folder,
    jobs,
    wake: () => child.stdin.write("\n"),
    signalGroup(signal, group) {
      try {
        process.kill(-group, signal);
      } catch {
        // The group has already ended.
      }
    },
    end: () => child.kill("SIGTERM"),
    hold: (hold) => holdProcessOpen(child, hold),
  };
}
