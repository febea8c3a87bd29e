import { type Collection, isId, recordPath } from "../ids.js";

/** A session or a run: what is shared, merged and deleted as a whole. */
export interface Unit {
  collection: Collection;
  id: string;
}

export const COLLECTIONS = ["sessions", "runs"] as const;
export const TOMBSTONES = "deleted";

export const kindOf = ({ collection }: Unit) => (collection === "runs" ? "run" : "session");
export const nameOf = (unit: Unit) => `${kindOf(unit)} ${unit.id}`;
export const folderOf = ({ collection, id }: Unit) => recordPath(collection, id);
export const tombstonePath = (unit: Unit) => `${TOMBSTONES}/${folderOf(unit)}.yaml`;
export const trailerKey = ({ collection }: Unit) => (collection === "runs" ? "Skein-Run" : "Skein-Session");

/** The file without which a reader cannot open the unit. */
export const headerFile = (unit: Unit) =>
  `${folderOf(unit)}/${unit.collection === "runs" ? "run.yaml" : "session.md"}`;

/** The unit whose folder, file or tombstone this is. */
export function unitOf(path: string): Unit | undefined {
  const [, collection, shard, id = ""] =
    /^(?:deleted\/)?(sessions|runs)\/([^/]*)\/([^/.]*)(?:\/|\.yaml$|$)/.exec(path) ?? [];
  if (!isId(id) || shard !== id.slice(0, 2)) return undefined;
  return { collection: collection === "runs" ? "runs" : "sessions", id };
}

/** Whether a path stays inside the folder that it is written to, on any system, and git would check it out. */
export function isSafePath(path: string): boolean {
  const isSafe = (name: string) =>
    !/^(\.{0,2}|\.git[. ]*|git~1)$|[\p{Cc}\\\ufffd]/iu.test(name) && Buffer.byteLength(name) <= 255;
  return path.length <= 1000 && path.split("/").every(isSafe);
}

/** A unit, and the session or run that started it. */
export interface Kin extends Unit {
  parent: string | undefined;
}

/** These ids and all that descend from them. */
export function withDescendants(ids: Iterable<string>, everyone: readonly Kin[]): Set<string> {
  const children = new Map<string, string[]>();
  for (const { id, parent } of everyone) {
    if (parent && !children.get(parent)?.push(id)) children.set(parent, [id]);
  }
  const family = new Set(ids);
  for (const id of family) for (const child of children.get(id) ?? []) family.add(child);
  return family;
}
