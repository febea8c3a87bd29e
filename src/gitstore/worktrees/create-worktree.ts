import { existsSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { UserError, usageError } from "../../model/base/errors.js";
import { newId } from "../../model/base/ids.js";
import { isValidName } from "../../model/changes/change-status.js";
import type { WorktreeRef } from "../../model/session/entry.js";
import { git, NO_HOOKS, tryGit } from "../git/git.js";
import { commitOf, isAncestor } from "../git/object-graph.js";
import { type Repository, share } from "../git/repository.js";
import type { Project } from "../record/project.js";
import { dataFolder, listIfPresent, readTextIfPresent, writeAtomically } from "../system/files.js";
import { withLock } from "../system/lock.js";
import { branchNamedBy, findBaseTip, guessBaseBranch, isSkeinBranch, requireCommit } from "./base-branch.js";
import { linkFilterState } from "./furnish-worktree.js";
import { additionFile, forget, listRegistrations, ownsBranch, register, registrationOf } from "./registry.js";
import {
  findWorktreeById,
  linkedGitFolders,
  recordedPath,
  refOf,
  savedWorktreeRef,
  saveWorktreeRef,
  type Worktree,
} from "./worktree.js";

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
  withLock(join(repo.localDir, "worktrees.lock"), () => undoAddition(repo).then(action));

const worktreePath = (repo: Repository, { id, name }: WorktreeRef) =>
  join(dataFolder(), "worktrees", `${basename(repo.commonDir.replace(/\/?\.git$/, ""))}-${id}`, name);

/** Makes a real worktree on a new branch skein/NAME. */
export async function createWorktree({ repo }: Project, options: NewWorktree): Promise<Worktree> {
  const { base, start } = await startingPoint(repo, options);
  const worktree = await withWorktreesLock(repo, async () => {
    const name = await freeName(repo, options);
    const ref = { id: options.id ?? newId(), name, branch: `skein/${name}`, base };
    const added = await addWorktree(repo, ref, options.path ?? worktreePath(repo, ref), start);
    register(repo, refOf(added), { start });
    return added;
  });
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
async function freeName(repo: Repository, { label, exact }: NewWorktree): Promise<string> {
  const refs = await git(repo.root, [
    "for-each-ref",
    "--format=%(refname)",
    "refs/heads/skein/",
    "refs/remotes/*/skein/*",
  ]);
  const branches = refs
    .split("\n")
    .map((ref) => /^refs\/(?:heads|remotes\/[^/]+)\/skein\/([^/]*)/.exec(ref)?.[1] ?? "");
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
async function addWorktree(
  repo: Repository,
  ref: WorktreeRef,
  path: string,
  start?: string,
): Promise<Worktree> {
  const branch = ref.branch ?? "";
  // The reflog is how a branch's own commits are told from those that it caught up with.
  const settings = [...NO_HOOKS, "-c", "core.logAllRefUpdates=true"];
  const finish = noteAddition(repo, { id: ref.id, path, branch, start });
  if (start)
    await git(repo.root, [...settings, "branch", "--no-track", branch, start]).catch((error) => {
      // A branch of that name, if there is one, is somebody else's.
      finish();
      throw error;
    });
  try {
    await git(repo.root, [...settings, "worktree", "add", "--quiet", "--no-checkout", path, branch]);
  } catch (error) {
    await undoAddition(repo);
    throw error;
  }
  const gitDir = await git(path, ["rev-parse", "--absolute-git-dir"]);
  // Git leaves it to the umask, and then `git gc` fails for the rest of the group.
  share(gitDir, repo.sharing);
  saveWorktreeRef(gitDir, ref);
  for (const other of start ? listRegistrations(repo) : [])
    if (other.ref.branch === branch && !other.superseded) register(repo, other.ref, { superseded: true });
  register(repo, refOf(ref), { path, superseded: undefined });
  finish();
  return { ...refOf(ref), path, gitDir };
}

/** Writes the files, which takes most of the time and needs no lock. A failure undoes `addWorktree`. */
async function checkOut(repo: Repository, worktree: Worktree, start?: string): Promise<Worktree> {
  try {
    await writeCheckout(repo, worktree);
    return worktree;
  } catch (error) {
    await discardWorktree(repo, worktree, start);
    throw error;
  }
}

/** Fills a worktree that was added with --no-checkout. */
export async function writeCheckout(
  repo: Repository,
  { path, gitDir }: Pick<Worktree, "path" | "gitDir">,
): Promise<void> {
  await linkFilterState(repo, gitDir);
  await git(path, [...NO_HOOKS, "read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"]);
}

/** Deletes a worktree whatever it holds, and its branch if that is still at `tip`. */
export async function discardWorktree(repo: Repository, worktree: Worktree, tip?: string): Promise<void> {
  await rm(worktree.path, { recursive: true, force: true });
  await withWorktreesLock(repo, async () => rmSync(worktree.gitDir, { recursive: true, force: true }));
  if (tip && worktree.branch) await deleteBranch(repo, worktree.branch, tip);
  removeEmptyParent(worktree.path, worktree.id);
}

/** What is being made. One note is enough, as worktrees are added under a lock. */
interface Addition {
  id: string;
  path: string;
  branch: string;
  /** Set if the branch is new. */
  start?: string;
  /** The names of the worktrees' git folders beforehand. */
  others: string[];
}

/** Notes a worktree that is about to be added, until the returned function is called. */
function noteAddition(repo: Repository, addition: Omit<Addition, "others">): () => void {
  const others = linkedGitFolders(repo).map((folder) => basename(folder));
  writeAtomically(additionFile(repo), JSON.stringify({ ...addition, others }));
  return () => rmSync(additionFile(repo), { force: true });
}

/** Takes back an addition that failed or was killed, unless someone has used it since. Hold the worktrees lock. */
async function undoAddition(repo: Repository): Promise<void> {
  const note = readTextIfPresent(additionFile(repo));
  if (note) {
    const { id, path, branch, start, others }: Addition = JSON.parse(note);
    const made = linkedGitFolders(repo).find((folder) => {
      const recorded = recordedPath(folder);
      return !others.includes(basename(folder)) && basename(recorded ?? folder) === basename(path);
    });
    const isUsed =
      made && (existsSync(join(made, "index")) || listIfPresent(path).some((name) => name !== ".git"));
    if (!isUsed) {
      if (made) {
        // It may have been taken for one of the user's own, and given an id.
        const adopted = savedWorktreeRef(made)?.id;
        if (adopted && (start || adopted !== id)) forget(repo, adopted);
        for (const folder of [path, made]) rmSync(folder, { recursive: true, force: true });
        removeEmptyParent(path, id);
      }
      if (start) await deleteBranch(repo, branch, start);
    }
  }
  rmSync(additionFile(repo), { force: true });
}

/** In the user's data folder, each worktree lies in a folder named for its id. */
function removeEmptyParent(path: string, id: string): void {
  const parent = dirname(path);
  if (parent.endsWith(`-${id}`) && listIfPresent(parent).length === 0)
    rmSync(parent, { recursive: true, force: true });
}

/** Only if it is still at `tip`. */
async function deleteBranch(repo: Repository, branch: string, tip: string): Promise<void> {
  await tryGit(repo.commonDir, [...NO_HOOKS, "--git-dir=.", "update-ref", "-d", `refs/heads/${branch}`, tip]);
}

export interface Whereabouts {
  /** The last commit that the work is known to have reached. */
  commit?: string;
  /** Where the branch began. */
  start?: string;
}

/** Makes a skein worktree again, with its id, from its branch here or as fetched, or else from a commit. */
export async function restoreWorktree(
  repo: Repository,
  ref: WorktreeRef,
  known: Whereabouts,
): Promise<Worktree> {
  const gone = (why: string, hint: string) =>
    new UserError("worktree-gone", `the worktree "${ref.name}" is not in this clone${why}`, hint);
  // The names may have been fetched, and become a path and a git argument.
  if (ref.branch !== `skein/${ref.name}` || !isValidName(ref.name)) throw gone("", "start a new session");
  const needed = known.commit ?? known.start;
  const holdsWork = async (tip: string | undefined) =>
    tip && (!needed || (await isAncestor(repo, needed, tip))) ? tip : undefined;
  const sameName = await commitOf(repo.root, `refs/heads/${ref.branch}`);
  const local = ownsBranch(repo, ref) ? await holdsWork(sameName) : undefined;
  const fetched = await git(repo.root, [
    "for-each-ref",
    "--count=1",
    "--format=%(objectname)",
    `refs/remotes/*/${ref.branch}`,
  ]);
  const tip =
    local ?? (known.commit && (await holdsWork(fetched))) ?? (needed && (await commitOf(repo.root, needed)));
  if (!tip)
    throw gone(
      ", nor are its commits",
      "run `skein sync --code` where the work was done, then `skein sync` here",
    );
  const created = local ? undefined : tip;
  const [worktree, added] = await withWorktreesLock(repo, async () => {
    const existing = findWorktreeById(repo, ref.id);
    if (existing) return [existing, false] as const;
    for (const gitDir of linkedGitFolders(repo)) {
      const stale = savedWorktreeRef(gitDir)?.id === ref.id && !existsSync(recordedPath(gitDir) ?? "");
      if (stale) rmSync(gitDir, { recursive: true });
    }
    const name = sameName && !local ? await freeName(repo, { label: ref.name }) : ref.name;
    const named = { ...ref, name, branch: `skein/${name}` };
    return [await addWorktree(repo, named, worktreePath(repo, ref), created), true] as const;
  });
  if (!added) return worktree;
  if (!registrationOf(repo, ref.id)?.start)
    register(repo, refOf(worktree), {
      borrowed: true,
      start: known.start ?? tip,
      worked: known.commit !== undefined && known.commit !== known.start,
    });
  return checkOut(repo, worktree, created);
}
