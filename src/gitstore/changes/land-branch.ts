import { nameSome } from "../../model/name-some.js";
import { UserError } from "../../model/user-error.js";
import { git, gitFailure, NO_HOOKS, tryGit } from "../git.js";
import { mergeBases } from "../object-graph.js";
import { assertIdle } from "../worktrees/bring-in.js";
import { mergeTrees } from "../worktrees/merge-trees.js";
import { filesInTheWay } from "../worktrees/merge-worktree.js";
import { diffTrees } from "../worktrees/snapshot-store.js";
import { inSpareCheckout } from "../worktrees/spare-checkout.js";
import { gitOnPaths, pathsOf, readStatus } from "../worktrees/status.js";
import { homeCheckout, listWorktrees, type Worktree } from "../worktrees/worktree.js";
import { type Branch, branchRange } from "./branch.js";
import type { ChangeSet } from "./change-set.js";
import { isInsideRun } from "./gather-change.js";
import { requireBaseTip } from "./update-change.js";
import { assertNoOperation, commitAsUser } from "./user-commit.js";

/** A merge that has been tried aside and found clean. */
export interface Landing {
  branch: Branch;
  base: string;
  /** The base's commit before the merge. */
  onto: string;
  from: string;
  tip: string;
  files: string[];
  /** Where the base is checked out, if anywhere. */
  target?: Worktree;
}

export interface LandOptions {
  message?: string;
  /** Default: true. Otherwise the branch's commits are kept, under a merge commit. */
  squash?: boolean;
}

/** Finds whatever would stop a merge, changing nothing. Undefined when the branch adds nothing to its base. */
export async function planLanding(
  set: ChangeSet,
  branch: Branch,
  base: string,
): Promise<Landing | undefined> {
  const { project, ref } = branch;
  const { repo } = project;
  const [{ from, tip }, { local: onto, commit: fetched }] = await Promise.all([
    branchRange(branch),
    requireBaseTip(branch, base),
  ]);
  if (
    !onto ||
    (fetched !== onto && (await mergeBases(repo, fetched, tip))[0] !== (await mergeBases(repo, onto, tip))[0])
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
  const worktrees = listWorktrees(repo);
  const place = await git(repo.root, ["for-each-ref", "--format=%(worktreepath)", `refs/heads/${base}`]);
  const target = worktrees.find(({ path }) => path === place);
  if (place && !target)
    throw new UserError(
      "target-missing",
      `${base} is checked out in ${place}, which is gone`,
      "run `git worktree prune`",
    );
  if (target) {
    assertNoOperation(target);
    if (!isInsideRun()) assertIdle(project, target);
    const dirty = [...pathsOf(await trackedChanges(target.path)), ...filesInTheWay(target.path, deltas)];
    if (dirty.length > 0)
      throw new UserError(
        "dirty-target",
        `${base} is checked out in ${target.path} with uncommitted changes to ${nameSome([...new Set(dirty)])}; nothing was changed`,
        "commit, stash or move them, and merge again",
      );
  }
  return { branch, base, onto, from, tip, files: pathsOf(deltas), target };
}

export function mergeConflict(
  set: ChangeSet,
  { ref }: Branch,
  base: string,
  files: readonly string[],
): UserError {
  const into = base === ref.base ? "" : ` --into ${base}`;
  return new UserError(
    "merge-conflict",
    `${ref.branch} conflicts with ${base} in ${nameSome(files)}; nothing was changed`,
    `run \`skein change update ${set.name}${into}\`, resolve the conflicts in its worktree, and merge again`,
  );
}

async function trackedChanges(path: string) {
  return (await readStatus(path)).files.filter(({ kind }) => kind !== "untracked" && kind !== "nested");
}

/** Makes the merge as the user would, and returns its commit. If git or a hook refuses, all is put back. */
export async function land(set: ChangeSet, landing: Landing, options: LandOptions): Promise<string> {
  const {
    branch: {
      project: { repo },
    },
    base,
    onto,
    target,
  } = landing;
  if (target) return mergeIn(target.path, set, landing, options, []);
  return inSpareCheckout(repo, onto, async (path) => {
    // A relative hooks folder is often untracked, and so only in the user's checkout.
    const hooks = await git(homeCheckout(repo).path, [
      "rev-parse",
      "--path-format=absolute",
      "--git-path",
      "hooks",
    ]);
    const commit = await mergeIn(path, set, landing, options, ["-c", `core.hooksPath=${hooks}`]);
    await git(repo.root, [
      "update-ref",
      "-m",
      `merge ${landing.branch.ref.branch}`,
      `refs/heads/${base}`,
      commit,
      onto,
    ]);
    return commit;
  });
}

/** Takes back a merge whose twin in the other repository was refused. */
export async function unland({ branch, base, onto, target }: Landing, commit: string): Promise<void> {
  if (target) await git(target.path, [...NO_HOOKS, "reset", "--quiet", "--keep", onto]);
  else await git(branch.project.repo.root, ["update-ref", `refs/heads/${base}`, onto, commit]);
}

async function mergeIn(
  path: string,
  set: ChangeSet,
  { tip, files }: Landing,
  { message, squash = true }: LandOptions,
  settings: string[],
): Promise<string> {
  const style = squash ? ["--squash", "--ff"] : ["--no-squash", "--no-ff"];
  const args = [
    ...settings,
    "merge",
    "--quiet",
    "--no-commit",
    "--no-autostash",
    "--no-overwrite-ignore",
    ...style,
    tip,
  ];
  try {
    const result = await tryGit(path, args, { interactive: true });
    if (result.status !== 0) throw gitFailure(args, { ...result, stderr: result.stderr || result.stdout });
    return await commitAsUser(path, set, message, { settings });
  } catch (error) {
    // Only the merged files are put back: the user may have edited others while a hook ran.
    const merged = new Set(files);
    const staged = (await trackedChanges(path)).filter((file) => file.staged && merged.has(file.path));
    await gitOnPaths(path, ["restore", "--staged", "--worktree", "--source=HEAD"], pathsOf(staged));
    await git(path, [...NO_HOOKS, "reset", "--quiet"]);
    throw error;
  }
}
