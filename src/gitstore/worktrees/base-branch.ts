import { usageError } from "../../model/base/errors.js";
import { git, tryGit } from "../git/git.js";
import { commitOf, isAncestor } from "../git/object-graph.js";
import type { Repository } from "../git/repository.js";
import { currentWorktree } from "./worktree.js";

export const isSkeinBranch = (name: string | undefined) => name?.startsWith("skein/") === true;

export async function requireCommit(cwd: string, revision: string): Promise<string> {
  const commit = await commitOf(cwd, revision);
  if (commit) return commit;
  const unborn = !(await commitOf(cwd, "HEAD"));
  throw usageError(
    "unknown-revision",
    unborn ? "this repository has no commit to start from" : `no commit is named ${revision}`,
    unborn
      ? "make a first commit, or work in this checkout"
      : "name a branch, tag or commit of this repository",
  );
}

export async function checkedOutBranch(cwd: string): Promise<string | undefined> {
  return /^refs\/heads\/(.*)/.exec((await tryGit(cwd, ["symbolic-ref", "--quiet", "HEAD"])).stdout)?.[1];
}

/** The branch that new work is meant for when no setting names one: the one checked out, else the usual one. */
export async function guessBaseBranch(repo: Repository): Promise<string | undefined> {
  const current = currentWorktree(repo);
  const here = current.branch ? current.base : await checkedOutBranch(repo.root);
  if (here && !isSkeinBranch(here)) return here;
  const [listed, remoteHead] = await Promise.all([
    git(repo.root, ["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"]),
    git(repo.root, ["for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/origin/HEAD"]),
  ]);
  const branches = listed.split("\n").filter((name) => name && !isSkeinBranch(name));
  return (
    [remoteHead, "main", "master", "trunk"].find((name) => branches.includes(name)) ??
    (branches.length === 1 ? branches[0] : undefined)
  );
}

export interface BaseTip {
  ref: string;
  commit: string;
  /** The tip of the local branch, which is behind `commit` when that was fetched but not yet pulled. */
  local?: string;
}

/** The merged state: a base branch's tip, or its upstream's where that is strictly ahead. */
export async function findBaseTip(repo: Repository, base: string): Promise<BaseTip | undefined> {
  const ref = `refs/heads/${base}`;
  const lines = await git(repo.root, ["for-each-ref", "--format=%(refname) %(objectname) %(upstream)", ref]);
  const [, local, upstream] =
    lines
      .split("\n")
      .map((line) => line.split(" "))
      .find(([name]) => name === ref) ?? [];
  const remote = local ? upstream : `refs/remotes/origin/${base}`;
  const fetched = remote?.startsWith("refs/remotes/") ? await commitOf(repo.root, remote) : undefined;
  if (remote && fetched && fetched !== local && (!local || (await isAncestor(repo, local, fetched))))
    return { ref: remote, commit: fetched, local };
  return local ? { ref, commit: local, local } : undefined;
}

/** The branch that a revision such as `release` or `origin/release` stands for, if it is one. */
export async function branchNamedBy(repo: Repository, revision: string): Promise<string | undefined> {
  if (revision === "HEAD" || revision.startsWith("-")) return undefined;
  const { stdout } = await tryGit(repo.root, [
    "rev-parse",
    "--verify",
    "--quiet",
    "--symbolic-full-name",
    revision,
  ]);
  return /^refs\/(?:heads|remotes\/[^/]+)\/(.*)/.exec(stdout)?.[1];
}

/** What `git branch --move` made of a branch. Its reflog goes with it, through any number of renames. */
export async function renamedTo(repo: Repository, branch: string): Promise<string | undefined> {
  const entry = `--grep-reflog=Branch: renamed refs/heads/${branch} to `;
  const args = [
    "log",
    "--walk-reflogs",
    "--branches",
    "--no-show-signature",
    "--fixed-strings",
    entry,
    "-1",
    "--format=%gD",
  ];
  return /^(?:refs\/heads\/)?(.+)@\{/.exec((await tryGit(repo.root, args)).stdout)?.[1];
}
