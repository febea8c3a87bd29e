import type { Command } from "commander";
import type { Run, RunStatus } from "../../model/run/run.js";
import { finalOutputs } from "../../render/terminal/run-view.js";
import type { RunControls } from "../../runner/workflow/drive-run.js";
import { EXIT, type Io } from "../io.js";
import { printRun } from "./print-run.js";

import { type FollowOptions, RunPrinter } from "./run-printer.js";

export type { FollowOptions };

const EXIT_CODES: Record<RunStatus, number> = {
  succeeded: EXIT.done,
  // Another process is carrying it on.
  running: EXIT.done,
  failed: EXIT.failed,
  waiting: EXIT.waiting,
  paused: EXIT.waiting,
  blocked: EXIT.waiting,
  interrupted: EXIT.stopped,
  cancelled: EXIT.stopped,
};

export function withFollowOptions(command: Command): Command {
  return command
    .option("-v, --verbose", "show what nodes print as they do")
    .option("--json", "print the run as JSON");
}

/** Shows a run while `work` carries it on, then how it stands, and sets the exit code. */
export async function followRun(
  io: Io,
  options: FollowOptions,
  work: (controls: RunControls) => Promise<Run>,
): Promise<Run> {
  const view = new RunPrinter(io, options);
  const run = await work(view.controls).finally(() => view.close());
  io.exitCode = EXIT_CODES[run.state.status];
  // Under the watcher, the command that carries the run on tells how it ends.
  if (io.resident && !view.started && !options.json) {
    io.out(`Run ${run.header.id}: ${run.state.status}\n`);
    return run;
  }
  if (!options.json && run.state.status === "succeeded") io.out(finalOutputs(run));
  await printRun(io, run, options);
  return run;
}
