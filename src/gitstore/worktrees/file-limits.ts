import { lstatSync } from "node:fs";
import { join } from "node:path";
import { UserError } from "../../model/user-error.js";
import { ifPresent } from "../files.js";
import type { FileStatus } from "./status.js";

/** Bounds on what skein snapshots and commits unasked. */
export const FILE_LIMITS = { bytes: 20_000_000, newFiles: 20_000, newBytes: 500_000_000 } as const;

export function sizeOf(root: string, path: string): number {
  return ifPresent(() => lstatSync(join(root, path)).size) ?? 0;
}

/** Refuses what is surely build output or data that nobody has ignored yet. */
export function assertFewNewFiles(root: string, files: readonly FileStatus[]): void {
  const added = files.filter(({ kind }) => kind === "untracked");
  const bytes = () =>
    added
      .map(({ path }) => sizeOf(root, path))
      .reduce((sum, size) => sum + (size > FILE_LIMITS.bytes ? 0 : size), 0);
  if (added.length <= FILE_LIMITS.newFiles && bytes() <= FILE_LIMITS.newBytes) return;
  // The list is sorted, so its middle lies in any folder that holds most of it.
  const example = added[added.length >> 1]?.path;
  throw new UserError(
    "too-many-new-files",
    `the untracked files, such as ${example}, pass the limit of ${FILE_LIMITS.newFiles} files or ${FILE_LIMITS.newBytes / 1e6} MB; add them to .gitignore`,
    "or commit them with git",
  );
}
