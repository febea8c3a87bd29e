import { refreshChangeSets } from "../../../gitstore/changes/refresh-change-sets.js";
import { workAtRisk } from "../../../gitstore/changes/retire-worktree.js";
import { commitOf, isAncestor } from "../../../gitstore/git/object-graph.js";
import type { Project } from "../../../gitstore/record/project.js";
import { isSkeinBranch } from "../../../gitstore/worktrees/base-branch.js";
import { assertNotStopped } from "../../../gitstore/worktrees/checkout/change-checkout.js";
import { listRegistrations } from "../../../gitstore/worktrees/registry.js";
import { isMerging } from "../../../gitstore/worktrees/status.js";
import type { Worktree } from "../../../gitstore/worktrees/worktree.js";
import { messageOf } from "../../../model/base/errors.js";
import { nameSome } from "../../../model/base/text.js";
import { assertUnused, type Removal, removeFound, worktreeLister } from "./worktrees.js";

export interface Pruned {
  /** In a dry run only the names are filled in. */
  removed: Removal[];
  kept: { name: string; reason: string }[];
}

/** Removes the worktrees of merged and abandoned change sets, and the slices merged with them. One that holds any work stays. */
export async function pruneWorktrees(
  project: Project,
  { dryRun, signal }: { dryRun?: boolean; signal?: AbortSignal } = {},
): Promise<Pruned> {
  const { repo } = project;
  await refreshChangeSets(project);
  const registrations = listRegistrations(repo);
  const byId = new Map(registrations.map((known) => [known.ref.id, known]));
  const byBranch = new Map(
    registrations.flatMap((known) => (known.superseded ? [] : [[known.ref.branch, known]])),
  );
  const result: Pruned = { removed: [], kept: [] };
  const list = worktreeLister(repo);
  for (const worktree of list()) {
    const { id, name, branch, base } = worktree;
    const known = byId.get(id);
    const merged = known?.merged ?? (isSkeinBranch(base) ? byBranch.get(base)?.merged : undefined);
    if (!branch || !(merged || known?.abandoned)) continue;
    assertNotStopped(signal);
    try {
      const reason = await whyKeep(project, worktree, list, known?.abandoned ? undefined : merged?.tip);
      if (reason) result.kept.push({ name, reason });
      else if (dryRun) result.removed.push({ name, keptBranch: null, sessions: [] });
      else result.removed.push(await removeFound(project, worktree, false, list));
    } catch (error) {
      result.kept.push({ name, reason: messageOf(error) });
    }
  }
  return result;
}

/** `mergedTip` is the last commit that was merged. */
async function whyKeep(
  project: Project,
  worktree: Worktree,
  list: () => Worktree[],
  mergedTip?: string,
): Promise<string | undefined> {
  const { repo } = project;
  if (worktree.gitDir === repo.gitDir) return "you are in it";
  if (isMerging(worktree)) return "an update is in progress there";
  await assertUnused(project, worktree, list);
  const [head, lost] = await Promise.all([commitOf(worktree.path, "HEAD"), workAtRisk(project, worktree)]);
  if (lost.length > 0) return `only it holds ${nameSome(lost)}`;
  const isAllMerged = !mergedTip || !head || (await isAncestor(repo, head, mergedTip));
  return isAllMerged ? undefined : "it has commits that were not merged";
}
