import { existsSync, lstatSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { ifPresent } from "../files.js";
import type { Status } from "./status.js";
import type { Worktree } from "./worktree.js";

export const isMerging = (worktree: Worktree) => existsSync(join(worktree.gitDir, "MERGE_HEAD"));

/**
 * The files that still hold up a merge. Editing or deleting one settles it, so that an agent with only
 * file tools can; one that is to stay as git left it needs `git add`. Markers hold it up either way.
 */
export function unresolvedFiles(worktree: Worktree, { files }: Status): string[] {
  const began = ifPresent(() => statSync(join(worktree.gitDir, "MERGE_HEAD")).mtimeMs);
  const unresolved = files.filter(({ path, kind }) => {
    if (began === undefined) return kind === "unmerged";
    const file = join(worktree.path, path);
    const stats = ifPresent(() => lstatSync(file));
    if (!stats) return false;
    if (kind === "unmerged" && stats.mtimeMs <= began) return true;
    const touched = kind === "unmerged" || stats.mtimeMs > began || conflicted(worktree).includes(path);
    return touched && stats.isFile() && /^(<{7} HEAD|>{7} \S+)\r?$/m.test(readFileSync(file, "latin1"));
  });
  return unresolved.map(({ path }) => path);
}

/** Git lists them in the message that it prepares for the merge. */
function conflicted(worktree: Worktree): string[] {
  const message = ifPresent(() => readFileSync(join(worktree.gitDir, "MERGE_MSG"), "utf8")) ?? "";
  return Array.from(message.matchAll(/^.\t(.*)$/gm), ([, path = ""]) => path);
}
