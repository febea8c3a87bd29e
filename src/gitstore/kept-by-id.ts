import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Repository } from "./repository.js";

/** The folders in which this clone keeps something under a session's or run's id. A deletion clears them all. */
const FOLDERS = [
  "allowed",
  "annotations",
  "hook-env",
  "hook-transcripts",
  "outside",
  "runs",
  "unread",
] as const;

/** A file or folder for that session or run; without an id, the folder that holds them all. */
export const keptById = (repo: Repository, folder: (typeof FOLDERS)[number], id = "") =>
  join(repo.localDir, folder, id);

export function removeKept(repo: Repository, id: string): void {
  for (const folder of FOLDERS) rmSync(keptById(repo, folder, id), { recursive: true, force: true });
}
