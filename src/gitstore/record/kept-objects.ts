import { createHash } from "node:crypto";
import {
  constants,
  copyFileSync,
  existsSync,
  linkSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { inflateSync } from "node:zlib";
import { tryGit } from "../git/git.js";
import type { Repository } from "../git/repository.js";
import { entriesIfPresent, ifPresent, listIfPresent, writeAtomically } from "../system/files.js";
import { withLock } from "../system/lock.js";

// Whoever can commit can also delete or overwrite the loose objects that the record and the user's history are made
// of, so skein's own folder has a copy of each. A sandbox cannot write a pack, and git never changes that or a branch's
// file in place, so a hard link keeps those and takes no room.

export const keptObjectsFolder = (repo: Repository) => join(repo.localDir, "kept");

const WITNESSES = 3;

const isLoose = (name: string) => /^objects\/[\da-f]{2}\//.test(name);
const changedAt = (path: string) => ifPresent(() => lstatSync(path, { throwIfNoEntry: false }))?.ctimeMs;
/** No object has been looked at since this file was written. */
const checkedMark = (repo: Repository) => join(keptObjectsFolder(repo), "checked");

function objectFiles(gitFolder: string): string[] {
  return listIfPresent(join(gitFolder, "objects"))
    .filter((name) => /^([\da-f]{2}|pack)$/.test(name))
    .flatMap((folder) =>
      entriesIfPresent(join(gitFolder, "objects", folder))
        .flatMap((entry) => (entry.isFile() ? entry.name : []))
        .filter((name) => /^[\da-f]{38}$|^pack-\w+\.(pack|idx|promisor)$/.test(name))
        .map((name) => `objects/${folder}/${name}`),
    );
}

function branchFiles(gitFolder: string): string[] {
  const branches =
    ifPresent(() => readdirSync(join(gitFolder, "refs/heads"), { recursive: true, encoding: "utf8" })) ?? [];
  return [
    "HEAD",
    "index",
    "packed-refs",
    ...branches.filter((name) => !name.endsWith(".lock")).map((name) => `refs/heads/${name}`),
  ];
}

function copyAll(names: readonly string[], from: string, to: string): void {
  const folders = new Set<string>();
  for (const name of names) {
    try {
      if (!folders.has(dirname(name))) mkdirSync(join(to, dirname(name)), { recursive: true });
      folders.add(dirname(name));
      if (isLoose(name))
        copyFileSync(join(from, name), join(to, name), constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
      else linkSync(join(from, name), join(to, name));
    } catch {
      // It is there already, has just gone, is a folder or another user's, or the disk has no hard links.
    }
  }
}

/** Tells `git gc`, which takes only what nothing needs, from a deletion. */
async function isWhole({ commonDir }: Repository): Promise<boolean> {
  const walk = async (...args: string[]) =>
    (await tryGit(commonDir, ["--git-dir=.", "rev-list", "--quiet", "--exclude-promisor-objects", ...args]))
      .status === 0;
  const walks = [
    walk("--branches"),
    walk("--objects", "--glob=refs/skein/stat[e]"),
    walk("--objects", "--no-walk", "--branches"),
  ];
  return (await Promise.all(walks)).every(Boolean);
}

/** The bytes of a loose object's file, if they are those of the object that it is named for. */
function soundBytes(gitFolder: string, name: string): Buffer | undefined {
  try {
    const path = join(gitFolder, name);
    if (!lstatSync(path).isFile()) return undefined;
    const bytes = readFileSync(path);
    const oid = createHash("sha1").update(inflateSync(bytes)).digest("hex");
    return name.replaceAll("/", "").endsWith(oid) ? bytes : undefined;
  } catch {
    return undefined;
  }
}

/** A copy that is not its object may be of any file, to which an agent had linked. */
function restore(repo: Repository, name: string): boolean {
  const bytes = soundBytes(keptObjectsFolder(repo), name);
  if (!bytes) return false;
  const path = join(repo.commonDir, name);
  rmSync(path, { recursive: true, force: true });
  writeAtomically(path, bytes, 0o444);
  return true;
}

/** Looks at each of these kept objects whose file has changed since the last look. */
export function restoreOverwritten(
  repo: Repository,
  names = objectFiles(keptObjectsFolder(repo)),
): { restored: boolean; anyGone: boolean } {
  const result = { restored: false, anyGone: false };
  const since = changedAt(checkedMark(repo));
  if (since === undefined) return result;
  writeFileSync(checkedMark(repo), "\n");
  for (const name of names) {
    const path = `${repo.commonDir}/${name}`;
    const changed = changedAt(path);
    result.anyGone ||= changed === undefined;
    if (changed === undefined || changed < since || !isLoose(name) || soundBytes(repo.commonDir, name))
      continue;
    if (restore(repo, name)) result.restored = true;
  }
  return result;
}

/** Undoes damage to a repository's objects, and the deletion of all that can be deleted in its git folder. */
export class KeptObjects {
  readonly #repo: Repository;
  #names: string[] = [];
  /** A few of the kept files, whose change is the sign to look closer. */
  #witnesses: { path: string; changed: number | undefined }[] = [];

  constructor(repo: Repository) {
    this.#repo = repo;
  }

  /** Keeps what is there now. True if it first had to put something back. */
  keep(): Promise<boolean> {
    return withLock(join(this.#repo.localDir, "kept.lock"), () => this.#keepAlone());
  }

  async #keepAlone(): Promise<boolean> {
    const { commonDir } = this.#repo;
    const folder = keptObjectsFolder(this.#repo);
    const [present, kept] = [new Set(objectFiles(commonDir)), new Set(objectFiles(folder))];
    const gone = [...kept].filter((name) => !present.has(name));
    const headless = !existsSync(join(commonDir, "HEAD"));
    if (headless) copyAll(branchFiles(folder), folder, commonDir);
    const damaged = gone.length > 0 && (headless || !(await isWhole(this.#repo)));
    if (damaged) {
      copyAll(
        gone.filter((name) => !isLoose(name)),
        folder,
        commonDir,
      );
      for (const name of gone.filter(isLoose)) restore(this.#repo, name);
    } else for (const name of gone) rmSync(join(folder, name), { force: true });
    copyAll(
      [...present].filter((name) => !kept.has(name)),
      commonDir,
      folder,
    );
    for (const name of ["HEAD", "index", "packed-refs", "refs"])
      rmSync(join(folder, name), { recursive: true, force: true });
    copyAll(branchFiles(commonDir), commonDir, folder);

    if (!existsSync(checkedMark(this.#repo))) writeAtomically(checkedMark(this.#repo), "");
    this.#names = [...present, ...(damaged ? gone : [])];
    this.#chooseWitnesses();
    return damaged || headless;
  }

  /** Quick enough to call after every command, and so it notices only wide damage. True if it put something back. */
  async mend(): Promise<boolean> {
    const isCalm = this.#witnesses.every(({ path, changed }) => changedAt(path) === changed);
    return !(isCalm && existsSync(`${this.#repo.commonDir}/HEAD`)) && this.check();
  }

  /** Looks at all that is kept. True if it put something back. */
  async check(): Promise<boolean> {
    const { restored, anyGone } = restoreOverwritten(this.#repo, this.#names);
    const putBack = (anyGone || !existsSync(`${this.#repo.commonDir}/HEAD`)) && (await this.keep());
    this.#chooseWitnesses();
    return restored || putBack;
  }

  #chooseWitnesses(): void {
    const step = Math.ceil(this.#names.length / WITNESSES);
    this.#witnesses = this.#names
      .filter((_, index) => index % step === 0)
      .map((name) => join(this.#repo.commonDir, name))
      .map((path) => ({ path, changed: changedAt(path) }));
  }
}
