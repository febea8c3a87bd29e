import { groupBy } from "../../model/base/collections.js";
import type { Merged } from "../../model/generated/session.js";
import { git } from "../git/git.js";
import type { Repository } from "../git/repository.js";
import { inBatches, type Project } from "../record/project.js";
import { isSkeinBranch } from "../worktrees/base-branch.js";
import { type Registration, register, registrationOf } from "../worktrees/registry.js";
import { readStatus } from "../worktrees/status.js";
import { branchRange } from "./change-set.js";
import type { HistoryReader } from "./detect-merge.js";

const LOOKS_AT_ONCE = 12;

/** Which of these branches have reached their base, here or on a remote. Tips that were seen before cost nothing. */
export async function findMerges(
  project: Project,
  candidates: readonly Registration[],
): Promise<Map<Registration, Merged>> {
  // A merge into another skein branch is a step inside one piece of work, which may go on.
  const open = candidates.filter(
    ({ ref, place, superseded }) => place && !superseded && !isSkeinBranch(ref.base),
  );
  const found = new Map<Registration, Merged>();
  if (open.length === 0) return found;
  const tips = await readTips(
    project.repo,
    open.map(({ ref }) => ref.base),
  );
  let history: HistoryReader | undefined;
  const look = async (registration: Registration) => {
    const { ref, checked, start } = registration;
    const tip = tips.ofBranch(ref.branch);
    if (!tip || tip === start) return;
    const bases = tips.ofBase(ref.base);
    if (checked?.tip === tip && bases.every((base) => checked.bases.includes(base))) return;
    const { detectMerge, historyReader } = await import("./detect-merge.js");
    history ??= historyReader(project.repo);
    const detected = await detectMerge(project.repo, registration, tip, bases, history);
    if (!detected) register(project.repo, ref, { checked: { tip, bases } });
    else if (!registration.design || (await hasDesignLanded(project, ref.id))) {
      const { edited, ...merged } = detected;
      register(project.repo, ref, { confirmed: bases, ...(edited && { edited }) });
      found.set(registration, merged);
    }
  };
  await inBatches(project, "Looking for merges", open, look, LOOKS_AT_ONCE);
  return found;
}

/** The tips of skein's branches, and of these bases here and on each remote. */
export async function readTips(repo: Repository, bases: readonly (string | undefined)[]) {
  const patterns = new Set(bases.flatMap((base) => [`refs/heads/${base}`, `refs/remotes/*/${base}`]));
  const format = "--format=%(refname) %(objectname)";
  const listed = await git(repo.root, ["for-each-ref", format, "refs/heads/skein/", ...patterns]);
  const tips = new Map(listed.split("\n").map((line) => line.split(" ") as [string, string]));
  const byBranch = groupBy(tips, ([name]) => name.replace(/^refs\/(heads|remotes\/[^/]+)\//, ""));
  return {
    ofBranch: (branch: string | undefined) => tips.get(`refs/heads/${branch}`),
    ofBase: (base: string | undefined) => [
      ...new Set(base ? byBranch.get(base)?.map(([, commit]) => commit) : []),
    ],
  };
}

/** Whether the design branch is merged, or has nothing to merge. */
async function hasDesignLanded(project: Project, worktreeId: string): Promise<boolean> {
  const { findDesignBranch } = await import("./design-branch.js");
  const design = await findDesignBranch(project, worktreeId);
  const registration = design && registrationOf(design.project.repo, design.ref.id);
  if (!design || !registration || design.merged) return true;
  if (design.worktree && (await readStatus(design.worktree.path)).files.length > 0) return false;
  const [merged] = (await findMerges(design.project, [registration])).values();
  if (merged) register(design.project.repo, design.ref, { merged });
  const range = await branchRange(design);
  return merged !== undefined || range.from === range.tip;
}
