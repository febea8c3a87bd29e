import { join } from "node:path";
import { nameSome } from "../../model/name-some.js";
import { UserError } from "../../model/user-error.js";
import { withLock } from "../live/lock.js";
import type { Project } from "../project.js";
import { isSkeinBranch } from "../worktrees/base-branch.js";
import { mergeWorktree } from "../worktrees/merge-worktree.js";
import { register } from "../worktrees/registry.js";
import { diffTrees } from "../worktrees/snapshot-store.js";
import { pathsOf } from "../worktrees/status.js";
import { findWorktreeByName, refOf } from "../worktrees/worktree.js";
import { branchRange, worktreeOf } from "./branch.js";
import {
  assertOpenBranch,
  baseOf,
  branchesOf,
  type ChangeSet,
  findChangeSet,
  trailersOf,
} from "./change-set.js";
import { assertNoneRunning, gatherChange, isInsideRun } from "./gather-change.js";
import { type Landing, type LandOptions, land, mergeConflict, planLanding, unland } from "./land-branch.js";
import { stampWorktree } from "./stamp-sessions.js";

export interface MergeOptions extends LandOptions {
  /** Another branch than the change set's base. */
  into?: string;
}

export interface MergeResult {
  worktree: string;
  base: string;
  /** Null when only the design repository changed. */
  commit: string | null;
  designCommit?: string;
  files: string[];
}

/** Merges a change set into its base, in every repository or in none, and makes its sessions read-only. */
export function mergeChange(
  project: Project,
  target: string | undefined,
  options: MergeOptions = {},
): Promise<MergeResult> {
  return withLock(join(project.repo.localDir, "merge.lock"), async () => {
    const set = await findChangeSet(project, target);
    assertOpenBranch(set, "merge");
    const base = options.into ?? baseOf(set);
    if (!isInsideRun())
      assertNoneRunning(
        project,
        set.sessions.map(({ id }) => id),
      );
    await gatherChange(set);
    if (isSkeinBranch(base)) return mergeIntoWorktree(set, base, options);
    const landings: Landing[] = [];
    for (const branch of branchesOf(set).filter(({ merged }) => !merged)) {
      const landing = await planLanding(set, branch, branch === set ? base : baseOf(branch));
      if (landing) landings.push(landing);
    }
    if (landings.length === 0) throw nothingToMerge(set, base);
    const commits = new Map<Landing, string>();
    try {
      for (const landing of landings) commits.set(landing, await land(set, landing, options));
    } catch (error) {
      for (const [landing, commit] of commits) await unland(landing, commit);
      throw error;
    }
    return recordMerge(set, base, commits);
  });
}

async function recordMerge(
  set: ChangeSet,
  base: string,
  commits: ReadonlyMap<Landing, string>,
): Promise<MergeResult> {
  const at = new Date().toISOString();
  const result: MergeResult = { worktree: set.ref.name, base, commit: null, files: [] };
  let { from, tip } = await branchRange(set);
  for (const [landing, commit] of commits) {
    if (landing.branch === set) {
      ({ from, tip } = landing);
      Object.assign(result, { commit, files: landing.files });
    } else {
      result.designCommit = commit;
      register(landing.branch.project.repo, landing.branch.ref, {
        merged: { at, commit, from: landing.from, tip: landing.tip },
      });
    }
  }
  await stampWorktree(set.project, refOf(set.ref), {
    merged: { at, commit: result.commit ?? tip, from, tip },
  });
  return result;
}

/** A slice or a subagent's branch goes into its parent's, and stays open. */
async function mergeIntoWorktree(
  set: ChangeSet,
  base: string,
  { message }: MergeOptions,
): Promise<MergeResult> {
  const { project } = set;
  const subject = (await project.redactor()).redact(message?.trim() || set.title);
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

function nothingToMerge({ ref, name }: ChangeSet, base: string): UserError {
  return new UserError(
    "nothing-to-merge",
    `${ref.branch} changes nothing in ${base}`,
    `see \`skein change status ${name}\``,
  );
}
