import { type Branch, branchesOf, worktreeOf } from "../../../gitstore/changes/change-set.js";
import { refreshChangeSets } from "../../../gitstore/changes/refresh-change-sets.js";
import type { Project } from "../../../gitstore/record/project.js";
import { type BaseTip, findBaseTip, renamedTo } from "../../../gitstore/worktrees/base-branch.js";
import { withWorktreeLock } from "../../../gitstore/worktrees/commits/commit-worktree.js";
import {
  assertIdle,
  bringIn,
  type WorktreeUpdate,
} from "../../../gitstore/worktrees/commits/merge-worktree.js";
import { abortMerge } from "../../../gitstore/worktrees/commits/stopped-merge.js";
import { isMerging } from "../../../gitstore/worktrees/status.js";
import { UserError } from "../../../model/base/errors.js";
import { assertOpenBranch, baseOf, findChangeSet } from "./find-change-set.js";
import { unresolved } from "./gather-change.js";

export interface Updated extends WorktreeUpdate {
  branch: string;
  base: string;
  /** For a conflict: what is left to do. */
  error?: UserError;
}

/** For a base that has no local branch. */
export async function baseRenamed({ project }: Branch, base: string): Promise<UserError | undefined> {
  const name = await renamedTo(project.repo, base);
  if (!name) return undefined;
  return new UserError(
    "unknown-base",
    `the base branch ${base} was renamed to ${name}`,
    `give \`--into ${name}\` to \`skein change merge\` and \`update\`, or make a branch ${base} again`,
  );
}

export async function requireBaseTip(branch: Branch, base = baseOf(branch)): Promise<BaseTip> {
  const tip = await findBaseTip(branch.project.repo, base);
  // The old name may live on as a remote-tracking branch, which nothing updates.
  const renamed = !tip?.local && (await baseRenamed(branch, base));
  if (renamed) throw renamed;
  if (tip) return tip;
  throw new UserError("unknown-base", `the base branch ${base} does not exist`, "name another with --into");
}

/** Merges the base into a change set's branch. Conflicts stay in its worktree, to be resolved there. */
export async function updateChange(
  project: Project,
  target?: string,
  { into, signal }: { into?: string; signal?: AbortSignal } = {},
): Promise<Updated> {
  const set = await findChangeSet(project, target);
  assertOpenBranch(set, "update");
  const base = into ?? baseOf(set);
  const result: Updated = { kind: "up-to-date", files: [], branch: set.ref.branch ?? "", base };
  for (const branch of branchesOf(set)) {
    const worktree = worktreeOf(branch);
    const update = await bringIn(
      branch.project,
      worktree,
      (await requireBaseTip(branch, branch === set ? base : undefined)).ref,
      signal,
    );
    if (update.kind === "conflict")
      return { ...result, ...update, error: unresolved(set, worktree, update.files) };
    if (update.kind === "merged") result.kind = "merged";
  }
  // Notes where the branch now leaves its base, which cannot be told once plain git has merged it.
  await refreshChangeSets(project, set.ref.id);
  return result;
}

/** Gives up an update that stopped at conflicts. False if there was none. */
export async function abortUpdate(
  project: Project,
  target?: string,
  { signal }: { signal?: AbortSignal } = {},
): Promise<boolean> {
  const set = await findChangeSet(project, target);
  assertOpenBranch(set, "update");
  const merging = branchesOf(set).filter((branch) => isMerging(worktreeOf(branch)));
  for (const branch of merging) {
    const worktree = worktreeOf(branch);
    await withWorktreeLock(branch.project, worktree, async () => {
      assertIdle(branch.project, worktree);
      await abortMerge(branch.project, worktree, signal);
    });
  }
  return merging.length > 0;
}
