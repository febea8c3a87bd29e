import { existsSync, rmdirSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { newId } from "../../model/ids.js";
import type { WorktreeRef } from "../../model/session/entry.js";
import { usageError } from "../../model/user-error.js";
import { isValidName } from "../../model/worktree-name.js";
import { listIfPresent } from "../files.js";
import { git, NO_HOOKS, tryGit } from "../git.js";
import { withLock } from "../live/lock.js";
import { commitOf } from "../object-graph.js";
import type { Project } from "../project.js";
import type { Repository } from "../repository.js";
import { dataFolder } from "../user-folders.js";
import { branchNamedBy, findBaseTip, guessBaseBranch, isSkeinBranch, requireCommit } from "./base-branch.js";
import { listRegistrations, register } from "./registry.js";
import { linkedGitFolders, refOf, saveWorktreeRef, type Worktree } from "./worktree.js";

export interface NewWorktree {
  /** Any text; it is made into a branch name that is not taken. */
  label: string;
  /** Use `label` as the name, or fail. */
  exact?: boolean;
  /** Where the branch starts. Default: the tip of `base`. */
  from?: string;
  /** The branch that the work is meant for. Default: the one that `from` names, else `usualBase`. */
  base?: string;
  /** Default: the branch checked out here. */
  usualBase?: string;
  /** Default: in the user's data folder. */
  path?: string;
  /** For a caller that must find it again after a crash. */
  id?: string;
}

/** Concurrent `git worktree` commands trip over each other's half-made folders. */
export const withWorktreesLock = <T>(repo: Repository, action: () => Promise<T>) =>
  withLock(join(repo.localDir, "worktrees.lock"), action);

export const worktreePath = (repo: Repository, { id, name }: WorktreeRef) =>
  join(dataFolder(), "worktrees", `${basename(repo.commonDir.replace(/\/?\.git$/, ""))}-${id}`, name);

/** Makes a real worktree on a new branch skein/NAME. */
export async function createWorktree({ repo }: Project, options: NewWorktree): Promise<Worktree> {
  const { base, start } = await startingPoint(repo, options);
  const worktree = await withWorktreesLock(repo, async () => {
    const name = await freeName(repo, options);
    const ref = { id: options.id ?? newId(), name, branch: `skein/${name}`, base };
    return addWorktree(repo, ref, options.path ?? worktreePath(repo, ref), start);
  });
  register(repo, refOf(worktree), { start });
  return checkOut(repo, worktree, start);
}

async function startingPoint(repo: Repository, { from, ...options }: NewWorktree) {
  const [asked, named, usual] = await Promise.all(
    [options.base, from, options.usualBase].map((name) => name && branchNamedBy(repo, name)),
  );
  const base =
    asked ||
    options.base ||
    (!isSkeinBranch(named) && named) ||
    usual ||
    options.usualBase ||
    (await guessBaseBranch(repo));
  const tip = base === undefined ? undefined : await findBaseTip(repo, base);
  if (base !== undefined && !tip) {
    await requireCommit(repo.root, "HEAD");
    // A tag or commit can be started from and compared with, but not merged into.
    if (options.base !== undefined && (await commitOf(repo.root, options.base)))
      return { start: await requireCommit(repo.root, from ?? options.base) };
    if (from === undefined || options.base !== undefined)
      throw usageError(
        "unknown-base",
        `the base branch ${base} does not exist`,
        "name a branch of this repository",
      );
  }
  return {
    base,
    start: from === undefined && tip ? tip.commit : await requireCommit(repo.root, from ?? "HEAD"),
  };
}

/** A name that a remote has is taken too, or publishing would collide with it. */
export async function freeName(repo: Repository, { label, exact }: NewWorktree): Promise<string> {
  const refs = await git(repo.root, [
    "for-each-ref",
    "--format=%(refname)",
    "refs/heads/skein/",
    "refs/remotes/*/skein/*",
  ]);
  const branches = refs.split("\n").map((ref) => /\/skein\/([^/]*)/.exec(ref)?.[1] ?? "");
  const names = ["state", "main", ...branches, ...linkedGitFolders(repo).map((folder) => basename(folder))];
  const taken = new Set(names.map((name) => name.toLowerCase()));
  if (exact) {
    if (!isValidName(label))
      throw usageError(
        "invalid-name",
        `"${label}" cannot name a worktree`,
        "use up to 60 letters, digits, dots, dashes and underscores",
      );
    if (taken.has(label.toLowerCase()))
      throw usageError(
        "name-taken",
        `the name ${label} is reserved, or a worktree or branch skein/${label} has it`,
        "choose another name",
      );
    return label;
  }
  const words = label
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  const stem = words?.join("-").slice(0, 32).replace(/-$/, "") || "work";
  let name = stem;
  for (let copy = 2; taken.has(name); copy++) name = `${stem}-${copy}`;
  return name;
}

/** Adds a worktree with no files yet, on a new branch if `start` is given. Hold the worktrees lock. */
export async function addWorktree(
  repo: Repository,
  ref: WorktreeRef,
  path: string,
  start?: string,
): Promise<Worktree> {
  const branch = ref.branch ?? "";
  // The reflog is how a branch's own commits are told from those that it caught up with.
  const settings = [...NO_HOOKS, "-c", "core.logAllRefUpdates=true"];
  if (start) await git(repo.root, [...settings, "branch", "--no-track", branch, start]);
  try {
    await git(repo.root, [...settings, "worktree", "add", "--quiet", "--no-checkout", path, branch]);
  } catch (error) {
    if (start) await deleteBranch(repo, branch, start);
    throw error;
  }
  const gitDir = await git(path, ["rev-parse", "--absolute-git-dir"]);
  saveWorktreeRef(gitDir, ref);
  for (const other of start ? listRegistrations(repo) : [])
    if (other.ref.branch === branch && !other.superseded) register(repo, other.ref, { superseded: true });
  register(repo, refOf(ref), { path, superseded: undefined });
  return { ...refOf(ref), path, gitDir };
}

/** Writes the files, which takes most of the time and needs no lock. A failure undoes `addWorktree`. */
export async function checkOut(repo: Repository, worktree: Worktree, start?: string): Promise<Worktree> {
  try {
    await git(worktree.path, [...NO_HOOKS, "read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"]);
    return worktree;
  } catch (error) {
    await discardWorktree(repo, worktree, start);
    throw error;
  }
}

/** Deletes a worktree whatever it holds, and its branch if that is still at `tip`. */
export async function discardWorktree(repo: Repository, worktree: Worktree, tip?: string): Promise<void> {
  await rm(worktree.path, { recursive: true, force: true });
  await withWorktreesLock(repo, async () => rmSync(worktree.gitDir, { recursive: true, force: true }));
  if (tip && worktree.branch) await deleteBranch(repo, worktree.branch, tip);
  const parent = dirname(worktree.path);
  if (parent.endsWith(`-${worktree.id}`) && existsSync(parent) && listIfPresent(parent).length === 0)
    rmdirSync(parent);
}

async function deleteBranch(repo: Repository, branch: string, tip: string): Promise<void> {
  await tryGit(repo.commonDir, [...NO_HOOKS, "--git-dir=.", "update-ref", "-d", `refs/heads/${branch}`, tip]);
}
