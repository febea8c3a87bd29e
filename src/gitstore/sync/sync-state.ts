import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { isId } from "../../model/base/ids.js";
import { parseJsonObject } from "../../model/base/json.js";
import type { RecordUnit } from "../../model/sync/unit.js";
import type { Repository } from "../git/repository.js";
import { listIfPresent, readTextIfPresent, writeAtomically } from "../system/files.js";
import { withLock } from "../system/lock.js";

/** What this clone and the remote last agreed on: the base of the next three-way merge. */
export interface Agreement {
  /** The remote's commit. */
  tip: string;
  /** Files of that commit that were not accepted, and the blob, or none, that stands in for each. */
  standIns: Record<string, string | null>;
}

/** This clone's side of syncing. Losing it shares less, never more. */
export interface SyncState {
  remote?: { name: string; urls: string[] };
  /** The sessions and runs that may leave: those a person shared, and those that came from the remote. */
  shared: string[];
  agreed?: Agreement;
  /** Written before a ref moves: it becomes `agreed` if `commit` turns out to have landed on that side. */
  pending?: {
    side: "local" | "remote";
    commit: string;
    agreed: Agreement;
    conflicts?: Record<string, string>;
  };
}

const stateFile = (repo: Repository) => join(repo.localDir, "sync.json");

/** A ref moves on the strength of what is written here, so it must be on the disk first. */
const saveDurably = (file: string, value: object) =>
  writeAtomically(file, JSON.stringify(value), undefined, { flush: true });

export function readSyncState(repo: Repository): SyncState {
  return { shared: [], ...parseJsonObject(readTextIfPresent(stateFile(repo)) ?? "") };
}

/** Call it under the sync lock. */
export function updateSyncState(repo: Repository, update: Partial<SyncState>): void {
  saveDurably(stateFile(repo), { ...readSyncState(repo), ...update });
}

export function addShared(repo: Repository, ids: Iterable<string>): void {
  const before = readSyncState(repo).shared;
  const shared = [...new Set([...before, ...ids])];
  if (shared.length > before.length) updateSyncState(repo, { shared });
}

/** One sync or purge at a time. Take it before the record's lock. */
export function withSyncLock<T>(repo: Repository, action: () => Promise<T>): Promise<T> {
  return withLock(join(repo.localDir, "sync.lock"), action);
}

/** A purge takes many steps, so it is written down first and crossed out last. */
export interface PendingPurge extends RecordUnit {
  /** The snapshots that its entries named, noted before those entries are gone. */
  snapshots?: string[];
}

export const purgeFolder = (repo: Repository) => join(repo.localDir, "purging");
const noteOf = (repo: Repository, { id }: RecordUnit) => join(purgeFolder(repo), id);

export function savePurge(repo: Repository, purge: PendingPurge): void {
  saveDurably(noteOf(repo, purge), purge);
}

export function schedulePurge(repo: Repository, unit: RecordUnit): void {
  if (!existsSync(noteOf(repo, unit))) savePurge(repo, unit);
}

export function pendingPurges(repo: Repository): PendingPurge[] {
  return listIfPresent(purgeFolder(repo))
    .filter(isId)
    .flatMap((id) => JSON.parse(readTextIfPresent(join(purgeFolder(repo), id)) ?? "[]"));
}

export function crossOutPurge(repo: Repository, unit: RecordUnit): void {
  rmSync(noteOf(repo, unit), { force: true });
}
