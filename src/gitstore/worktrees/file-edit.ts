import {
  chmodSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { ifPresent } from "../system/files.js";

/** What a path holds on disk, exactly. `mode` is the permission bits, and a link's `bytes` are its target. */
export type FileContent = { kind: "file"; bytes: Buffer; mode: number } | { kind: "link"; bytes: Buffer };

/** One file to change. Undefined stands for no file, though a folder may be there. */
export interface FileEdit {
  /** Relative to the top of the checkout. */
  path: string;
  expected: FileContent | undefined;
  wanted: FileContent | undefined;
}

/** A file that cannot be put back. `reason` follows its name, as in "big.bin (over 20 MB)". */
export interface Unrestored {
  path: string;
  reason: string;
}

/** The folders that lead to a path, innermost first. */
function foldersOf(path: string): string[] {
  const folder = dirname(path);
  return folder === "." ? [] : [folder, ...foldersOf(folder)];
}

const statOf = (root: string, path: string) => ifPresent(() => lstatSync(join(root, path)));

/** As for git, what lies beyond a symlink is not in the checkout. */
export function readContent(root: string, path: string): FileContent | undefined {
  const stats = statOf(root, path);
  if (!stats || foldersOf(path).some((folder) => statOf(root, folder)?.isSymbolicLink())) return undefined;
  const file = join(root, path);
  return ifPresent((): FileContent | undefined => {
    if (stats.isSymbolicLink()) return { kind: "link", bytes: readlinkSync(file, "buffer") };
    return stats.isFile()
      ? { kind: "file", bytes: readFileSync(file), mode: stats.mode & 0o7777 }
      : undefined;
  });
}

export function isSameContent(one: FileContent | undefined, other: FileContent | undefined): boolean {
  if (!one || !other) return one === other;
  const modeOf = (content: FileContent) => (content.kind === "file" ? content.mode : undefined);
  return modeOf(one) === modeOf(other) && one.bytes.equals(other.bytes);
}

/** The files that these edits would destroy: those that are not as expected, and others that stand in the way. */
export function obstaclesTo(root: string, edits: readonly FileEdit[]): string[] {
  const removed = new Set(
    edits.filter(({ expected, wanted }) => expected && !wanted).map(({ path }) => path),
  );
  // Where case is ignored, a file that is renamed only in case is already found under its new name.
  const leaving = new Set([...removed].map((path) => statOf(root, path)?.ino));
  const found = edits.flatMap(({ path, expected, wanted }) => {
    const present = readContent(root, path);
    if (!isSameContent(present, expected))
      return !expected && leaving.has(statOf(root, path)?.ino) ? [] : [path];
    if (present || !wanted) return [];
    const above = foldersOf(path).filter((folder) => statOf(root, folder)?.isDirectory() === false);
    return (above.length > 0 ? above : filesUnder(root, path)).filter((other) => !removed.has(other));
  });
  return [...new Set(found)];
}

function filesUnder(root: string, path: string): string[] {
  const stats = statOf(root, path);
  if (!stats?.isDirectory()) return stats ? [path] : [];
  return readdirSync(join(root, path)).flatMap((name) => filesUnder(root, `${path}/${name}`));
}

/**
 * Makes each edit whose file is as expected at that instant, and returns the paths of the others. A file is
 * replaced whole or not at all, by way of a neighbour named `draftName`.
 */
export function applyEdits(root: string, edits: readonly FileEdit[], draftName: string): string[] {
  const changes = edits.filter(({ expected, wanted }) => !isSameContent(expected, wanted));
  const filled = new Set(changes.flatMap(({ path, wanted }) => (wanted ? foldersOf(path) : [])));
  // Removals go first, so that a file can take the place of a folder.
  return [
    ...changes.filter(({ wanted }) => !wanted).filter((edit) => !removeFile(root, edit, filled)),
    ...changes.filter((edit) => edit.wanted && !replaceFile(root, edit, edit.wanted, draftName)),
  ].map(({ path }) => path);
}

/** A folder that this empties goes too, unless it is about to be `filled` or skein was started in it: a shell may be there. */
function removeFile(root: string, { path, expected }: FileEdit, filled: ReadonlySet<string>): boolean {
  if (!isSameContent(readContent(root, path), expected)) return false;
  rmSync(join(root, path));
  for (const folder of foldersOf(path)) {
    if (
      filled.has(folder) ||
      readdirSync(join(root, folder)).length > 0 ||
      isCurrentFolder(join(root, folder))
    )
      break;
    rmdirSync(join(root, folder));
  }
  return true;
}

function isCurrentFolder(folder: string): boolean {
  const [one, current] = [statSync(folder), statSync(".")];
  return one.ino === current.ino && one.dev === current.dev;
}

function replaceFile(root: string, edit: FileEdit, wanted: FileContent, draftName: string): boolean {
  if (obstaclesTo(root, [edit]).length > 0) return false;
  const file = join(root, edit.path);
  const draft = join(dirname(file), draftName);
  mkdirSync(dirname(file), { recursive: true });
  try {
    if (wanted.kind === "link") symlinkSync(wanted.bytes, draft);
    else {
      writeFileSync(draft, wanted.bytes, { mode: wanted.mode, flag: "wx" });
      chmodSync(draft, wanted.mode);
    }
    if (!isSameContent(readContent(root, edit.path), edit.expected)) return false;
    if (statOf(root, edit.path)?.isDirectory()) removeEmptyFolders(file);
    renameSync(draft, file);
    return true;
  } finally {
    rmSync(draft, { force: true });
  }
}

function removeEmptyFolders(folder: string): void {
  for (const name of readdirSync(folder)) removeEmptyFolders(join(folder, name));
  rmdirSync(folder);
}
