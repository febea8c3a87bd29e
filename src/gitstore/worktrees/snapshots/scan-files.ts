import { existsSync, readdirSync, type Stats } from "node:fs";
import { join } from "node:path";
import { isEnvFile } from "../../config/secrets.js";
import { git, nulJoined, nulSeparated } from "../../git/git.js";
import type { Repository } from "../../git/repository.js";
import { readChecked, writeChecked } from "../../record/cache.js";
import { crowdedOut, FILE_LIMITS } from "../file-limits.js";
import { readStatus, withoutPrograms } from "../status.js";
import type { Worktree } from "../worktree.js";
import { keepFile, modeOf, oidOf, statFile, statOwnFile, unkept, whyUnkept } from "./exact-files.js";
import { touchObject } from "./snapshot-store.js";
import { keptIndexOf } from "./take-snapshot.js";

export interface SeenFile extends Pick<ListedFile, "stamp" | "changedAt" | "committed"> {
  /** An exact version. */
  version: string;
}

/** A worktree's files at one moment, in exact versions. */
export interface Scan extends FileListing<SeenFile> {
  time: number;
}

/** Up to here, reading files is quicker than asking git about them. */
const FEW = { files: 300, bytes: 4_000_000 };

/** Within one tick of the file system's clock, which may be two seconds, a later write can leave the same stamp. */
const isSettled = ({ changedAt }: SeenFile, time: number) =>
  time - changedAt > (changedAt % 1000 === 0 ? 2000 : 50);

/**
 * The files that are `named`, or that an `earlier` scan saw, are covered whatever git thinks of them.
 * A file is read again only once its stamp has changed.
 */
export async function scanFiles(
  repo: Repository,
  worktree: Worktree,
  named: ReadonlySet<string>,
  earlier?: Scan,
): Promise<Scan> {
  const { path: root } = worktree;
  const time = Date.now();
  const { files: listed, ...listing } = await listFiles(root);
  const crowded = crowdedOut([...listed.values()].filter(({ tracked }) => !tracked));
  for (const path of named) crowded.delete(path);
  for (const path of [...named, ...(earlier?.files.keys() ?? [])]) {
    const stats = listed.has(path) ? undefined : statOwnFile(root, path);
    if (stats) listed.set(path, listedFile(path, stats));
  }

  const notes = `${keptIndexOf(repo, worktree.id)}.stamps`;
  const known = earlier ? seenIn(earlier) : notedIn(repo, notes);
  const files = new Map<string, SeenFile>();
  const unread: ListedFile[] = [];
  let room: number = FILE_LIMITS.newBytes;
  const see = ({ path, size, stamp, changedAt, committed }: ListedFile, version: string | undefined) => {
    if (!version) return;
    if (version !== committed && !whyUnkept(version) && !committed?.endsWith(oidOf(version))) room -= size;
    files.set(path, { version, stamp, changedAt, committed });
  };
  for (const file of listed.values()) {
    const version = known(file);
    if (version) see(file, version);
    else if (crowded.has(file.path) && !isEnvFile(file.path)) see(file, unkept("crowded"));
    else unread.push(file);
  }
  const plain = await sameAsBlobs(root, unread);
  // The small ones first, so that it is data, not source, that finds no room.
  for (const file of unread.sort((a, b) => a.size - b.size)) {
    const borrowed = file.committed && oidOf(file.committed);
    if (plain.has(file.path)) see(file, `${file.mode} ${borrowed}`);
    else if (room < 0 && file.size > 1_000_000) see(file, unkept("crowded"));
    else see(file, keepFile(repo, join(root, file.path), file, borrowed));
  }

  const worthNoting = (file: SeenFile | undefined) =>
    file && !whyUnkept(file.version) && isSettled(file, time);
  // Writing the notes costs more than reading a few small files again.
  if (!earlier && !areFew(unread.filter(({ path }) => worthNoting(files.get(path)))))
    writeChecked(
      notes,
      nulJoined(
        [...files].flatMap(([path, file]) =>
          worthNoting(file) ? `${oidOf(file.version)} ${file.stamp} ${path}` : [],
        ),
      ),
    );
  return { ...listing, time, files };
}

const areFew = (files: readonly ListedFile[]) =>
  files.length <= FEW.files && files.reduce((sum, { size }) => sum + size, 0) <= FEW.bytes;

function seenIn({ files, time }: Scan): (file: ListedFile) => string | undefined {
  return ({ path, stamp }) => {
    const seen = files.get(path);
    return seen?.stamp === stamp && isSettled(seen, time) && !whyUnkept(seen.version)
      ? seen.version
      : undefined;
  };
}

/** A note counts only while its bytes are to be had. */
function notedIn(repo: Repository, notes: string): (file: ListedFile) => string | undefined {
  const oids = new Map<string, string>();
  for (const line of nulSeparated(readChecked(notes) ?? "")) oids.set(line.slice(41), line.slice(0, 40));
  return ({ path, mode, stamp, committed }) => {
    const oid = oids.get(`${stamp} ${path}`);
    return oid && (committed?.endsWith(oid) || touchObject(repo, oid)) ? `${mode} ${oid}` : undefined;
  };
}

/** Committed files that hold their blob's bytes: no filter applies, and any other conversion changes the size. */
async function sameAsBlobs(root: string, files: readonly ListedFile[]): Promise<Set<string>> {
  const clean = files.filter(({ committed }) => committed);
  if (areFew(clean)) return new Set();
  const [sizes, filters] = await Promise.all([
    git(root, ["cat-file", "--batch-check=%(objectsize)", "--buffer"], {
      input: clean.map(({ committed = "" }) => `${oidOf(committed)}\n`).join(""),
    }).then((output) => output.split("\n")),
    git(root, ["check-attr", "-z", "--stdin", "filter"], {
      input: nulJoined(clean.map(({ path }) => path)),
      env: { GIT_FLUSH: "0" },
    }).then((output) => output.split("\0")),
  ]);
  return new Set(
    clean
      .filter(({ size }, at) => sizes[at] === `${size}` && filters[at * 3 + 2] === "unspecified")
      .map(({ path }) => path),
  );
}

export interface ListedFile {
  path: string;
  mode: string;
  size: number;
  /** Differs once the file has been written. */
  stamp: string;
  changedAt: number;
  tracked?: boolean;
  /** Its version in git's index, if git finds it the same there, on disk and in HEAD. */
  committed?: string;
}

/** A worktree's files, whether git shows them or not. */
export interface FileListing<File = ListedFile> {
  files: Map<string, File>;
  /** The folders that were not looked into, each with its final slash. */
  ignoredFolders: Set<string>;
  /** The commit of the worktree, under "", and of each repository inside it. */
  heads: Map<string, string | undefined>;
}

/** An ignored folder up to this size may be a person's notes or settings. A larger one is taken for tools' output. */
const SMALL_FOLDER = { entries: 200, bytes: 5_000_000 };

/** Ignored things that programs keep rewriting by themselves, so that a rewind would always find them changed. */
const REMADE = /(^|\/)(node_modules|\.idea|[^/]*cache_*)\/$|\.(DS_Store|log|pyc|sw[op])$/i;

const ON_DESK = /(^|\/)\.skein\//;

export function listedFile(path: string, stats: Stats): ListedFile {
  const { ino, size, mtimeMs, ctimeMs } = stats;
  return {
    path,
    mode: modeOf(stats),
    size,
    stamp: `${ino} ${size} ${mtimeMs} ${ctimeMs}`,
    changedAt: ctimeMs,
    tracked: false,
    committed: undefined,
  };
}

async function listFiles(root: string): Promise<FileListing> {
  const listing: FileListing = { files: new Map(), ignoredFolders: new Set(), heads: new Map() };
  await listRepository(root, "", listing);
  return listing;
}

/** `prefix` is "" for the worktree itself, and ends in a slash for a repository inside it. */
async function listRepository(root: string, prefix: string, listing: FileListing): Promise<void> {
  const { files, ignoredFolders, heads } = listing;
  const inner = new Set<string>();
  const add = (name: string) => {
    const path = prefix + name;
    const stats = ON_DESK.test(path) ? undefined : statFile(`${root}/${path}`);
    const file = stats && listedFile(path, stats);
    if (file) files.set(path, file);
    return file;
  };
  const addTracked = (index: string) => {
    for (const line of nulSeparated(index)) {
      const name = line.slice(line.indexOf("\t") + 1);
      if (line.startsWith("160000", 2)) inner.add(name);
      const file = add(name);
      if (!file) continue;
      file.tracked = true;
      // Any other tag than H is a file that git has been told not to look at, or a conflict.
      if (!prefix && line.startsWith("H")) file.committed = line.slice(2, 49);
    }
  };
  const folder = join(root, prefix);
  const env = prefix ? await withoutPrograms(folder) : undefined;
  const [status] = await Promise.all([
    readStatus(folder, { ignored: true, env }),
    git(folder, ["ls-files", "-z", "--stage", "-v"], { env }).then(addTracked),
  ]);
  heads.set(prefix, status.head);
  for (const { path, kind, deleted } of status.files) {
    const file = files.get(prefix + path);
    if (kind === "nested") inner.add(path);
    else if (kind === "untracked") add(path);
    // It was found only by way of a symlink that has replaced its folder.
    else if (file?.tracked && deleted) files.delete(file.path);
    else if (file) file.committed = undefined;
  }
  for (const name of status.ignored.filter((name) => !ON_DESK.test(name))) {
    const inside = name.endsWith("/") ? smallFolder(folder, name) : [name];
    if (inside) inside.filter((path) => !REMADE.test(path)).forEach(add);
    else ignoredFolders.add(prefix + name);
  }
  for (const name of inner) {
    const place = `${prefix}${name}/`;
    // One that is not checked out, or that git cannot read, is as closed as an ignored folder.
    const close = () => ignoredFolders.add(place);
    if (existsSync(join(root, place, ".git"))) await listRepository(root, place, listing).catch(close);
    else if (existsSync(join(root, place))) close();
  }
}

/** The files in a folder, or undefined as soon as it proves not to be small, readable and a person's own. */
function smallFolder(root: string, top: string): string[] | undefined {
  const folders = [top];
  const paths: string[] = [];
  let bytes = 0;
  try {
    for (const folder of folders) {
      const entries = REMADE.test(folder)
        ? undefined
        : readdirSync(join(root, folder), { withFileTypes: true });
      if (!entries || paths.length + folders.length + entries.length > SMALL_FOLDER.entries) return undefined;
      for (const entry of entries) {
        const path = folder + entry.name;
        if (entry.name === ".git") return undefined;
        if (entry.isDirectory()) folders.push(`${path}/`);
        else paths.push(path);
      }
    }
  } catch {
    return undefined;
  }
  for (const path of paths) bytes += statFile(join(root, path))?.size ?? 0;
  return bytes <= SMALL_FOLDER.bytes ? paths : undefined;
}
