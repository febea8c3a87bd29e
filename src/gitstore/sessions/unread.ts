import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { listIfPresent } from "../files.js";
import { keptById } from "../kept-by-id.js";
import type { Repository } from "../repository.js";

const folder = (repo: Repository) => keptById(repo, "unread");

/** The sessions with work that nobody at this clone has looked at. */
export const unreadSessions = (repo: Repository) => new Set(listIfPresent(folder(repo)));

export function markUnread(repo: Repository, id: string): void {
  mkdirSync(folder(repo), { recursive: true });
  writeFileSync(join(folder(repo), id), "");
}

export function markRead(repo: Repository, id: string): void {
  try {
    rmSync(join(folder(repo), id), { force: true });
  } catch {
    // Reading a session must work in a read-only repository.
  }
}
