import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { isId } from "../../model/ids.js";
import type { Unit } from "../../model/sync/unit.js";
import { listIfPresent, readTextIfPresent, writeAtomically } from "../files.js";
import type { Repository } from "../repository.js";

/** A purge takes many steps, so it is written down first and crossed out last. */
export interface PendingPurge extends Unit {
  /** The snapshots that its entries named, noted before those entries are gone. */
  snapshots?: string[];
}

export const purgeFolder = (repo: Repository) => join(repo.localDir, "purging");
const noteOf = (repo: Repository, { id }: Unit) => join(purgeFolder(repo), id);

export function savePurge(repo: Repository, purge: PendingPurge): void {
  writeAtomically(noteOf(repo, purge), JSON.stringify(purge));
}

export function schedulePurge(repo: Repository, unit: Unit): void {
  if (!existsSync(noteOf(repo, unit))) savePurge(repo, unit);
}

export function pendingPurges(repo: Repository): PendingPurge[] {
  return listIfPresent(purgeFolder(repo))
    .filter(isId)
    .flatMap((id) => JSON.parse(readTextIfPresent(join(purgeFolder(repo), id)) ?? "[]"));
}

export function crossOutPurge(repo: Repository, unit: Unit): void {
  rmSync(noteOf(repo, unit), { force: true });
}
