import { join } from "node:path";
import {
  type Branch,
  branchesOf,
  branchRange,
  type ChangeSet,
  worktreeOf,
} from "../../../gitstore/changes/change-set.js";
import { type MergeResult, type MergeSequel, recordMerge } from "../../../gitstore/changes/sequels.js";
import { commitOf, mergeBases } from "../../../gitstore/git/object-graph.js";
import type { Project } from "../../../gitstore/record/project.js";
import { withLock } from "../../../gitstore/system/lock.js";
import { isSkeinBranch } from "../../../gitstore/worktrees/base-branch.js";
import { changeCheckouts } from "../../../gitstore/worktrees/checkout/change-checkout.js";
import { checkoutOf, headMoved } from "../../../gitstore/worktrees/checkout/checkout-state.js";
import { commitAside, runLaterHooks } from "../../../gitstore/worktrees/checkout/commit-aside.js";
import { followDeltas, workInTheWay } from "../../../gitstore/worktrees/checkout/follow-deltas.js";
import type { CheckoutChange } from "../../../gitstore/worktrees/checkout/journal.js";
import { assertIdle, mergeWorktree } from "../../../gitstore/worktrees/commits/merge-worktree.js";
import { registrationOf } from "../../../gitstore/worktrees/registry.js";
import {
  diffTrees,
  exportTree,
  type FileDelta,
  mergeTrees,
} from "../../../gitstore/worktrees/snapshots/snapshot-store.js";
import { pathsOf } from "../../../gitstore/worktrees/status.js";
import {
  findWorktreeByName,
  homeCheckout,
  refOf,
  type Worktree,
} from "../../../gitstore/worktrees/worktree.js";
import { UserError } from "../../../model/base/errors.js";
import { nameSome } from "../../../model/base/text.js";
import { justFinished } from "../recovery/recover.js";
import { subjectOf } from "./describe-change.js";
import { assertOpenBranch, baseOf, findChangeSet, trailersOf, userMessageOf } from "./find-change-set.js";
import { assertNoneRunning, assertNoRunGoing, gatherChange, isInsideRun } from "./gather-change.js";
import { requireBaseTip } from "./update.js";

export interface MergeOptions extends LandOptions {
  /** Another branch than the change set's base. */
  into?: string;
}

/** Merges a change set into its base, in every repository or in none, and makes its sessions read-only. */
export function mergeChange(
  project: Project,
  target: string | undefined,
  options: MergeOptions = {},
): Promise<MergeResult> {
  return withLock(join(project.repo.localDir, "merge.lock"), async () => {
    const set = await findChangeSet(project, target);
    const finished = set.merged && justFinished(project, "merge", set.ref.id);
    if (finished) return finished.result;
    assertOpenBranch(set, "merge");
    const base = options.into ?? baseOf(set);
    if (!isInsideRun()) {
      assertNoneRunning(
        project,
        set.sessions.map(({ id }) => id),
      );
      await assertNoRunGoing(project, set.ref);
    }
    await gatherChange(set);
    const message = options.message?.trim() || (await subjectOf(set));
    if (isSkeinBranch(base)) return mergeIntoWorktree(set, base, message);
    const landings: Landing[] = [];
    for (const branch of branchesOf(set).filter(({ merged }) => !merged)) {
      const landing = await planLanding(set, branch, branch === set ? base : baseOf(branch));
      if (landing) landings.push(landing);
    }
    if (landings.length === 0) throw nothingToMerge(set, base);
    const landed: Landed[] = [];
    for (const landing of landings) landed.push(await commitLanding(set, landing, { ...options, message }));
    const sequel = await sequelOf(set, base, landed);
    const applied = await changeCheckouts(
      project,
      { changes: landed.map(({ change }) => change), sequel },
      { signal: options.signal, check: () => assertStillInPlace(landed) },
    );
    await applied.record(() => recordMerge(project, sequel));
    for (const { target } of landed)
      if (target)
        await runLaterHooks(target.path, {
          "post-merge": [options.squash === false ? "0" : "1"],
          "post-commit": [],
        });
    if (!isInsideRun()) await warnOfUnfinishedRun(set);
    return sequel.result;
  });
}

/** Merging is a person's own decision, but they may not know that a check or a gate was never passed. */
async function warnOfUnfinishedRun({ project, ref }: ChangeSet): Promise<void> {
  const { listRuns } = await import("../../../gitstore/runs/read-run.js");
  const run = (await listRuns(project)).find(({ header }) => header.worktree.id === ref.id);
  if (!run || run.status === "succeeded") return;
  const { status, header } = run;
  const next =
    status === "failed" || status === "cancelled" ? "" : `; \`skein run cancel ${header.id}\` ends it`;
  project.warn(`this work had not passed all of run ${header.id}, whose status is ${status}${next}`);
}

async function sequelOf(set: ChangeSet, base: string, landed: readonly Landed[]): Promise<MergeSequel> {
  const at = new Date().toISOString();
  const code = landed.find(({ branch }) => branch === set);
  const design = landed.find(({ branch }) => branch !== set);
  const { from, tip } = code ?? (await branchRange(set));
  return {
    kind: "merge",
    target: set.ref.id,
    ref: refOf(set.ref),
    merged: { at, commit: code?.commit ?? tip, from, tip },
    design: design && { at, commit: design.commit, from: design.from, tip: design.tip },
    result: {
      worktree: set.ref.name,
      base,
      commit: code?.commit ?? null,
      ...(design && { designCommit: design.commit }),
      files: code?.files ?? [],
    },
  };
}

/** A slice or a subagent's branch goes into its parent's, and stays open. */
async function mergeIntoWorktree(set: ChangeSet, base: string, message: string): Promise<MergeResult> {
  const { project } = set;
  const subject = (await project.redactor()).redact(message);
  const merged = await mergeWorktree(project, worktreeOf(set), findWorktreeByName(project.repo, base), {
    subject,
    trailers: trailersOf(set),
  });
  if (merged.kind === "up-to-date") throw nothingToMerge(set, base);
  if (merged.kind === "conflict") throw mergeConflict(set, set, base, merged.files);
  if (merged.kind === "uncommitted")
    throw new UserError(
      "dirty-target",
      `${merged.worktree} has uncommitted changes to ${nameSome(merged.files)}; nothing was changed`,
      "commit or move them, and merge again",
    );
  const files = pathsOf(await diffTrees(project.repo, `${merged.commit}^`, merged.commit));
  return { worktree: set.ref.name, base, commit: merged.commit, files };
}

function nothingToMerge({ project, ref, name }: ChangeSet, base: string): UserError {
  const reverted = registrationOf(project.repo, ref.id)?.undone;
  return new UserError(
    "nothing-to-merge",
    `${ref.branch} changes nothing in ${base}`,
    reverted
      ? `if a merge of it was reverted, git takes it again only by a \`git revert\` of that revert; see \`skein change status ${name}\``
      : `see \`skein change status ${name}\``,
  );
}

/** A merge that has been tried aside and found clean. */
export interface Landing {
  branch: Branch;
  base: string;
  /** The base's commit before the merge. */
  onto: string;
  from: string;
  tip: string;
  tree: string;
  /** Where the base is checked out, if anywhere. */
  target?: Worktree;
}

/** A merge whose commit is made, but on no branch yet. */
export interface Landed extends Landing {
  commit: string;
  files: string[];
  change: CheckoutChange;
}

export interface LandOptions {
  message?: string;
  /** Default: true. Otherwise the branch's commits are kept, under a merge commit. */
  squash?: boolean;
  signal?: AbortSignal;
}

/** Finds whatever would stop a merge, changing nothing. Undefined when the branch adds nothing to its base. */
async function planLanding(set: ChangeSet, branch: Branch, base: string): Promise<Landing | undefined> {
  const { project, ref } = branch;
  const { repo } = project;
  const [{ from, tip }, { local: onto, commit: fetched }] = await Promise.all([
    branchRange(branch),
    requireBaseTip(branch, base),
  ]);
  if (!onto)
    throw new UserError(
      "unknown-base",
      `the base branch ${base} is only on the remote`,
      `make it here with \`git branch ${base} origin/${base}\`, or name another with --into`,
    );
  if (
    fetched !== onto &&
    (await mergeBases(repo, fetched, tip))[0] !== (await mergeBases(repo, onto, tip))[0]
  )
    throw new UserError(
      "base-behind",
      `${ref.branch} builds on fetched commits that your ${base} lacks`,
      `switch to ${base}, run \`git pull\`, and merge again`,
    );
  const merged = await mergeTrees(repo, await mergeBases(repo, onto, tip), onto, tip);
  if (merged.kind === "conflict") throw mergeConflict(set, branch, base, merged.files);
  const deltas = await diffTrees(repo, onto, merged.tree);
  if (deltas.length === 0) return undefined;
  await exportTree(repo, merged.tree, onto);
  const target = await checkoutOf(repo, base);
  if (target && !isInsideRun()) assertIdle(project, target);
  const landing = { branch, base, onto, from, tip, tree: merged.tree, target };
  // Asked before the hooks too, which may be slow.
  await editsOf(landing, deltas);
  return landing;
}

async function editsOf(
  { branch, base, target }: Landing,
  deltas: readonly FileDelta[],
): Promise<Pick<CheckoutChange, "files" | "index">> {
  if (!target) return {};
  const following = await followDeltas(branch.project.repo, target, deltas);
  const dirty = workInTheWay(following);
  if (dirty.length === 0) return { files: following.files, index: following.index };
  throw new UserError(
    "dirty-target",
    `${base} is checked out in ${target.path} with uncommitted changes to ${nameSome(dirty)}; nothing was changed`,
    "commit, stash or move them, and merge again",
  );
}

function mergeConflict(set: ChangeSet, { ref }: Branch, base: string, files: readonly string[]): UserError {
  const into = base === ref.base ? "" : ` --into ${base}`;
  return new UserError(
    "merge-conflict",
    `${ref.branch} conflicts with ${base} in ${nameSome(files)}; nothing was changed`,
    `run \`skein change update ${set.name}${into}\`, resolve the conflicts in its worktree, and merge again`,
  );
}

/** Makes the merge's commit as the user would. A hook may change what it holds. */
async function commitLanding(
  set: ChangeSet,
  landing: Landing,
  { message, squash = true, signal }: LandOptions,
): Promise<Landed> {
  const { branch, base, onto, tip, tree, target } = landing;
  const { repo } = branch.project;
  const checkout = target ?? homeCheckout(repo);
  const ref = `refs/heads/${base}`;
  const commit = await commitAside(repo, {
    like: checkout.path,
    ref,
    commit: onto,
    tree,
    merging: squash ? undefined : tip,
    ...userMessageOf(set, message),
    signal,
  });
  await assertStillInPlace([landing]);
  if ((await commitOf(repo.root, ref)) !== onto) throw headMoved(base);
  const deltas = await diffTrees(repo, onto, commit);
  const move = { ref, from: onto, to: commit, reason: `merge ${branch.ref.branch}`, asUser: true };
  return {
    ...landing,
    commit,
    files: pathsOf(deltas),
    change: { checkout, move, ...(await editsOf(landing, deltas)) },
  };
}

/** Refuses if a base was switched to or from, or git began something on it, since the merge was planned. */
async function assertStillInPlace(landings: readonly Landing[]): Promise<void> {
  for (const { branch, base, target } of landings)
    if ((await checkoutOf(branch.project.repo, base))?.gitDir !== target?.gitDir) throw headMoved(base);
}
