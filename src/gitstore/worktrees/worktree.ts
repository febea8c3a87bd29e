import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { newId } from "../../model/ids.js";
import type { WorktreeRef } from "../../model/session/entry.js";
import { UserError, usageError } from "../../model/user-error.js";
import { listIfPresent, readTextIfPresent, writeAtomically } from "../files.js";
import { tryGit } from "../git.js";
import type { Repository } from "../repository.js";

/** A worktree of this clone. The record holds only its `WorktreeRef`, never the path. */
export interface Worktree extends WorktreeRef {
  path: string;
  gitDir: string;
}

/** Every clone's first checkout has this id, so its sessions continue on any machine. */
const MAIN: WorktreeRef = { id: "main", name: "main" };
/** Kept in a linked worktree's git folder, so that it follows the worktree when that moves. */
const REF_FILE = "skein-worktree.json";

export function refOf({ id, name, branch, base }: WorktreeRef): WorktreeRef {
  return { id, name, ...(branch && { branch }), ...(base && { base }) };
}

export function saveWorktreeRef(gitDir: string, ref: WorktreeRef): void {
  writeAtomically(join(gitDir, REF_FILE), JSON.stringify(refOf(ref)));
}

function linkedWorktree(gitDir: string, path: string): Worktree {
  const saved = readTextIfPresent(join(gitDir, REF_FILE));
  const ref: WorktreeRef = saved ? JSON.parse(saved) : { id: newId(), name: basename(gitDir) };
  if (!saved) saveWorktreeRef(gitDir, ref);
  return { ...ref, path, gitDir };
}

export function currentWorktree(repo: Repository): Worktree {
  return repo.gitDir === repo.commonDir
    ? { ...MAIN, path: repo.root, gitDir: repo.gitDir }
    : linkedWorktree(repo.gitDir, repo.root);
}

/** The worktrees whose folders exist. */
export function listWorktrees(repo: Repository): Worktree[] {
  const worktrees: Worktree[] = [];
  if (repo.gitDir === repo.commonDir) worktrees.push(currentWorktree(repo));
  else if (basename(repo.commonDir) === ".git")
    worktrees.push({ ...MAIN, path: dirname(repo.commonDir), gitDir: repo.commonDir });
  for (const name of listIfPresent(join(repo.commonDir, "worktrees"))) {
    const gitDir = join(repo.commonDir, "worktrees", name);
    const link = readTextIfPresent(join(gitDir, "gitdir"))?.trim();
    if (link && existsSync(resolve(gitDir, link)))
      worktrees.push(linkedWorktree(gitDir, dirname(resolve(gitDir, link))));
  }
  return worktrees;
}

export function findWorktreeById(repo: Repository, id: string): Worktree | undefined {
  const current = currentWorktree(repo);
  return current.id === id ? current : listWorktrees(repo).find((worktree) => worktree.id === id);
}

export function findWorktreeByName(repo: Repository, name: string): Worktree {
  const worktrees = listWorktrees(repo);
  const found = worktrees.find((worktree) => worktree.name === name || worktree.id === name);
  if (found) return found;
  const names = worktrees.map((worktree) => worktree.name).join(", ");
  throw usageError("unknown-worktree", `no worktree is named "${name}"`, `the worktrees here are ${names}`);
}

export function requireWorktree(repo: Repository, ref: WorktreeRef): Worktree {
  const worktree = findWorktreeById(repo, ref.id);
  if (worktree) return worktree;
  throw new UserError(
    "worktree-gone",
    `the worktree "${ref.name}" is not in this clone`,
    "start a new session",
  );
}

/** Undefined before the first commit. */
export async function headOf(worktree: Pick<Worktree, "path">): Promise<string | undefined> {
  const { status, stdout } = await tryGit(worktree.path, ["rev-parse", "--verify", "--quiet", "HEAD"]);
  return status === 0 ? stdout.trim() : undefined;
}
