import {
  appendFileSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  type Stats,
} from "node:fs";
import { dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { deflateSync } from "node:zlib";
import { codeOf } from "../../../model/base/errors.js";
import { isId } from "../../../model/base/ids.js";
import { parseJson } from "../../../model/base/json.js";
import { spawnGit } from "../../git/git.js";
import { blobHeader, blobId } from "../../git/object-graph.js";
import type { Repository } from "../../git/repository.js";
import { ifPresent, listIfPresent, readTextIfPresent, writeAtomically } from "../../system/files.js";
import type { FileContent } from "../file-edit.js";
import { FILE_LIMITS } from "../file-limits.js";
import {
  type FileDelta,
  looseObjectPath,
  snapshotEnvironment,
  snapshotFolder,
  touchObject,
  type Version,
} from "./snapshot-store.js";

/*
 * An exact version reads like git's, `100600 e69de29…`, but has all of a file's permissions and names
 * its bytes as they lie on disk. Where those were not kept it reads `unkept REASON`.
 */

export const UNKEPT = {
  large: `over ${FILE_LIMITS.bytes / 1e6} MB`,
  unreadable: "unreadable",
  crowded: "among more untracked files than a snapshot keeps",
  ignored: "a command changed a large ignored folder",
  outside: "outside the worktree",
  repository: "a repository that was made, removed or moved to another commit",
  tangled: "git changed the same lines during the turn",
  gone: "no longer in the snapshots",
} as const;

export type Unkept = keyof typeof UNKEPT;

export const unkept = (reason: Unkept) => `unkept ${reason}`;

export const whyUnkept = (version: Version) =>
  version?.startsWith("unkept ") ? (version.slice("unkept ".length) as Unkept) : undefined;

export const oidOf = (version: string) => version.slice(-40);

export const modeOf = (stats: Stats) => (stats.isSymbolicLink() ? "120000" : stats.mode.toString(8));

/** The id of these bytes. They are stored, unless they are the blob that the repository has as `borrowed`. */
function storeBytes(repo: Repository, bytes: Buffer, borrowed?: string): string {
  const oid = blobId(bytes);
  if (oid !== borrowed && !touchObject(repo, oid))
    writeAtomically(
      looseObjectPath(repo, oid),
      deflateSync(Buffer.concat([blobHeader(bytes), bytes]), { level: 1 }),
      0o400,
    );
  return oid;
}

/** Undefined unless a file or a symlink is there. */
export function statFile(path: string): Stats | undefined {
  try {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    return stats?.isFile() || stats?.isSymbolicLink() ? stats : undefined;
  } catch (error) {
    if (/^(ENOTDIR|EACCES|ELOOP)$/.test(codeOf(error) ?? "")) return undefined;
    throw error;
  }
}

/** Like `statFile`, but not through a symlinked folder, nor under a name in another case. */
export function statOwnFile(root: string, path: string): Stats | undefined {
  const stats = statFile(join(root, path));
  const named = stats?.isSymbolicLink() ? dirname(path) : path;
  const real = stats && ifPresent(() => realpathSync.native(join(root, named)));
  return real?.normalize() === join(realpathSync.native(root), named).normalize() ? stats : undefined;
}

/** Stores a file as it is now. */
export function keepFile(
  repo: Repository,
  path: string,
  { mode, size }: { mode: string; size: number },
  borrowed?: string,
): Version {
  if (size > FILE_LIMITS.bytes) return unkept("large");
  let bytes: Buffer | undefined;
  try {
    bytes = ifPresent(() => (mode === "120000" ? readlinkSync(path, "buffer") : readFileSync(path)));
  } catch {
    return unkept("unreadable");
  }
  return bytes && `${mode} ${storeBytes(repo, bytes, borrowed)}`;
}

export function exactVersion(repo: Repository, root: string, path: string): Version {
  const stats = statOwnFile(root, path);
  return stats && keepFile(repo, join(root, path), { mode: modeOf(stats), size: stats.size });
}

/** Undefined if git fails, as when it lacks the object or a filter refuses. */
export async function catFile(
  repo: Repository,
  root: string,
  args: readonly string[],
  input?: string,
): Promise<Buffer | undefined> {
  const child = spawnGit(root, ["cat-file", ...args], { env: snapshotEnvironment(repo) });
  child.stdin.end(input);
  child.stderr.resume();
  const ended = new Promise((resolve, reject) => child.on("close", resolve).on("error", reject));
  const [bytes, status] = await Promise.all([buffer(child.stdout), ended]);
  return status === 0 ? bytes : undefined;
}

/** What these exact versions hold. One whose bytes are gone is left out. */
export async function readContents(
  repo: Repository,
  versions: readonly string[],
): Promise<Map<string, FileContent>> {
  const input = versions.map((version) => `${oidOf(version)}\n`).join("");
  const output = input && (await catFile(repo, repo.root, ["--batch=%(objectsize)", "--buffer"], input));
  const contents = new Map<string, FileContent>();
  if (!output) return contents;
  let at = 0;
  for (const version of versions) {
    const start = output.indexOf("\n", at) + 1;
    const size = Number(output.toString("latin1", at, start));
    at = Number.isNaN(size) ? start : start + size + 1;
    if (Number.isNaN(size)) continue;
    const bytes = output.subarray(start, start + size);
    const mode = Number.parseInt(version.slice(2, 6), 8);
    contents.set(
      version,
      version.startsWith("120000") ? { kind: "link", bytes } : { kind: "file", bytes, mode },
    );
  }
  return contents;
}

/** The exact version that checking out one of git's would give. */
export async function asCheckedOut(
  repo: Repository,
  root: string,
  path: string,
  version: Version,
): Promise<Version> {
  if (!version?.startsWith("100")) return version;
  const bytes = await catFile(repo, root, ["--filters", `--path=${path}`, oidOf(version)]);
  return bytes ? `${version.slice(0, 6)} ${storeBytes(repo, bytes)}` : unkept("gone");
}

/** What one entry did to files, in order and in exact versions. It stays in this clone, since it covers ignored files. */
export interface ExactChanges {
  /** The snapshot that the entry began on. Its recorded `before` also holds what others did meanwhile. */
  start: string;
  changes: FileDelta[];
}

const ENDINGS = /\.(exact|found)$/;

const fileOf = (repo: Repository, entry: string, ending: "exact" | "found") =>
  join(snapshotFolder(repo), `${entry}.${ending}`);

/** Undefined for a line or file that a crash cut short. */
const parsed = <T>(text: string) => parseJson(text) as T | undefined;

export function saveExactChanges(repo: Repository, entry: string, exact: ExactChanges): void {
  writeAtomically(fileOf(repo, entry, "exact"), JSON.stringify(exact), 0o600);
}

/** Undefined for an entry that has only git's view of its changes. */
export function readExactChanges(repo: Repository, entry: string): ExactChanges | undefined {
  return isId(entry) ? parsed(readTextIfPresent(fileOf(repo, entry, "exact")) ?? "") : undefined;
}

/** Notes how a running entry found files, where git's view does not tell, in case its process dies. */
export function noteFound(
  repo: Repository,
  entry: string,
  files: readonly (readonly [string, Version])[],
): void {
  mkdirSync(snapshotFolder(repo), { recursive: true, mode: 0o700 });
  appendFileSync(fileOf(repo, entry, "found"), `${JSON.stringify(files)}\n`, { mode: 0o600 });
}

/** The first note of each file. */
export function readFound(repo: Repository, entry: string): Map<string, Version> {
  const lines = (readTextIfPresent(fileOf(repo, entry, "found")) ?? "").split("\n");
  const notes = lines.flatMap((line) => parsed<[string, string | null][]>(line) ?? []);
  return new Map(notes.reverse().map(([path, version]) => [path, version ?? undefined]));
}

export function forgetFound(repo: Repository, entry: string): void {
  rmSync(fileOf(repo, entry, "found"), { force: true });
}

/** Every such file in the store, for a purge. */
export function listExactFiles(repo: Repository): { entry: string; path: string; text: string }[] {
  return listIfPresent(snapshotFolder(repo))
    .filter((name) => ENDINGS.test(name))
    .map((name) => {
      const path = join(snapshotFolder(repo), name);
      return { entry: name.replace(ENDINGS, ""), path, text: readTextIfPresent(path) ?? "" };
    });
}
