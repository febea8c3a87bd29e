import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { untrusted } from "../../model/extensions/trust.js";
import type { Repository } from "../git/repository.js";
import { DEFAULT_SETTINGS, inPresentFormat } from "../record/format.js";
import type { Project } from "../record/project.js";
import { changeSignalFile } from "../record/record-store.js";
import { definitionsOf, RecordView, SETTINGS_FILE } from "../record/record-view.js";
import { listIfPresent, readTextIfPresent, stateFolder, writeAtomically } from "../system/files.js";
import { digestOf } from "./trust-store.js";

// A definition that came from another clone is marked until this user trusts it.
// The mark is on the path, so that neither a merge nor an edit of one line vouches for the rest.

const marksFolder = ({ repo }: Pick<Project, "repo">) => join(repo.localDir, "fetched");
const markOf = (project: Pick<Project, "repo">, path: string) => join(marksFolder(project), digestOf(path));

const ownRecordFile = (repo: Repository) => join(stateFolder(), "records", digestOf(repo.commonDir));

/** Call it before the ref moves, for each definition that another clone added or changed. */
export function markFetched(project: Pick<Project, "repo">, paths: Iterable<string>): void {
  for (const path of paths) {
    writeAtomically(markOf(project, path), path);
    noteArrival(project, path);
  }
}

/** Call it before anyone but this user changes a definition, so that no schedule runs the change unseen. */
export function noteArrival(project: Pick<Project, "repo">, path: string): void {
  writeAtomically(arrivalOf(project, path), new Date().toISOString());
}

const arrivalOf = ({ repo }: Pick<Project, "repo">, path: string) =>
  join(repo.localDir, "arrivals", digestOf(path));

/** When another clone's or an agent's version of this definition last came. Trusting it does not clear this. */
export const lastArrival = (project: Project, path: string) => readTextIfPresent(arrivalOf(project, path));

/** Call it before reading marks: the ref may have been moved by something other than skein. */
export async function settleMarks({ repo, record }: Project): Promise<void> {
  const { commit } = await record.view();
  if (!commit || commit === readTextIfPresent(changeSignalFile(repo))) return;
  // Every advance begins with `noticeOutsideMove`, so one that moves nothing is enough.
  await record.advance(async () => undefined);
}

export const isFetched = (project: Project, path: string) => existsSync(markOf(project, path));

/** Whether this user wrote or trusted the version in this view. It takes no lock, and says no where marks may be due. */
export async function isOwnDefinition(project: Project, view: RecordView, path: string): Promise<boolean> {
  const known = readTextIfPresent(changeSignalFile(project.repo));
  if (!known || isFetched(project, path)) return false;
  if (known === view.commit) return true;
  return (await versionOf(await RecordView.at(view.objects, known), path)) === (await versionOf(view, path));
}

export function fetchedPaths(project: Project): string[] {
  return listIfPresent(marksFolder(project))
    .filter((name) => !name.includes("."))
    .flatMap((name) => readTextIfPresent(join(marksFolder(project), name)) ?? [])
    .sort();
}

export function clearFetched(project: Project, path: string): void {
  rmSync(markOf(project, path), { force: true });
}

export async function assertDefinitionTrusted(
  project: Project,
  view: RecordView,
  path: string,
): Promise<void> {
  await settleMarks(project);
  if (isFetched(project, path) && (await view.find(path)))
    throw untrusted(`${path} came from another clone, and you have not trusted this version`);
}

/**
 * Marks as fetched the definitions that reached the ref without skein, as by `git fetch` or a mirror clone.
 * The record calls it under its lock, before each move.
 */
export async function noticeOutsideMove(repo: Repository, view: RecordView): Promise<void> {
  // It holds the commit that skein last moved the ref to.
  const signalFile = changeSignalFile(repo);
  const known = readTextIfPresent(signalFile);
  if (known !== undefined && known === view.commit) return;
  // Kept with the user, so that clearing skein's local folder does not make their own record a stranger's.
  const wasHereBefore = existsSync(ownRecordFile(repo));
  if (view.commit && (known !== undefined || !wasHereBefore)) {
    const before = known ? await definitionsIn(await RecordView.at(view.objects, known)) : undefined;
    const changed = [...(await definitionsIn(view))].filter(
      ([path, version]) => before?.get(path) !== version,
    );
    markFetched(
      { repo },
      changed.map(([path]) => path),
    );
  }
  if (view.commit) writeAtomically(signalFile, view.commit);
  try {
    if (!wasHereBefore) writeAtomically(ownRecordFile(repo), "");
  } catch {
    // A turn must not depend on the user's folders being writable.
  }
}

/** Tells a definition's versions apart. Raising the record's format makes no new one. */
export async function versionOf(view: RecordView, path: string): Promise<string | undefined> {
  if (path !== SETTINGS_FILE) return (await view.find(path))?.oid;
  const text = await view.readText(path);
  return text === undefined ? undefined : digestOf(await inPresentFormat(path, text));
}

/** Each one's version. Settings that set nothing need no trust. */
async function definitionsIn(view: RecordView): Promise<Map<string, string>> {
  const definitions = new Map(Array.from(await definitionsOf(view), ([path, { oid }]) => [path, oid]));
  const settings = await versionOf(view, SETTINGS_FILE);
  if (settings && settings !== digestOf(DEFAULT_SETTINGS)) definitions.set(SETTINGS_FILE, settings);
  else definitions.delete(SETTINGS_FILE);
  return definitions;
}
