import { lstatSync } from "node:fs";
import { join } from "node:path";
import { groupBy } from "../../model/base/collections.js";
import { UserError } from "../../model/base/errors.js";
import { ifPresent } from "../system/files.js";
import type { FileStatus } from "./status.js";

/** Bounds on what skein snapshots and commits unasked. */
export const FILE_LIMITS = { bytes: 20_000_000, newFiles: 20_000, newBytes: 500_000_000 } as const;

export function sizeOf(root: string, path: string): number {
  return ifPresent(() => lstatSync(join(root, path)).size) ?? 0;
}

export const untrackedSizes = (root: string, files: readonly FileStatus[]) =>
  files.filter(({ kind }) => kind === "untracked").map(({ path }) => ({ path, size: sizeOf(root, path) }));

/** The files of the fullest top-level folders, as many folders as must go for the rest to be within the limits. */
export function crowdedOut(files: readonly { path: string; size: number }[]): Set<string> {
  const folders = [...groupBy(files, ({ path }) => path.slice(0, path.indexOf("/") + 1)).values()].map(
    (inside) => {
      const bytes = inside.reduce((sum, { size }) => sum + (size > FILE_LIMITS.bytes ? 0 : size), 0);
      return {
        inside,
        bytes,
        share: Math.max(inside.length / FILE_LIMITS.newFiles, bytes / FILE_LIMITS.newBytes),
      };
    },
  );
  const crowded = new Set<string>();
  const total = { files: 0, bytes: 0 };
  for (const { inside, bytes } of folders.sort((a, b) => a.share - b.share)) {
    total.files += inside.length;
    total.bytes += bytes;
    if (total.files > FILE_LIMITS.newFiles || total.bytes > FILE_LIMITS.newBytes)
      for (const { path } of inside) crowded.add(path);
  }
  return crowded;
}

/** Refuses what is surely build output or data that nobody has ignored yet. */
export function assertFewNewFiles(root: string, files: readonly FileStatus[]): void {
  const added = untrackedSizes(root, files);
  if (crowdedOut(added).size === 0) return;
  // The list is sorted, so its middle lies in any folder that holds most of it.
  const example = added[added.length >> 1]?.path;
  throw new UserError(
    "too-many-new-files",
    `the untracked files, such as ${example}, pass the limit of ${FILE_LIMITS.newFiles} files or ${FILE_LIMITS.newBytes / 1e6} MB; add them to .gitignore`,
    "or commit them with git",
  );
}
