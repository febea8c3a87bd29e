import { isUtf8 } from "node:buffer";
import {
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { codeOf, usageError } from "../model/user-error.js";

/** Undefined instead of the error that a missing file gives. */
export function ifPresent<T>(access: () => T): T | undefined {
  try {
    return access();
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/** A file's text, without a byte order mark. */
export function readTextIfPresent(path: string): string | undefined {
  return ifPresent(() => new TextDecoder().decode(readFileSync(path)));
}

export function listIfPresent(folder: string): string[] {
  return ifPresent(() => readdirSync(folder)) ?? [];
}

/** Readers see the old content or the new, never a part. */
export function writeAtomically(path: string, content: string | Uint8Array, mode?: number): void {
  mkdirSync(dirname(path), { recursive: true });
  const temporary = `${path}.${process.pid}.tmp`;
  try {
    writeFileSync(temporary, content, { mode });
    renameSync(temporary, path);
  } catch (error) {
    rmSync(temporary, { force: true });
    throw error;
  }
}

/** The text of a file that a person wrote, without a byte order mark. A NUL is the usual sign of UTF-16. */
export function decodeText(file: string, bytes: Buffer): string {
  if (isUtf8(bytes) && !bytes.includes(0)) return new TextDecoder().decode(bytes);
  throw usageError("invalid-file", `${file} is not UTF-8 text`, "save it as UTF-8, with no NUL characters");
}

/** A value that is made once for good. A symlink gets its content in one step, so racing processes agree. */
export function settledValue(path: string, make: () => string): string {
  const known = ifPresent(() => readlinkSync(path));
  if (known) return known;
  mkdirSync(dirname(path), { recursive: true });
  try {
    symlinkSync(make(), path);
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
  return readlinkSync(path);
}
