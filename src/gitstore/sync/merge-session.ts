import { isDeepStrictEqual } from "node:util";
import { alreadyRedacted, safe } from "../../model/secrets/redacted.js";
import { dropUsage, type SessionHeader } from "../../model/session/entry.js";
import { formatEntry, formatHeader } from "../../model/session/format-entry.js";
import {
  checkedEntry,
  checkedHeader,
  formatTombstone,
  joinTombstones,
  mergeHeader,
  parseTombstone,
  readableEntry,
  readableHeader,
  type Tombstone,
} from "../../model/sync/record-files.js";
import {
  derivedSessionId,
  entryIdOf,
  folderOf,
  headerFile,
  kindOf,
  nameOf,
  type RecordUnit,
  tombstonePath,
} from "../../model/sync/unit.js";
import type { RecordView, TreeEntry } from "../record/record-view.js";
import { type Files, messageFor } from "./history.js";
import { type Merge, utf8Text } from "./merge.js";

type UnitFiles = ReadonlyMap<string, TreeEntry>;

/** The shared chain only ever grows and keeps the id. Entries made here that it cannot take become a fork. */
export async function mergeSession(merge: Merge, unit: RecordUnit): Promise<void> {
  const { local, fetched } = merge;
  const [ours, theirs] = await Promise.all([local, fetched.view].map((view) => view.files(folderOf(unit))));
  if (!ours || !theirs) return;
  const files: Files = new Map();
  const header = await mergeHeaderFile(merge, unit, ours, theirs, files);
  if (!header) {
    merge.deferred.add(unit.id);
    return;
  }
  const arriving = await newEntries(merge, unit, ours, theirs);
  const isNew = ours.size === 0;
  if (arriving.length > 0 && (isNew || (await merge.claim(unit)))) {
    const unsent = [...ours.keys()].filter((path) => entryIdOf(path) && !theirs.has(path));
    if (unsent.length > 0) await forkOff(merge, unit, header, ours, unsent);
    for (const [path, file] of arriving) files.set(path, file);
  }
  if (isNew) merge.shared.add(unit.id);
  const merged = files.get(headerFile(unit));
  if (typeof merged === "string") {
    const message = messageFor(unit, `Merge the title, tags and status of ${nameOf(unit)}`);
    merge.changes.made.push({ message, files: new Map([[headerFile(unit), merged]]) });
    files.delete(headerFile(unit));
  }
  if (files.size === 0 && !merged) return;
  merge.changes.copies.push({ unit, files });
  const entries = [...files.keys()].filter(entryIdOf).length;
  const change = isNew ? "new" : "updated";
  merge.report.pulled.push({ kind: "session", id: unit.id, change, title: header.title, entries });
}

/** Undefined if the stored header is missing or damaged. */
async function readHeader(merge: Merge, unit: RecordUnit, oid?: string): Promise<SessionHeader | undefined> {
  return oid ? readableHeader(headerFile(unit), await merge.local.objects.text(oid)) : undefined;
}

/** Returns the header that the session will have, and puts it in `files` if that is a change. */
async function mergeHeaderFile(
  merge: Merge,
  unit: RecordUnit,
  ours: UnitFiles,
  theirs: UnitFiles,
  files: Files,
): Promise<SessionHeader | undefined> {
  const path = headerFile(unit);
  const [own, file, base] = [ours.get(path), theirs.get(path), await merge.base(path)];
  const mine = await readHeader(merge, unit, own?.oid);
  if (!file && !mine) merge.fetched.refuse(path, "it is missing");
  if (!file || (mine && (file.oid === own?.oid || file.oid === base))) return mine;
  const shared = await merge.fetched.accept(path, file, (bytes) => checkedHeader(path, utf8Text(bytes)));
  if (!shared) {
    merge.standIns[path] = base ?? null;
    return mine;
  }
  const before = await readHeader(merge, unit, base);
  const merged = mine && own?.oid !== base ? mergeHeader(before, mine, shared) : shared;
  const displaced = [mine, shared].find(
    (side) => side && ![merged.title, before?.title].includes(side.title),
  );
  if (displaced) {
    const titles = `it is now "${merged.title}", and "${displaced.title}" stays in its history`;
    merge.report.warnings.push(`${nameOf(unit)} was renamed on both sides; ${titles}`);
  }
  if (isDeepStrictEqual(merged, shared)) files.set(path, file);
  else if (!isDeepStrictEqual(merged, mine)) files.set(path, formatHeader(merged));
  return merged;
}

async function newEntries(merge: Merge, unit: RecordUnit, ours: UnitFiles, theirs: UnitFiles) {
  const accepted: [string, TreeEntry][] = [];
  for (const [path, file] of theirs) {
    const own = ours.get(path);
    if (path === headerFile(unit) || own?.oid === file.oid) continue;
    const entry = await merge.fetched.accept(path, file, (bytes) => {
      if (own) throw new Error("it differs from the entry here, and entries never change");
      return checkedEntry(path, utf8Text(bytes));
    });
    if (entry) accepted.push([path, file]);
  }
  return accepted;
}

async function forkOff(
  merge: Merge,
  unit: RecordUnit,
  header: SessionHeader,
  ours: UnitFiles,
  unsent: string[],
) {
  const leaving = new Set(unsent);
  const copies: Files = new Map();
  let turn = 0;
  for (const [path, file] of ours) {
    if (!entryIdOf(path) || leaving.has(path)) continue;
    const entry = readableEntry(path, await merge.local.objects.text(file.oid));
    if (entry?.kind === "turn") turn++;
    if (entry) dropUsage(entry);
    copies.set(path, entry ? formatEntry(entry) : file);
  }
  const fork = moveEntries(merge, unit, ours, copies, unsent, {
    ...header,
    title: alreadyRedacted(`${header.title} (fork)`),
    origin: { kind: "fork", session: unit.id, turn },
  });
  if (merge.shared.has(unit.id)) merge.shared.add(fork);
  merge.report.forks.push({ session: unit.id, fork, reason: "continued" });
}

/** Starts a session with copies of some entries and others that move there, in one commit. Returns its id. */
function moveEntries(
  merge: Merge,
  from: RecordUnit,
  ours: UnitFiles,
  copies: Files,
  moved: readonly string[],
  header: SessionHeader,
): string {
  const to: RecordUnit = { collection: "sessions", id: derivedSessionId(moved) };
  const files: Files = new Map([[headerFile(to), formatHeader({ ...header, id: to.id })]]);
  const inFork = (path: string) => path.replace(folderOf(from), folderOf(to));
  for (const [path, file] of copies) files.set(inFork(path), file);
  for (const path of moved) files.set(inFork(path), ours.get(path) ?? null).set(path, null);
  merge.changes.made.push({ message: messageFor(to, `Move entries of ${nameOf(from)} to ${to.id}`), files });
  return to.id;
}

export async function readTombstone(view: RecordView, unit: RecordUnit): Promise<Tombstone | undefined> {
  const text = await view.readText(tombstonePath(unit));
  return text === undefined ? undefined : parseTombstone(tombstonePath(unit), text);
}

/** Applies the tombstone that either side has for a unit. False if there is none. */
export async function mergeDeletion(merge: Merge, unit: RecordUnit): Promise<boolean> {
  const { local, fetched } = merge;
  const path = tombstonePath(unit);
  const [ours, file] = await Promise.all([readTombstone(local, unit), fetched.view.find(path)]);
  const theirs = file && (await fetched.accept(path, file, (bytes) => parseTombstone(path, utf8Text(bytes))));
  if (!ours && !theirs) return false;
  const isHere = await local.find(folderOf(unit));
  if (isHere && !ours && !merge.shared.has(unit.id) && !(await merge.base(headerFile(unit)))) {
    merge.deferred.add(unit.id);
    merge.report.warnings.push(
      `the remote has ${nameOf(unit)} as deleted; it stays here, where it was never shared`,
    );
    return true;
  }
  if (isHere && !ours && !(await merge.claim(unit))) return true;

  const joined = joinTombstones(ours, theirs);
  const isNews = ours ? joined.purged !== ours.purged : isHere;
  // The fetch itself brings back what the remote has not purged yet.
  const isOnRemote = !theirs?.purged || (await fetched.view.find(folderOf(unit)));
  if (joined.purged && (isNews || isOnRemote)) merge.toPurge.push(unit);
  const text = formatTombstone(joined);
  if (ours && text === formatTombstone(ours)) return true;
  const files: Files = new Map([[path, file && theirs && text === formatTombstone(theirs) ? file : text]]);
  if (isHere && !ours) {
    await keepUnseenEntries(merge, unit, joined);
    files.set(folderOf(unit), null);
  }
  merge.changes.copies.push({ unit, files });
  if (isNews)
    merge.report.pulled.push({
      kind: kindOf(unit),
      id: unit.id,
      change: joined.purged ? "purged" : "deleted",
    });
  return true;
}

/** A deletion covers only what its author had seen. The rest becomes a session that is not shared. */
async function keepUnseenEntries(merge: Merge, unit: RecordUnit, { entries }: Tombstone): Promise<void> {
  const ours = await merge.local.files(folderOf(unit));
  const seen = new Set([...entries, undefined]);
  const unseen = [...ours.keys()].filter((path) => !seen.has(entryIdOf(path)));
  const header = unseen.length > 0 && (await readHeader(merge, unit, ours.get(headerFile(unit))?.oid));
  if (!header) return;
  const { id, created, worktree, folder, start, agent } = header;
  const fork = moveEntries(merge, unit, ours, new Map(), unseen, {
    id,
    title: safe`Added to a deleted session`,
    tags: [],
    status: "active",
    created,
    worktree,
    folder,
    start,
    agent,
    origin: { kind: "fork", session: id },
  });
  merge.report.forks.push({ session: id, fork, reason: "deleted" });
}
