import { spawn } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { inflateSync } from "node:zlib";
import { codeOf } from "../../model/base/errors.js";
import { environmentWithoutGitLocation, git, gitFailure, NO_HOOKS, tryGit } from "../git/git.js";
import type { Repository } from "../git/repository.js";
import { ifPresent, listIfPresent } from "../system/files.js";
import { keptObjectsFolder } from "./kept-objects.js";

const SETTINGS = [...NO_HOOKS, "-c", "core.fsync=reference", "-c", "core.logAllRefUpdates=false"];
const UPDATE_REF = ["--git-dir=.", ...SETTINGS, "update-ref", "--no-deref", "--stdin"];
/** Git holds a ref's lock for milliseconds; one this old was left by a killed process. */
const STALE_LOCK_MS = 2000;
const NO_COMMIT = "0".repeat(40);

/** Returns false, changing nothing, unless the ref is still at `from`. Call it under the record's lock. */
export async function moveRef(
  repo: Repository,
  ref: string,
  from: string | undefined,
  to: string,
): Promise<boolean> {
  const deadline = Date.now() + 5 * STALE_LOCK_MS;
  for (;;) {
    const input = `update ${ref} ${to} ${from ?? NO_COMMIT}\n`;
    const result = await tryGit(repo.commonDir, UPDATE_REF, { input, env: { LC_ALL: "C" } });
    if (result.status === 0) return true;
    if (/but expected|reference already exists/.test(result.stderr)) return false;
    if (!/File exists|data is locked/.test(result.stderr) || Date.now() > deadline)
      throw gitFailure(UPDATE_REF, result);
    const lock = join(repo.commonDir, `${ref}.lock`);
    const lockedAt = statSync(lock, { throwIfNoEntry: false })?.mtimeMs;
    if (lockedAt !== undefined && Math.abs(Date.now() - lockedAt) > STALE_LOCK_MS)
      rmSync(lock, { force: true });
  }
}

/**
 * As `moveRef`, for a commit that no ref reaches yet, and that a prune may therefore take. It keeps a spare copy,
 * less what `alsoSafe` holds. While `git gc` runs, it does as `git fetch` does and puts the objects in a kept pack.
 */
export async function moveRefToNew(
  repo: Repository,
  ref: string,
  from: string | undefined,
  to: string,
  alsoSafe?: string,
): Promise<boolean> {
  const copy = await makeCopy(repo, { ref: basename(ref), commit: to, from }, alsoSafe);
  const protect = async () => (isCollectingGarbage(repo) ? installCopy(repo, copy) : undefined);
  let release: (() => void) | undefined;
  let moved = false;
  try {
    release = await protect();
    moved = await moveRef(repo, ref, from, to);
    // The move stands even if this fails: the copy is there to mend from.
    if (moved) release ??= await protect().catch(() => undefined);
    return moved;
  } finally {
    release?.();
    if (!moved) dropCopy(copy);
  }
}

/** Git's own estimate of 6,700 loose objects: more than this many in one of the 256 folders. */
const LOOSE_IN_SAMPLE = 27;
const QUIET_MS = 60_000;

/** Starts `git gc --auto` in the background, but only when it is likely to have work. */
export function collectGarbageIfDue(repo: Repository): void {
  if (listIfPresent(join(repo.commonDir, "objects/17")).length <= LOOSE_IN_SAMPLE) return;
  const stamp = join(repo.localDir, "gc-started");
  if (Date.now() - (statSync(stamp, { throwIfNoEntry: false })?.mtimeMs ?? 0) < QUIET_MS) return;
  writeFileSync(stamp, "");
  const options = { env: environmentWithoutGitLocation(), detached: true, stdio: "ignore" } as const;
  // Housekeeping that fails costs only disk space.
  spawn("git", ["-C", repo.root, "gc", "--auto", "--quiet"], options)
    .on("error", () => {})
    .unref();
}

// `git prune` deletes whatever was unreachable when it began, even if a ref has moved there since. So the
// objects of the last few moves are also kept as packs in skein's own folder, where git does not look.

/** The objects that one move of a ref added. */
export interface SpareCopy {
  /** The path of its pack and index, less the extension. */
  stem: string;
  made: number;
  /** The last part of the ref's name. */
  ref: string;
  commit: string;
  from: string | undefined;
}

const COPIES_KEPT = 12;
/** Longer than a prune takes, or a disk to write out its cache. */
const KEPT_MS = 600_000;
/** A larger move was written as a pack, which is lost whole or not at all. */
const MOST_CHECKED = 128;
const LARGEST_INFLATED = 256_000;
/** In a pack's index, the count of objects ends here and their ids begin. */
const INDEX_IDS = 8 + 256 * 4;

const folderOf = (repo: Repository) => join(repo.localDir, "spare");
export const loosePath = (repo: Repository, oid: string) =>
  `${repo.commonDir}/objects/${oid.slice(0, 2)}/${oid.slice(2)}`;

export const isCollectingGarbage = (repo: Repository) => existsSync(join(repo.commonDir, "gc.pid"));

export const hasKeptCopies = (repo: Repository) => existsSync(folderOf(repo));

/** Newest first. */
export function listCopies(repo: Repository): SpareCopy[] {
  return listIfPresent(folderOf(repo))
    .flatMap((name) => {
      const [, stem, made, ref = "", commit = "", from] =
        /^((\d+)-(\w+)-(\w+)-(\w*)-\w+)\.idx$/.exec(name) ?? [];
      return stem
        ? { stem: join(folderOf(repo), stem), made: Number(made), ref, commit, from: from || undefined }
        : [];
    })
    .sort((a, b) => b.made - a.made);
}

/** Copies what `commit` has beyond `from` and `alsoSafe`. It fails if any of that is gone already. */
async function makeCopy(
  repo: Repository,
  { ref, commit, from }: Pick<SpareCopy, "ref" | "commit" | "from">,
  alsoSafe?: string,
): Promise<SpareCopy> {
  mkdirSync(folderOf(repo), { recursive: true });
  const made = Date.now();
  const base = join(folderOf(repo), `${made}-${ref}-${commit}-${from ?? ""}`);
  const settings = ["core.fsync=none", "pack.packSizeLimit=0", "pack.writeReverseIndex=false"];
  const args = ["--git-dir=.", ...settings.flatMap((setting) => ["-c", setting]), "pack-objects"];
  args.push("--quiet", "--revs", "--sparse", "--window=0", "--index-version=2", base);
  const input = `${commit}\n${[from, alsoSafe].map((oid) => (oid ? `^${oid}\n` : "")).join("")}`;
  return { stem: `${base}-${await git(repo.commonDir, args, { input })}`, made, ref, commit, from };
}

/** Adds the copy to the repository as a pack, which git will not collect until the returned function is called. */
export async function installCopy(repo: Repository, { stem }: SpareCopy): Promise<() => void> {
  const input = readFileSync(`${stem}.pack`);
  const printed = await git(repo.commonDir, ["--git-dir=.", "index-pack", "--stdin", "--keep=skein"], {
    input,
  });
  const mark = join(repo.commonDir, "objects/pack", `pack-${printed.slice(-40)}.keep`);
  return () => rmSync(mark, { force: true });
}

export function dropCopy({ stem }: SpareCopy): void {
  for (const part of ["idx", "pack"]) rmSync(`${stem}.${part}`, { force: true });
}

/** Where mending puts the objects that git cannot read. */
export const tornFolder = (repo: Repository) => join(repo.localDir, "torn");

export function dropAllCopies(repo: Repository): void {
  for (const folder of [folderOf(repo), tornFolder(repo), keptObjectsFolder(repo)])
    rmSync(folder, { recursive: true, force: true });
}

/** Of a list that was just found intact. */
export function dropOldCopies(copies: readonly SpareCopy[]): void {
  try {
    for (const [rank, copy] of copies.entries())
      if (rank >= COPIES_KEPT || Date.now() - copy.made > KEPT_MS) dropCopy(copy);
  } catch {
    // A read-only repository keeps them.
  }
}

/** Whether the repository still has these copies' objects. Only the first copy's are read, to keep this quick. */
export async function areIntact(repo: Repository, copies: readonly SpareCopy[]): Promise<boolean> {
  const elsewhere: string[] = [];
  for (const copy of copies) {
    for (const oid of objectsOf(copy)) {
      const path = loosePath(repo, oid);
      const size = statSync(path, { throwIfNoEntry: false })?.size;
      if (size === undefined) elsewhere.push(oid);
      else if (size === 0 || (copy === copies[0] && size < LARGEST_INFLATED && isTorn(path))) return false;
    }
  }
  if (elsewhere.length === 0) return true;
  const input = `${elsewhere.join("\n")}\n`;
  const env = { GIT_NO_LAZY_FETCH: "1" };
  return !/missing/.test(
    await git(repo.commonDir, ["--git-dir=.", "cat-file", "--batch-check"], { input, env }),
  );
}

function objectsOf({ stem, commit }: SpareCopy): string[] {
  const index = ifPresent(() => readFileSync(`${stem}.idx`));
  if (!index) return [];
  const count = index.length < INDEX_IDS ? 0 : Math.min(index.readUInt32BE(INDEX_IDS - 4), MOST_CHECKED);
  return [commit, ...(index.toString("hex", INDEX_IDS, INDEX_IDS + 20 * count).match(/.{40}/g) ?? [])];
}

/** Whether a loose object's file was cut short or overwritten. */
export function isTorn(path: string): boolean {
  try {
    inflateSync(readFileSync(path), { maxOutputLength: 64_000_000 });
    return false;
  } catch (error) {
    return codeOf(error)?.startsWith("Z_") === true;
  }
}
