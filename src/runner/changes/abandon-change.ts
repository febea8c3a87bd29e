import { branchRange } from "../../gitstore/changes/branch.js";
import {
  assertUnfinished,
  branchesOf,
  type ChangeSet,
  findChangeSet,
} from "../../gitstore/changes/change-set.js";
import { assertUnused, workAtRisk } from "../../gitstore/changes/remove-worktree.js";
import { stampWorktree } from "../../gitstore/changes/stamp-sessions.js";
import type { Project } from "../../gitstore/project.js";
import { withSession } from "../../gitstore/sessions/owned-session.js";
import { updateHeader } from "../../gitstore/sessions/write-session.js";
import { withProgress } from "../../gitstore/with-progress.js";
import { commitWorktree } from "../../gitstore/worktrees/commit-worktree.js";
import { discardWorktree } from "../../gitstore/worktrees/create-worktree.js";
import { pendingWork } from "../../gitstore/worktrees/merge-worktree.js";
import { isMerging } from "../../gitstore/worktrees/unresolved-files.js";
import { refOf } from "../../gitstore/worktrees/worktree.js";
import { nameSome } from "../../model/name-some.js";
import { safe } from "../../model/secrets/redacted.js";
import { UserError, usageError } from "../../model/user-error.js";
import { rebuildWorktree } from "./new-worktree.js";
import { rewindOwned } from "./rewind-session.js";

export interface Abandoned {
  name: string;
  /** Where the work is kept; null for a session in the user's own checkout, whose snapshots keep it. */
  branch: string | null;
  sessions: string[];
  /** In the user's own checkout, the files that changed. */
  files: string[];
}

const resultOf = ({ name, ref, sessions }: ChangeSet, files: string[] = []): Abandoned => ({
  name,
  branch: ref.branch ?? null,
  sessions: sessions.map(({ id }) => id),
  files,
});

/**
 * Sets a change set aside and archives its sessions. A branch is kept and its worktree removed; in the
 * user's own checkout the session's changes are undone.
 */
export async function abandonChange(project: Project, target: string): Promise<Abandoned> {
  const set = await findChangeSet(project, target);
  assertUnfinished(set);
  const abandoned = new Date().toISOString();
  if (!set.ref.branch) return inCheckout(set, abandoned);
  const { worktree } = set;
  if (worktree) await assertUnused(project, worktree);
  await withProgress(project, `Committing the work of ${set.name}`, async () => {
    for (const branch of branchesOf(set))
      if (branch.worktree)
        await commitWorktree(branch.project, branch.worktree, pendingWork(branch.worktree));
  });
  const atRisk = worktree ? await workAtRisk(project, worktree) : [];
  if (atRisk.length > 0)
    project.warn(`the worktree ${set.ref.name} stays, because only it holds ${nameSome(atRisk)}`);
  await stampWorktree(project, refOf(set.ref), { abandoned });
  if (worktree && atRisk.length === 0 && !isMerging(worktree))
    await withProgress(project, `Removing the worktree ${worktree.name}`, () =>
      discardWorktree(project.repo, worktree),
    );
  return resultOf(set);
}

/** Takes up an abandoned change set again, or an orphaned one whose branch was kept. */
export async function reviveChange(
  project: Project,
  target: string,
  { signal }: { signal?: AbortSignal } = {},
): Promise<Abandoned> {
  const set = await findChangeSet(project, target);
  if (set.merged || !(set.abandoned || (set.orphaned && set.ref.branch)))
    throw new UserError(
      "not-abandoned",
      `the change set of ${set.name} is not abandoned`,
      `see \`skein change status ${set.name}\``,
    );
  if (!set.ref.branch) return inCheckout(set, undefined);
  await rebuildWorktree(project, set.ref, { commit: (await branchRange(set)).tip, start: set.start, signal });
  await stampWorktree(project, refOf(set.ref), { abandoned: undefined, orphaned: undefined });
  return resultOf(set);
}

function inCheckout(set: ChangeSet, abandoned: string | undefined): Promise<Abandoned> {
  const { project, session } = set;
  if (!session)
    throw usageError(
      "not-isolated",
      `${set.name} worked in your own checkout, and only a session's changes can be undone there`,
      "name one of its sessions",
    );
  return withSession(project, session.header.id, async (owned) => {
    const { files } =
      owned.entries.length > 0 ? await rewindOwned(owned, abandoned ? 0 : "undo", {}) : { files: [] };
    const verb = abandoned ? safe`Abandon` : safe`Take up again`;
    await updateHeader(project, owned.header.id, verb, (header) => ({
      ...header,
      abandoned,
      status: abandoned ? "archived" : "active",
    }));
    return resultOf(set, files);
  });
}
