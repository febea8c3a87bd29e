import { type Branch, branchRange, type ChangeSet } from "../../../gitstore/changes/change-set.js";
import {
  compareBranch,
  compareEntries,
  entriesOf,
  importedPatch,
} from "../../../gitstore/changes/change-trees.js";
import { git } from "../../../gitstore/git/git.js";
import { mergeBases } from "../../../gitstore/git/object-graph.js";
import type { Repository } from "../../../gitstore/git/repository.js";
import type { Project } from "../../../gitstore/record/project.js";
import { registrationOf } from "../../../gitstore/worktrees/registry.js";
import { mergeTrees } from "../../../gitstore/worktrees/snapshots/snapshot-store.js";
import { isMerging, pathsOf, readStatus, unresolvedFiles } from "../../../gitstore/worktrees/status.js";
import { messageWithHint } from "../../../model/base/errors.js";
import type { ChangeStatus, WorkStatus } from "../../../model/changes/change-status.js";
import { closedStateOf } from "../../../model/session/session.js";
import { changedFiles, withFilesOf } from "./diff.js";
import { findChangeSet } from "./find-change-set.js";
import { baseRenamed } from "./update.js";

export async function changeStatus(project: Project, target?: string): Promise<ChangeStatus> {
  const set = await findChangeSet(project, target);
  const [code, design] = await Promise.all([
    set.ref.branch ? branchStatus(set) : checkoutStatus(set),
    set.design && branchStatus(set.design),
  ]);
  return {
    title: set.title,
    state: closedStateOf(set) ?? "open",
    sessions: set.sessions.map(({ id }) => id),
    mergedAs: set.merged?.commit,
    ...code,
    pullRequest: set.pullRequest,
    design: design && {
      ...design,
      pullRequest: registrationOf(project.repo, set.ref.id)?.design?.pullRequest,
    },
  };
}

function emptyStatus({ ref, worktree }: Branch): WorkStatus {
  const place = {
    worktree: ref.name,
    worktreePath: worktree?.path ?? null,
    branch: ref.branch ?? null,
    base: ref.base ?? null,
  };
  return { ...place, files: [], uncommitted: [], unresolved: [], conflicts: [], ahead: 0, behind: 0 };
}

async function checkoutStatus(set: ChangeSet): Promise<WorkStatus> {
  const entries = await entriesOf(set);
  const [imported, recorded, status] = await Promise.all([
    importedPatch(set.project, entries),
    compareEntries(set.project.repo, set.name, entries).then(changedFiles),
    set.worktree && readStatus(set.worktree.path),
  ]);
  const files = withFilesOf(imported, recorded);
  const own = new Set(files.flatMap(({ path, from }) => [path, from]));
  return {
    ...emptyStatus(set),
    files,
    uncommitted: pathsOf(status?.files ?? []).filter((path) => own.has(path)),
  };
}

async function branchStatus(branch: Branch): Promise<WorkStatus> {
  const {
    project: { repo },
    ref,
    worktree,
    merged,
  } = branch;
  const comparing = compareBranch(branch);
  const [{ tip, base }, { to: work }, files, status] = await Promise.all([
    branchRange(branch),
    comparing,
    comparing.then(changedFiles),
    worktree && readStatus(worktree.path),
  ]);
  const copied = new Set(registrationOf(repo, ref.id)?.copied);
  const result: WorkStatus = {
    ...emptyStatus(branch),
    files,
    uncommitted: pathsOf(status?.files ?? []).filter((path) => !copied.has(path)),
    unresolved: worktree && status ? unresolvedFiles(worktree, status) : [],
  };
  const renamed = ref.base && !merged && !base?.local && (await baseRenamed(branch, ref.base));
  if (renamed) branch.project.warn(messageWithHint(renamed));
  if (!base || merged) return result;
  const { ahead, behind } = await distance(repo, base.commit, tip);
  // Half way through an update the files hold the base's changes, and conflict markers.
  const own = { tip, work: worktree && isMerging(worktree) ? tip : work };
  const conflicts =
    behind > 0 && files.length > 0 ? await trialConflicts(repo, { tip: base.commit }, own) : [];
  return { ...result, ahead, behind, conflicts };
}

export async function distance(repo: Repository, base: string, tip: string) {
  if (base === tip) return { ahead: 0, behind: 0 };
  const counts = await git(repo.root, ["rev-list", "--count", "--left-right", `${base}...${tip}`]);
  const [behind = 0, ahead = 0] = counts.split("\t").map(Number);
  return { ahead, behind };
}

/** A branch's tip, and its files as they are now if some are not committed. */
interface MergeSide {
  tip: string;
  work?: string;
}

/** The files that would conflict if the two were merged. */
export async function trialConflicts(repo: Repository, one: MergeSide, other: MergeSide): Promise<string[]> {
  const bases = await mergeBases(repo, one.tip, other.tip);
  const trial = await mergeTrees(repo, bases, one.work ?? one.tip, other.work ?? other.tip);
  return trial.kind === "conflict" ? trial.files : [];
}
