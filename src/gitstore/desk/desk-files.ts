import {
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  openSync,
  readFileSync,
  readSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { usageError } from "../../model/base/errors.js";
import { assertNoSymlink, DESK, deskFolder, isDefinitionPath } from "../config/desk-folder.js";
import type { Repository } from "../git/repository.js";
import { DEFINITION_FOLDERS, SETTINGS_FILE } from "../record/record-view.js";
import {
  decodeText,
  entriesIfPresent,
  ifPresent,
  readTextIfPresent,
  writeAtomically,
} from "../system/files.js";

const DEFINITION_BYTES = 20_000_000;

/** The definitions on the desk: their names on disk by their paths in the record, whose accents are composed. */
export function listDesk(repo: Repository): Map<string, string> {
  const desk = deskFolder(repo);
  const walk = (folder: string): string[] =>
    entriesIfPresent(join(desk, folder)).flatMap((entry) => {
      const path = `${folder}/${entry.name}`;
      if (!isDefinitionPath(path)) return [];
      return entry.isDirectory() ? walk(path) : [path];
    });
  const names = [SETTINGS_FILE, ...DEFINITION_FOLDERS.flatMap(walk)];
  return new Map(names.map((name) => [name.normalize(), name]));
}

/** A desk file's bytes, or undefined if it is missing. */
export function readDeskFile(repo: Repository, path: string, limit = DEFINITION_BYTES): Buffer | undefined {
  assertNoSymlink(repo, path);
  const file = join(deskFolder(repo), path);
  const stats = ifPresent(() => lstatSync(file));
  if (!stats) return undefined;
  if (!stats.isFile())
    throw usageError("invalid-file", `${DESK}/${path} is not a plain file`, "move it away");
  if (stats.size > limit) {
    const message = `${DESK}/${path} is ${stats.size} bytes, and the limit is ${limit}`;
    throw usageError("file-too-large", message, "keep large files in the repository itself");
  }
  return ifPresent(() => readFileSync(file));
}

/** The text with no byte order mark and plain line ends, however the editor saved it. */
export function deskText(path: string, bytes: Buffer): string {
  return decodeText(`${DESK}/${path}`, bytes).replace(/\r\n?/g, "\n");
}

/** Replaces a file unless someone saved it since `expected` was read. */
export function replaceDeskFile(
  repo: Repository,
  path: string,
  expected: Buffer | undefined,
  content: string | Uint8Array,
): boolean {
  const now = readDeskFile(repo, path, Number.POSITIVE_INFINITY);
  if (now && !expected?.equals(now)) return false;
  writeAtomically(join(deskFolder(repo), path), content);
  return true;
}

// It lies in the desk so that the two are deleted together.
const basesFile = (repo: Repository) => join(deskFolder(repo), ".bases");

/** The blob that each desk file came from. */
export function readBases(repo: Repository): Map<string, string> {
  const lines = (readTextIfPresent(basesFile(repo)) ?? "").matchAll(/^([0-9a-f]{40}) (.+)$/gm);
  return new Map(Array.from(lines, ([, oid = "", path = ""]) => [path, oid]));
}

export function writeBases(repo: Repository, bases: ReadonlyMap<string, string>): void {
  writeAtomically(basesFile(repo), Array.from(bases, ([path, oid]) => `${oid} ${path}\n`).join(""));
}

const LATE_WRITE_MS = 1000;

/**
 * Replaces a file that an editor also writes, unless it no longer holds `expected`. An editor that had
 * already opened it writes to the replaced file, which has no name any more; `onLateWrite` gets that content.
 */
export function replaceSharedFile(
  path: string,
  expected: Buffer,
  content: Buffer,
  onLateWrite: (content: Buffer) => void,
): boolean {
  const old = ifPresent(() => openSync(path, "r"));
  if (old === undefined) return false;
  const temporary = join(dirname(path), `.${basename(path)}.tmp`);
  let replaced = false;
  try {
    rmSync(temporary, { force: true });
    writeFileSync(temporary, content, { mode: fstatSync(old).mode, flag: "wx" });
    // No links means that an editor renamed its own file into place.
    if (!contentOf(old).equals(expected) || fstatSync(old).nlink === 0) return false;
    renameSync(temporary, path);
    replaced = true;
  } finally {
    if (!replaced) {
      closeSync(old);
      rmSync(temporary, { force: true });
    }
  }
  setTimeout(() => {
    const late = contentOf(old);
    closeSync(old);
    if (late.length > 0 && !late.equals(expected)) onLateWrite(late);
  }, LATE_WRITE_MS).unref();
  return true;
}

function contentOf(descriptor: number): Buffer {
  const buffer = Buffer.allocUnsafe(fstatSync(descriptor).size);
  return buffer.subarray(0, readSync(descriptor, buffer, 0, buffer.length, 0));
}

/** Where a vim swap file says that its buffer is modified, and how. */
const VIM_DIRTY = { offset: 1007, value: 0x55 };

/** Whether vim or emacs has left word beside this file that someone is typing in it. */
export function hasUnsavedEdits(folder: string, name: string): boolean {
  try {
    if (lstatSync(join(folder, `.#${name}`), { throwIfNoEntry: false })) return true;
    const swap = openSync(join(folder, `.${name}.swp`), constants.O_RDONLY | constants.O_NONBLOCK);
    const flag = Buffer.alloc(1);
    try {
      readSync(swap, flag, 0, 1, VIM_DIRTY.offset);
    } finally {
      closeSync(swap);
    }
    return flag[0] === VIM_DIRTY.value;
  } catch {
    return false;
  }
}
