import { branchesOf, type ChangeSet } from "../../../gitstore/changes/change-set.js";
import { liveIds } from "../../../gitstore/live/claim.js";
import type { Project } from "../../../gitstore/record/project.js";
import { readLiveSessions } from "../../../gitstore/sessions/read-session.js";
import { assertIdle, gatherWork } from "../../../gitstore/worktrees/commits/merge-worktree.js";
import type { Worktree } from "../../../gitstore/worktrees/worktree.js";
import { UserError } from "../../../model/base/errors.js";
import { nameSome } from "../../../model/base/text.js";
import type { WorktreeRef } from "../../../model/session/entry.js";
import { trailersOf } from "./find-change-set.js";

/** A workflow's command is itself a writer in its worktree, and cannot wait for itself. */
export const isInsideRun = () => Boolean(process.env.SKEIN_RUN);

export function unresolved(set: ChangeSet, worktree: Worktree, files: readonly string[]): UserError {
  const ask = set.session ? `, or ask the agent with \`skein chat -s ${set.name}\`` : "";
  return new UserError(
    "unresolved-conflicts",
    `conflicts remain in ${nameSome(files)}`,
    `edit them in ${worktree.path}${ask}; \`git add\` there accepts a file without markers as it is, and \`skein change update --abort ${set.name}\` gives up`,
  );
}

/** Commits a change set's pending work, and refuses if its branches then lack any of it. */
export async function gatherChange(set: ChangeSet): Promise<void> {
  for (const { project, worktree } of branchesOf(set)) {
    if (!worktree) continue;
    if (!isInsideRun()) assertIdle(project, worktree);
    const obstacle = await gatherWork(project, worktree, { trailers: trailersOf(set), force: isInsideRun() });
    if (obstacle?.kind === "conflict") throw unresolved(set, worktree, obstacle.files);
    if (obstacle)
      throw new UserError(
        "uncommitted-files",
        `${worktree.name} has files that skein does not commit unasked: ${nameSome(obstacle.files)}`,
        `commit them with \`skein change commit ${set.name} FILE...\`, or ignore or delete them; in a submodule, commit and push there first`,
      );
  }
}

/** A turn that has changed nothing yet still may. */
export function assertNoneRunning(project: Project, sessions: readonly string[]): void {
  const live = readLiveSessions(project.repo);
  const running = sessions.find((id) => live.get(id)?.progress && live.get(id)?.liveness !== "idle");
  if (running)
    throw new UserError(
      "session-busy",
      `session ${running} is in the middle of a turn`,
      `wait for it, or run \`skein session stop ${running}\``,
    );
}

/** A run needs its worktrees also while nothing writes there: a node may be on a worker, in a slice or about to retry. */
export async function assertNoRunGoing(project: Project, worktree: WorktreeRef): Promise<void> {
  if (liveIds(project.repo, "runs").length === 0) return;
  const { listRuns } = await import("../../../gitstore/runs/read-run.js");
  const run = (await listRuns(project)).find(
    ({ header, live, status, slices }) =>
      live && status === "running" && [header.worktree, ...slices].some(({ id }) => id === worktree.id),
  );
  if (run)
    throw new UserError(
      "run-busy",
      `run ${run.header.id} is still running in ${worktree.name}`,
      `wait for it, or run \`skein run cancel ${run.header.id}\``,
    );
}
