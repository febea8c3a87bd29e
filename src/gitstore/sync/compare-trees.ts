import { COLLECTIONS } from "../../model/ids.js";
import { TOMBSTONES, type Unit, unitOf } from "../../model/sync/unit.js";
import { UserError } from "../../model/user-error.js";
import { FOLDER, type TreeEntry } from "../record/record-objects.js";
import { SETTINGS_FILE } from "../record/record-store.js";
import type { RecordView } from "../record/record-view.js";

/** A few small trees that repeat each other can name more files than any disk holds. */
const MOST_FILES = 200_000;

/** Like `view.files`, for a tree that may be hostile. */
export async function filesUnder(view: RecordView, folder: string): Promise<Map<string, TreeEntry>> {
  const files = new Map<string, TreeEntry>();
  const top = await view.find(folder);
  const queue: [string, TreeEntry][] = top ? [[folder, top]] : [];
  for (const [path, entry] of queue) {
    if (entry.mode !== FOLDER) files.set(path, entry);
    else for (const inner of await view.objects.tree(entry.oid)) queue.push([`${path}/${inner.name}`, inner]);
    if (queue.length > MOST_FILES) {
      const message = `${folder} holds more than ${MOST_FILES} files`;
      throw new UserError("too-many-files", message, "have it removed from the remote's record");
    }
  }
  return files;
}

export async function definitionsOf(view: RecordView): Promise<Map<string, TreeEntry>> {
  const parts = await Promise.all(
    [SETTINGS_FILE, "agents", "workflows"].map((path) => filesUnder(view, path)),
  );
  return new Map(parts.flatMap((part) => [...part]));
}

/** The entries of a folder in `view` that `other` lacks or holds differently, by path. */
async function differing(
  view: RecordView,
  other: RecordView,
  folder: string,
): Promise<[string, TreeEntry][]> {
  const [entries, others] = await Promise.all([view.list(folder), other.list(folder)]);
  const known = new Set(others.map(({ name, oid }) => `${oid} ${name}`));
  return entries
    .filter(({ name, oid }) => !known.has(`${oid} ${name}`))
    .map((entry) => [`${folder}/${entry.name}`, entry]);
}

/** The units whose folder or tombstone in `view` is not the same in `other`. `strays` fit no unit. */
export async function unitsThatDiffer(
  view: RecordView,
  other: RecordView,
): Promise<{ units: Unit[]; strays: string[] }> {
  const units = new Map<string, Unit>();
  const strays: string[] = [];
  for (const top of COLLECTIONS.flatMap((collection) => [collection, `${TOMBSTONES}/${collection}`])) {
    const isTombstone = top.startsWith(TOMBSTONES);
    const shards = (await differing(view, other, top)).map(async ([shard, { mode }]) => {
      if (mode === FOLDER && /\/[k-z]{2}$/.test(shard)) return differing(view, other, shard);
      strays.push(shard);
      return [];
    });
    for (const [path, { name, mode }] of (await Promise.all(shards)).flat()) {
      const unit = unitOf(path);
      const fits = unit && (isTombstone ? name === `${unit.id}.yaml` : name === unit.id && mode === FOLDER);
      if (fits) units.set(`${unit.collection} ${unit.id}`, unit);
      else strays.push(path);
    }
  }
  return { units: [...units.values()], strays };
}
