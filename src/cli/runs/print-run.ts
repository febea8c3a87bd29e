import type { Project } from "../../gitstore/project.js";
import { listWorktrees } from "../../gitstore/worktrees/worktree.js";
import type { Run } from "../../model/run/run.js";
import { runOutcome } from "../../render/terminal/run-view.js";
import { type Io, printJson } from "../io.js";
import { runJson } from "./run-json.js";

export const worktreePaths = ({ repo }: Project) =>
  new Map(listWorktrees(repo).map(({ id, path }) => [id, path]));

/** How the run stands after a command. */
export async function printRun(io: Io, run: Run, { json }: { json?: boolean }): Promise<void> {
  const paths = worktreePaths(await io.project());
  if (json) printJson(io, runJson(run, paths));
  else io.out(runOutcome(run, paths));
}
