import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { newId } from "../../model/ids.js";
import { usageError } from "../../model/user-error.js";
import { git, NO_HOOKS, tryGit } from "../git.js";
import { withLock } from "../live/lock.js";
import type { Project } from "../project.js";
import { dataFolder } from "../user-folders.js";
import { saveWorktreeRef, type Worktree } from "./worktree.js";

export interface NewWorktree {
  /** Any text; it is made into a branch name that is not taken. */
  label: string;
  /** Where the branch starts. Default: `base`. */
  from?: string;
  /** The branch that the work is meant for. Default: the one checked out here. */
  base?: string;
}

/** Makes a real worktree on a new branch skein/NAME. */
export async function createWorktree(project: Project, options: NewWorktree): Promise<Worktree> {
  const { repo } = project;
  const base =
    options.base ??
    ((await tryGit(repo.root, ["symbolic-ref", "--quiet", "--short", "HEAD"])).stdout.trim() || undefined);
  const from = options.from ?? options.base ?? "HEAD";
  const start = await tryGit(repo.root, [
    "rev-parse",
    "--verify",
    "--quiet",
    "--end-of-options",
    `${from}^{commit}`,
  ]);
  if (start.status !== 0) {
    const hint =
      from === "HEAD"
        ? "make a first commit, or work in this checkout"
        : "name a branch, tag or commit of this repository";
    throw usageError(
      "unknown-revision",
      `a worktree cannot start from ${from}: there is no such commit`,
      hint,
    );
  }
  // Concurrent `git worktree add` commands trip over each other's half-made folders.
  return withLock(join(repo.localDir, "worktrees.lock"), async () => {
    const id = newId();
    const stem =
      options.label
        .normalize("NFKD")
        .toLowerCase()
        .match(/[a-z0-9]+/g)
        ?.join("-")
        .slice(0, 32)
        .replace(/-$/, "") || "work";
    const taken = (
      await git(repo.root, ["for-each-ref", "--format=%(refname:lstrip=3)", "refs/heads/skein/"])
    ).split("\n");
    let name = stem;
    for (
      let copy = 2;
      ["state", "main", ...taken].includes(name) || existsSync(join(repo.commonDir, "worktrees", name));
      copy++
    )
      name = `${stem}-${copy}`;
    const path = join(dataFolder(), "worktrees", `${basename(repo.root)}-${id}`, name);
    const branch = `skein/${name}`;
    try {
      await git(repo.root, [
        ...NO_HOOKS,
        "worktree",
        "add",
        "--quiet",
        "--no-track",
        "-b",
        branch,
        path,
        start.stdout.trim(),
      ]);
    } catch (error) {
      await tryGit(repo.root, [...NO_HOOKS, "update-ref", "-d", `refs/heads/${branch}`, start.stdout.trim()]);
      throw error;
    }
    const gitDir = await git(path, ["rev-parse", "--absolute-git-dir"]);
    const worktree = { id, name, branch, base, path, gitDir };
    saveWorktreeRef(gitDir, worktree);
    return worktree;
  });
}
