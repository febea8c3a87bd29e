import { join } from "node:path";
import { readTextIfPresent, writeAtomically } from "../files.js";
import { withLock } from "../live/lock.js";
import type { Repository } from "../repository.js";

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

export function readSyncState(repo: Repository): SyncState {
  return { shared: [], ...JSON.parse(readTextIfPresent(stateFile(repo)) ?? "{}") };
}

/** Call it under the sync lock. */
export function updateSyncState(repo: Repository, update: Partial<SyncState>): void {
  writeAtomically(stateFile(repo), JSON.stringify({ ...readSyncState(repo), ...update }));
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
