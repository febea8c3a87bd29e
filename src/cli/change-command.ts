import type { Command } from "commander";
import type { Io } from "./io.js";

/** The argument and option that every `change` verb has. */
export function onChangeSet(command: Command): Command {
  return command
    .argument(
      "[target]",
      "a session, run or worktree (default: this skein worktree, else the latest session here)",
    )
    .option("--json", "print the result as JSON");
}

/** Keeps skein alive through Ctrl-C, which stops git and its hooks, so that it can put things back. */
export function surviveInterrupt(io: Io): void {
  io.signal.throwIfAborted();
}
