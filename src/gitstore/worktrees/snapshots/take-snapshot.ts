import { createHash } from "node:crypto";
import {
  accessSync,
  constants,
  copyFileSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
} from "node:fs";
import { basename, join } from "node:path";
import { codeOf } from "../../../model/base/errors.js";
import { git, nulSeparated } from "../../git/git.js";
import type { Repository } from "../../git/repository.js";
import { readChecked, writeChecked } from "../../record/cache.js";
import { ifPresent, readTextIfPresent, writeAtomically } from "../../system/files.js";
import { assertFewNewFiles, crowdedOut, FILE_LIMITS, sizeOf, untrackedSizes } from "../file-limits.js";
import { registrationOf } from "../registry.js";
import { pathsOf, readStatus, stageFiles } from "../status.js";
import type { Worktree } from "../worktree.js";
import {
  editTree,
  indexInfo,
  PLACEHOLDER,
  PRIVATE_INDEX,
  snapshotFolder,
  touchObject,
  withScratch,
} from "./snapshot-store.js";

export interface Snapshot {
  tree: string;
  /** The commit that was checked out. */
  head?: string;
  /** Tells the kept index that holds this tree from any that has replaced it. */
  index?: string;
  /** Of the files that were looked at, those that may differ from `head`. */
  uncommitted?: string[];
  /** Untracked files that it leaves out for their number. */
  omitted?: Set<string>;
}

/** A promise that nothing but these files, relative to the worktree, was changed since that snapshot. */
export interface Shortcut {
  since: Snapshot;
  files: readonly string[];
}

export interface SnapshotOptions {
  shortcut?: Shortcut;
  /** Gets the snapshot's `uncommitted` as soon as they are known, before the files are stored. */
  onListed?(uncommitted: string[]): void;
  /** Past the limit on untracked files, leave out their fullest folders, all but these files. The default is to refuse. */
  whenCrowded?(): Promise<string[]>;
}

/** With the untracked cache, git reads only the folders that changed since the last snapshot. */
const SETTINGS = [...PRIVATE_INDEX, "-c", "core.untrackedCache=true", "-c", "status.showUntrackedFiles=all"];

/** The tree of the work in a worktree, as a commit of it would be: less the files that were copied in. */
export async function takeSnapshot(repo: Repository, worktree: Worktree): Promise<string> {
  return withoutCopied(repo, worktree, await snapshotOf(repo, worktree));
}

export async function withoutCopied(
  repo: Repository,
  worktree: Worktree,
  snapshot: Snapshot,
): Promise<string> {
  const uncommitted = new Set(snapshot.uncommitted);
  const copied = registrationOf(repo, worktree.id)?.copied?.filter((path) => uncommitted.has(path)) ?? [];
  if (copied.length === 0) return snapshot.tree;
  const tracked = new Set(nulSeparated(await git(worktree.path, ["ls-files", "-z"])));
  const hidden = copied.filter((path) => !tracked.has(path));
  return editTree(
    repo,
    snapshot.tree,
    hidden.map((path) => [path, undefined]),
  );
}

/** The worktree's files in git's view: converted, and less ignored ones. The user's index is only read. */
export function snapshotOf(
  repo: Repository,
  worktree: Worktree,
  { shortcut, onListed, whenCrowded }: SnapshotOptions = {},
): Promise<Snapshot> {
  return withScratch(repo, async (scratchEnv) => {
    const { path: root } = worktree;
    const index = scratchEnv.GIT_INDEX_FILE;
    const env = { ...scratchEnv, GIT_OPTIONAL_LOCKS: "1" };
    const options = { env, settings: SETTINGS };
    const [kept, real] = [keptIndexOf(repo, worktree.id), join(worktree.gitDir, "index")];
    const [noted, notedTree] = readChecked(`${kept}.tree`)?.split("\n") ?? [];
    const source = copyLatestIndex(kept, real, index);
    const keptIdentity = source === kept ? identityOf(kept) : undefined;
    // Looking at every file is most of a snapshot's cost.
    const unbroken = keptIdentity !== undefined && keptIdentity === shortcut?.since.index;
    let status = await readStatus(
      root,
      unbroken ? { env: scratchEnv, settings: SETTINGS, only: shortcut.files } : options,
    );
    // The kept index goes on tracking untracked files that have since become ignored.
    const rulesChanged = status.files.some(
      ({ path, unstaged }) => unstaged && basename(path) === ".gitignore",
    );
    if (source === kept && rulesChanged && copyNewest([real], index))
      status = await readStatus(root, options);

    const listed = status.files.filter(({ unstaged, kind }) => unstaged && kind !== "nested");
    if (!whenCrowded) assertFewNewFiles(root, listed);
    const omitted = crowdedOut(untrackedSizes(root, listed));
    if (omitted.size > 0) for (const path of (await whenCrowded?.()) ?? []) omitted.delete(path);
    const changed = listed.filter(({ path }) => !omitted.has(path));
    const found = { head: status.head, uncommitted: pathsOf(status.files), omitted };
    onListed?.(found.uncommitted);
    const unkept = new Set(changed.filter(({ path, deleted }) => !deleted && !canKeep(root, path)));
    await stageFiles(
      root,
      changed.filter((file) => !unkept.has(file)),
      options,
    );
    const writeTree = () => git(root, [...SETTINGS, "write-tree", "--missing-ok"], { env });
    if (unkept.size === 0) {
      const isSame =
        changed.length === 0 && !rulesChanged && keptIdentity !== undefined && keptIdentity === noted;
      const tree = (isSame && notedTree) || (await writeTree());
      const identity = identityOf(index);
      touchObject(repo, tree);
      writeChecked(`${kept}.tree`, `${identity}\n${tree}`);
      ifPresent(() => renameSync(index, kept));
      return { ...found, tree, index: identity };
    }
    // Placeholders stay out of the kept index, or git would read each large file to compare it with one.
    if (copyNewest([index], `${index}.kept`)) renameSync(`${index}.kept`, kept);
    await git(root, ["hash-object", "-w", "--stdin"], { env, input: PLACEHOLDER.text });
    const input = indexInfo([...unkept].map(({ path }) => [path, PLACEHOLDER.version]));
    await git(root, [...SETTINGS, "update-index", "-z", "--index-info"], { env, input });
    return { ...found, tree: await writeTree() };
  });
}

function canKeep(root: string, path: string): boolean {
  try {
    accessSync(join(root, path), constants.R_OK);
  } catch (error) {
    if (codeOf(error) === "EACCES") return false;
  }
  return sizeOf(root, path) <= FILE_LIMITS.bytes;
}

/** The private index that a worktree's last snapshot left for the next. */
export const keptIndexOf = (repo: Repository, worktreeId: string) =>
  join(snapshotFolder(repo), `${worktreeId}.index`);

export function forgetKeptIndex(repo: Repository, worktreeId: string): void {
  for (const ending of ["", ".tree", ".follows", ".stamps"])
    rmSync(keptIndexOf(repo, worktreeId) + ending, { force: true });
}

/** After skein has committed what a snapshot saw, the kept index is as good as the real one, and faster. */
export function preferKeptIndex(repo: Repository, worktree: Worktree): void {
  writeAtomically(
    `${keptIndexOf(repo, worktree.id)}.follows`,
    `${identityOf(join(worktree.gitDir, "index"))}`,
  );
}

function identityOf(path: string): string | undefined {
  const stats = ifPresent(() => statSync(path, { bigint: true }));
  return stats && `${stats.ino} ${stats.birthtimeNs} ${stats.mtimeNs}`;
}

/** Starting from a recent index saves hashing every file. Git needs its time to spot same-second edits. */
function copyNewest(sources: readonly string[], target: string): string | undefined {
  const [newest] = sources
    .flatMap((path) => ifPresent(() => ({ path, time: statSync(path).mtime })) ?? [])
    .sort((a, b) => b.time.getTime() - a.time.getTime());
  if (!newest) return undefined;
  copyFileSync(newest.path, target);
  utimesSync(target, newest.time, newest.time);
  return newest.path;
}

/** Returns the one that it chose, if either exists. */
function copyLatestIndex(kept: string, real: string, target: string): string | undefined {
  const follows = readTextIfPresent(`${kept}.follows`) === `${identityOf(real)}`;
  const source = (follows && copyNewest([kept], target)) || copyNewest([kept, real], target);
  if (source !== kept || isWholeIndex(target)) return source;
  rmSync(target);
  return copyNewest([real], target);
}

/** Git ends an index with a hash of it, but reads one without checking. */
function isWholeIndex(path: string): boolean {
  const bytes = readFileSync(path);
  return createHash("sha1").update(bytes.subarray(0, -20)).digest().equals(bytes.subarray(-20));
}
