import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { UserError, usageError } from "../../model/base/errors.js";
import { newId } from "../../model/base/ids.js";
import type { WorktreeRef } from "../../model/session/entry.js";
import { commitOf } from "../git/object-graph.js";
import { isAnothers, mainCheckout, type Repository } from "../git/repository.js";
import {
  createWhole,
  ifPresent,
  listIfPresent,
  pathWithin,
  readTextIfPresent,
  writeAtomically,
} from "../system/files.js";
import { register, registrationOf } from "./registry.js";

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

export function savedWorktreeRef(gitDir: string): WorktreeRef | undefined {
  const saved = readTextIfPresent(join(gitDir, REF_FILE));
  return saved ? JSON.parse(saved) : undefined;
}

/** Gives one of the user's own worktrees an id, on which racing processes agree. */
function adopt(repo: Repository, gitDir: string, path: string): WorktreeRef {
  const ref = { id: newId(), name: basename(gitDir) };
  if (createWhole(join(gitDir, REF_FILE), JSON.stringify(ref))) register(repo, ref, { path });
  return savedWorktreeRef(gitDir) ?? ref;
}

export function currentWorktree(repo: Repository): Worktree {
  const { gitDir, root: path } = repo;
  const ref = gitDir === repo.commonDir ? MAIN : (savedWorktreeRef(gitDir) ?? adopt(repo, gitDir, path));
  return { ...ref, path, gitDir };
}

export function linkedGitFolders(repo: Repository): string[] {
  const folder = join(repo.commonDir, "worktrees");
  return listIfPresent(folder).map((name) => join(folder, name));
}

/** The worktrees whose folders exist, the main checkout first. */
export function listWorktrees(repo: Repository): Worktree[] {
  const first = mainCheckout(repo);
  const worktrees: Worktree[] = first ? [{ ...MAIN, path: first, gitDir: repo.commonDir }] : [];
  for (const gitDir of linkedGitFolders(repo)) {
    // Another user's lies in their home folder, which may be closed.
    if (repo.sharing && gitDir !== repo.gitDir && isAnothers(gitDir)) continue;
    const saved = savedWorktreeRef(gitDir);
    const path = locateWorktree(repo, gitDir, saved?.id);
    if (path) worktrees.push({ ...(saved ?? adopt(repo, gitDir, path)), path, gitDir });
  }
  return worktrees;
}

/** The checkout that belongs to the person, as against one that skein made. */
export function homeCheckout(repo: Repository): Worktree {
  const current = currentWorktree(repo);
  return (current.branch && listWorktrees(repo).find(({ branch }) => !branch)) || current;
}

export function findWorktreeById(repo: Repository, id: string): Worktree | undefined {
  const current = currentWorktree(repo);
  return current.id === id ? current : listWorktrees(repo).find((worktree) => worktree.id === id);
}

export function isNamed(ref: WorktreeRef, name: string): boolean {
  return [ref.name, ref.id, ref.branch].includes(name);
}

export function findWorktreeByName(repo: Repository, name: string): Worktree {
  const worktrees = listWorktrees(repo);
  const found = worktrees.find((worktree) => isNamed(worktree, name));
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
export function headOf(worktree: Pick<Worktree, "path">): Promise<string | undefined> {
  return commitOf(worktree.path, "HEAD");
}

/** The folder that git believes a linked worktree to be in. */
export function recordedPath(gitDir: string): string | undefined {
  const link = readTextIfPresent(join(gitDir, "gitdir"))?.trim();
  return link ? dirname(resolve(gitDir, link)) : undefined;
}

/**
 * The folder of the linked worktree with this git folder. Git ties the two together with a path on
 * each side; where the repository or the worktree has moved, those are put right.
 */
function locateWorktree(repo: Repository, gitDir: string, id: string | undefined): string | undefined {
  const recorded = recordedPath(gitDir);
  if (
    recorded &&
    linkOf(recorded, gitDir) === "intact" &&
    (gitDir !== repo.gitDir || pathWithin(repo.root, recorded) === "")
  )
    return recorded;
  const registration = id === undefined ? undefined : registrationOf(repo, id);
  if (!registration) return undefined;
  const candidates = [
    gitDir === repo.gitDir && repo.root,
    recorded,
    resolve(repo.commonDir, registration.place),
  ];
  const path = candidates.find((candidate) => candidate && linkOf(candidate, gitDir) !== "other");
  if (!path) return undefined;
  writeAtomically(join(path, ".git"), `gitdir: ${gitDir}\n`);
  writeAtomically(join(gitDir, "gitdir"), `${join(path, ".git")}\n`);
  register(repo, registration.ref, { path });
  return path;
}

/** A worktree whose link leads to a living repository is that one's: this one may be a copy of it. */
function linkOf(path: string, gitDir: string): "intact" | "broken" | "other" {
  const dotGit = join(path, ".git");
  const link =
    !existsSync(join(dotGit, "HEAD")) && /^gitdir: (.*)/.exec(readTextIfPresent(dotGit) ?? "")?.[1];
  if (!link) return "other";
  const target = ifPresent(() => realpathSync.native(resolve(path, link)));
  if (target) return target === realpathSync.native(gitDir) ? "intact" : "other";
  return basename(link) === basename(gitDir) ? "broken" : "other";
}
