import { type Dirent, existsSync, mkdirSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isId, newId } from "../../model/base/ids.js";
import type { Repository } from "../git/repository.js";
import {
  entriesIfPresent,
  ifPresent,
  listIfPresent,
  readTextIfPresent,
  settledValue,
  settleValue,
  stateFolder,
  writeAtomically,
} from "../system/files.js";
import { rewriteAbandonedLock } from "../system/lock.js";

/** The folders in which this clone keeps something under a session's or run's id. A deletion clears them all. */
const FOLDERS = [
  "allowed",
  "annotations",
  "choices",
  "fetched-graphs",
  "fetched-events",
  "hook-env",
  "hook-results",
  "hook-transcripts",
  "made-up",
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

/** Whether sync brought this run a graph that the user has not yet vouched for. */
export const hasFetchedGraph = (repo: Repository, run: string) =>
  existsSync(keptById(repo, "fetched-graphs", run));

/** Names this clone as a run's owner, and says nothing else about it. */
export function cloneId(repo: Repository): string {
  return settledValue(join(repo.localDir, "clone"), newId);
}

const folder = (repo: Repository) => keptById(repo, "unread");

/** The sessions and runs with work that nobody at this clone has looked at. */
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

const pathOf = (id: string, ending: string) => join(stateFolder(), "unsent", `${id}.${ending}`);

/** Keeps a message that no session could take, and how it was to be sent, readable by this user only. */
export function keepMessage(message: string, options: object): { id: string; path: string } {
  const id = newId();
  writeAtomically(pathOf(id, "json"), JSON.stringify(options), 0o600);
  writeAtomically(pathOf(id, "md"), message, 0o600);
  return { id, path: pathOf(id, "md") };
}

export function readKeptMessage(id: string): { message: string; options: object } | undefined {
  const message = isId(id) ? readTextIfPresent(pathOf(id, "md")) : undefined;
  if (message === undefined) return undefined;
  return { message, options: JSON.parse(readTextIfPresent(pathOf(id, "json")) ?? "{}") };
}

export function dropKeptMessage(id: string): void {
  for (const ending of ["md", "json"]) rmSync(pathOf(id, ending), { force: true });
}

const MENDED = "plain-files";
const VALUES = ["clone", "salt"];
const LOCK_FOLDERS = ["live", "unfinished", "writers"];

/** Version 0.1 kept ids and locks as dangling symlinks, which trip test runners and backups. They become files. */
export function replaceSymlinks({ localDir }: Repository): void {
  try {
    const top = entriesIfPresent(localDir);
    const isMended = top.some(({ name }) => name === MENDED) && !top.some((entry) => entry.isSymbolicLink());
    if (top.length === 0 || isMended) return;
    const links = linksAmong(
      localDir,
      top.filter((entry) => entry.isSymbolicLink() || LOCK_FOLDERS.includes(entry.name)),
    );
    const values = VALUES.map((name) => join(localDir, name));
    const replaced = links.map((link) =>
      values.includes(link) ? rewriteValue(link) : rewriteAbandonedLock(link),
    );
    if (replaced.every(Boolean)) writeFileSync(join(localDir, MENDED), "");
  } catch {
    // The links are still understood, so a read-only clone or a full disk stops nothing.
  }
}

/** Only skein's own: a person may have linked the cache to another disk. */
function linksAmong(folder: string, entries: readonly Dirent[]): string[] {
  return entries.flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return linksAmong(path, entriesIfPresent(path));
    const target = entry.isSymbolicLink() && ifPresent(() => readlinkSync(path));
    return target && (VALUES.includes(entry.name) || target.startsWith('{"pid":')) ? [path] : [];
  });
}

function rewriteValue(link: string): true {
  settleValue(link, readlinkSync(link));
  rmSync(link, { force: true });
  return true;
}

// Every command looks here, so this file loads nothing more.

export const journalFolder = (repo: Repository) => join(repo.localDir, "checkout");

/** The changes to checkouts that are under way, or were cut short. */
export const journalIds = (repo: Repository) =>
  listIfPresent(journalFolder(repo)).filter((name) => !name.includes("."));
