import { COLLECTIONS } from "../../model/ids.js";
import { TOMBSTONES, type Unit, unitOf } from "../../model/sync/unit.js";
import { FOLDER, type TreeEntry } from "../record/record-objects.js";
import type { RecordView } from "../record/record-view.js";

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
