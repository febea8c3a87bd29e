import { rmdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { createWhole, listIfPresent, readTextIfPresent } from "../../../gitstore/system/files.js";
import { holderOf, type Release, tryLock } from "../../../gitstore/system/lock.js";
import { newId } from "../../../model/base/ids.js";
import { type Placeholder, statOf } from "./layers.js";

// Only what exists can be mounted, so a file that changes nothing takes the name of a guarded one that is missing.
// Removing it would undo the mounts of every sandbox, so that falls to the last process that has one.

const held = new Map<string, { release: Release | undefined; files: Map<string, Placeholder> }>();

/** Makes those that are missing. `holders` is the folder in which a clone's processes say that they need them. */
export function holdPlaceholders(holders: string, placeholders: readonly Placeholder[]): void {
  if (placeholders.length === 0) return;
  const hold = held.get(holders) ?? { release: tryLock(join(holders, newId())), files: new Map() };
  held.set(holders, hold);
  for (const placeholder of placeholders) {
    const { path, text, inOwnFolder } = placeholder;
    hold.files.set(path, placeholder);
    try {
      if (!statOf(inOwnFolder ? dirname(path) : path)) createWhole(path, text);
    } catch {
      // The agent could not make it either.
    }
  }
}

export const holdsPlaceholders = () => held.size > 0;

/** Call it once nothing runs in this process's sandboxes. What a killed process left goes with the next one's. */
export function releasePlaceholders(): void {
  for (const [holders, { release, files }] of held) {
    try {
      release?.();
      const others = listIfPresent(holders).map((name) => join(holders, name));
      if (others.some(holderOf)) continue;
      for (const path of others) rmSync(path, { force: true });
      for (const placeholder of files.values()) removeIfUnused(placeholder);
    } catch {
      // They do no harm where they are.
    }
  }
  held.clear();
}

function removeIfUnused({ path, text, inOwnFolder }: Placeholder): void {
  if (readTextIfPresent(path) !== text || (inOwnFolder && listIfPresent(dirname(path)).length > 1)) return;
  rmSync(path);
  if (inOwnFolder) rmdirSync(dirname(path));
}
