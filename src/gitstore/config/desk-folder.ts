import { lstatSync } from "node:fs";
import { dirname, join } from "node:path";
import { usageError } from "../../model/base/errors.js";
import { git, nulSeparated } from "../git/git.js";
import { mainCheckout, type Repository } from "../git/repository.js";
import { DEFINITION_FOLDERS, SETTINGS_FILE } from "../record/record-view.js";
import { ifPresent, listIfPresent } from "../system/files.js";

export const DESK = ".skein";

/** The desk is in the clone's main worktree. A bare clone has none, so each of its worktrees gets a desk. */
export function deskFolder(repo: Repository): string {
  return join(mainCheckout(repo) ?? repo.root, DESK);
}

/** The desk's .gitignore. */
export const IGNORE_ALL = "*\n";

/** A folder that holds only a .gitignore is none: a sandbox makes that, to keep the name from an agent. */
export function hasDesk(repo: Repository): boolean {
  const desk = deskFolder(repo);
  return ifPresent(() => lstatSync(desk)) !== undefined && listIfPresent(desk).join() !== ".gitignore";
}

/** Names that fold alike are one file on a Mac. */
export const fold = (path: string) => path.normalize().toLowerCase();

/** Throws for a path on the desk that a checkout could have put there, which skein neither reads nor writes. */
export type DeskGuard = (path: string) => Promise<void>;

/** Asks git at most once, so make a new guard for each piece of work. */
export function deskGuard(repo: Repository): DeskGuard {
  const top = dirname(deskFolder(repo));
  let tracked: Promise<Set<string>> | undefined;
  return async (path) => {
    assertNoSymlink(repo, path);
    tracked ??= git(top, ["ls-files", "-z", "--", `:(icase)${DESK}`]).then(
      (listing) => new Set(nulSeparated(listing).map(fold)),
    );
    const names = await tracked;
    // A folder is listed when it is a submodule.
    const found = ancestry(path).find((name) => names.has(fold(name)));
    if (!found) return;
    throw usageError(
      "tracked-desk-file",
      `${found} is tracked by git, so skein leaves it alone`,
      "if you have read it and want it used, untrack it with `git rm --cached`",
    );
  };
}

export function assertNoSymlink(repo: Repository, path: string): void {
  const top = dirname(deskFolder(repo));
  const link = ancestry(path).find((name) => ifPresent(() => lstatSync(join(top, name)))?.isSymbolicLink());
  if (!link) return;
  throw usageError(
    "symlink-on-desk",
    `${link} is a symlink, so skein leaves it alone`,
    "replace it with a copy of what it points to",
  );
}

/** `.skein`, `.skein/a` and `.skein/a/b` for `a/b`. */
function ancestry(path: string): string[] {
  const parts = [DESK, ...path.split("/").filter(Boolean)];
  return parts.map((_, index) => parts.slice(0, index + 1).join("/"));
}

// Hidden files cover vim's swap files and emacs's locks; 4913 is vim's probe for a writable folder.
const SCRATCH_NAME =
  /^\.|~$|^#.*#$|^4913$|^sed\w{6}$|___jb_\w+___$|\.(sw[a-p]|bak|orig|rej|tmp|vsctmp|crswap|kate-swp|save(\.\d+)?)$|^(Thumbs\.db|desktop\.ini)$/;

/** A swap, backup or temporary file of an editor or file manager. */
export function isScratchName(name: string): boolean {
  return SCRATCH_NAME.test(name);
}

/** Whether a path in the record belongs on the desk. One that passes cannot lead out of it. */
export function isDefinitionPath(path: string): boolean {
  const [folder = "", ...names] = path.split("/");
  if (names.length === 0) return path === SETTINGS_FILE;
  return (
    DEFINITION_FOLDERS.includes(folder) &&
    names.every((name) => name !== "" && !isScratchName(name) && !/[\p{Cc}\\]/u.test(name))
  );
}
