import { existsSync, rmSync, writeFileSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { isId, newId } from "../../model/base/ids.js";
import type { SessionHeader, WorktreeRef } from "../../model/session/entry.js";
import type { Repository } from "../git/repository.js";
import { listIfPresent, readTextIfPresent, writeAtomically } from "../system/files.js";
import { holderOf, type Release, tryLock } from "../system/lock.js";

/** The fields that give a change set's state. Each of its sessions' headers has a copy. */
export type StateFields = Pick<SessionHeader, "merged" | "abandoned" | "orphaned" | "pullRequest" | "design">;

/** What this clone remembers of one of its linked worktrees. It outlives the worktree. */
export interface Registration extends StateFields {
  ref: WorktreeRef;
  /** Relative to the common git folder, which finds a worktree that moved with its repository. */
  place: string;
  start?: string;
  /** Files that were copied in, and are never committed unasked. */
  copied?: string[];
  /** Another clone made the worktree, and only that one can orphan its sessions. */
  borrowed?: boolean;
  /** Its branch was deleted, and a later worktree has taken the name. */
  superseded?: boolean;
  /** The branch is known to have had work of its own. */
  worked?: boolean;
  /** It repeats a session, so the same files in the base are no sign that it was merged. */
  replay?: boolean;
  /** It was changed as it was merged, so the base may lack some of its work. */
  edited?: boolean;
  /** The branch that it was merged into. Version 0.1 did not note it. */
  mergedInto?: string;
  /** Merges that were since reset away or reverted. A session's header may still name one. */
  undone?: string[];
  /** The base's tips that were last found to hold the merge. */
  confirmed?: string[];
  /** The tips that were last found not to be merged. */
  checked?: { tip: string; bases: string[] };
  /** The state has yet to be copied to the sessions. Stored registrations know it by this name. */
  unstamped?: boolean;
}

const folderOf = (repo: Repository) => join(repo.localDir, "worktrees");

export function registrationOf(repo: Repository, id: string): Registration | undefined {
  const text = readTextIfPresent(join(folderOf(repo), `${id}.json`));
  return text ? JSON.parse(text) : undefined;
}

/** A header can know of a merge in another clone, and this clone that a merge was undone. */
export function mergeOf(
  header: StateFields | undefined,
  known: Registration | undefined,
): StateFields["merged"] {
  if (known?.merged) return known.merged;
  return header?.merged && !known?.undone?.includes(header.merged.commit) ? header.merged : undefined;
}

export function listRegistrations(repo: Repository): Registration[] {
  return listIfPresent(folderOf(repo))
    .filter((name) => name.endsWith(".json"))
    .flatMap((name) => registrationOf(repo, name.slice(0, -5)) ?? []);
}

export function register(
  repo: Repository,
  ref: WorktreeRef,
  { path, ...fields }: Partial<Registration> & { path?: string },
): Registration {
  const registration = {
    ...(registrationOf(repo, ref.id) ?? { place: "", borrowed: !path || undefined }),
    ...fields,
    ...(path && { place: relative(repo.commonDir, path) }),
    ref,
  };
  writeAtomically(join(folderOf(repo), `${ref.id}.json`), JSON.stringify(registration));
  return registration;
}

export function forget(repo: Repository, id: string): void {
  rmSync(join(folderOf(repo), `${id}.json`), { force: true });
}

/** False where the local branch of that name is other work: names are reused, and each clone picks its own. */
export function ownsBranch(repo: Repository, ref: WorktreeRef): boolean {
  const known = registrationOf(repo, ref.id);
  if (known?.place) return !known.superseded;
  return !listRegistrations(repo).some(
    (other) => other.ref.branch === ref.branch && other.place && !other.superseded,
  );
}

/** A turn or node that may be changing a worktree's files. */
export interface Writer {
  /** Whether another writer has been active at any time since this one began. */
  overlapped(): boolean;
  end(): void;
}

const writersFolder = (repo: Repository, worktreeId: string) => join(repo.localDir, "writers", worktreeId);

/** The locks of the living writers. Those of dead ones are cleared on the way. */
export function activeWriters(repo: Repository, worktreeId: string): string[] {
  const folder = writersFolder(repo, worktreeId);
  const locks = listIfPresent(folder)
    .filter(isId)
    .map((name) => join(folder, name));
  return locks.filter((lock) => {
    if (holderOf(lock)) return true;
    for (const path of [lock, `${lock}.overlapped`]) rmSync(path, { force: true });
    return false;
  });
}

/** `id` is the writer's session. It does not overlap its `ancestors`, whose turns it is part of. */
export function beginWriting(
  repo: Repository,
  worktreeId: string,
  id = newId(),
  ancestors: readonly string[] = [],
): Writer {
  const lock = join(writersFolder(repo, worktreeId), id);
  const release = tryLock(lock);
  const writers = activeWriters(repo, worktreeId).filter((writer) => !ancestors.includes(basename(writer)));
  if (writers.length > 1) for (const writer of writers) writeFileSync(`${writer}.overlapped`, "");
  return {
    overlapped: () => existsSync(`${lock}.overlapped`),
    end() {
      release?.();
      rmSync(`${lock}.overlapped`, { force: true });
    },
  };
}

export const SPARE_PREFIX = "merge-";

export const unfinishedFolder = (repo: Repository) => join(repo.localDir, "unfinished");

/** Marks a checkout, by its worktree's id or its spare name, as one to clear away if this process dies first. */
export const markUnfinished = (repo: Repository, name: string): Release | undefined =>
  tryLock(join(unfinishedFolder(repo), name));

export const additionFile = (repo: Repository) => join(repo.localDir, "adding-worktree.json");

export const isAdding = (repo: Repository) => existsSync(additionFile(repo));

export const hasUnfinished = (repo: Repository) =>
  isAdding(repo) || listIfPresent(unfinishedFolder(repo)).length > 0;
