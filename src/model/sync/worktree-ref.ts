import type { WorktreeRef } from "../session/entry.js";
import { isValidName } from "../worktree-name.js";
import { isSafePath } from "./unit.js";

/** Throws for a fetched worktree whose names could become a path, an option or one of the user's own branches. */
export function checkWorktreeRef({ name, branch, base }: WorktreeRef): void {
  if (!isSafePath(name) || name.includes("/")) throw new Error("its worktree's name is not a folder's name");
  if (branch !== undefined && !isValidName(/^skein\/(?!state$)(.*)$/.exec(branch)?.[1] ?? ""))
    throw new Error("its worktree is not on a skein branch");
  if (base !== undefined && /^-|[\p{Cc} :?*[\\]/u.test(base))
    throw new Error("its base is not a branch's name");
}
