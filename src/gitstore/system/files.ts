import { isUtf8 } from "node:buffer";
import {
  closeSync,
  type Dirent,
  linkSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, relative, resolve } from "node:path";
import { codeOf, usageError } from "../../model/base/errors.js";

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

export function entriesIfPresent(folder: string): Dirent[] {
  return ifPresent(() => readdirSync(folder, { withFileTypes: true })) ?? [];
}

/** Readers see the old content or the new, never a part. */
export function writeAtomically(
  path: string,
  content: string | Uint8Array,
  mode?: number,
  { flush = false } = {},
): void {
  mkdirSync(dirname(path), { recursive: true });
  const temporary = `${path}.${process.pid}.tmp`;
  try {
    writeFileSync(temporary, content, { mode, flush });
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

/** A file that `createWhole` has left empty for longer than this will never be filled. */
export const UNFILLED_MS = 2000;

/**
 * False if the name is taken. Readers see all of the content or no file, except that on a file system without
 * hard links it is empty for a moment.
 */
export function createWhole(path: string, content: string, { flush = false } = {}): boolean {
  // Not an id, which would load node:crypto on every start.
  const temporary = `${path}.${process.pid}-${Math.random().toString(36).slice(2)}.tmp`;
  try {
    writeFileSync(temporary, content, { flush });
    try {
      linkSync(temporary, path);
    } catch (error) {
      if (codeOf(error) === "EEXIST") return false;
      closeSync(openSync(path, "wx"));
      renameSync(temporary, path);
    }
    return true;
  } catch (error) {
    if (codeOf(error) === "EEXIST") return false;
    if (codeOf(error) !== "ENOENT") throw error;
    mkdirSync(dirname(path), { recursive: true });
    return createWhole(path, content, { flush });
  } finally {
    ifPresent(() => unlinkSync(temporary));
  }
}

/** A value that is made once for good, on which racing processes agree. Version 0.1 kept it as a symlink at `stem`. */
export function settledValue(stem: string, make: () => string): string {
  const known = readTextIfPresent(`${stem}.txt`) || ifPresent(() => readlinkSync(stem));
  return known || settleValue(stem, make());
}

/** Returns the value that stands, which is this one unless another came first. */
export function settleValue(stem: string, value: string): string {
  const path = `${stem}.txt`;
  while (!createWhole(path, value, { flush: true })) {
    const known = readTextIfPresent(path);
    if (known) return known;
    if (Math.abs(Date.now() - statSync(path).mtimeMs) > UNFILLED_MS) writeAtomically(path, value);
  }
  return value;
}

// One folder has many spellings: /tmp is /private/tmp on a Mac, whose disk also ignores case and Unicode form.

/** The one spelling of an absolute path, which need not exist. Only the native call corrects case and form. */
export function realPath(path: string): string {
  const real = ifPresent(() => realpathSync.native(path));
  if (real) return real;
  // Writing to a link whose target is missing creates the target.
  const folder = realPath(dirname(path));
  const target = ifPresent(() => readlinkSync(path));
  return target === undefined ? join(folder, basename(path)) : realPath(resolve(folder, target));
}

/** For a path that is only to be compared: one that cannot be looked into stands for itself. */
export function comparablePath(path: string): string {
  try {
    return realPath(path);
  } catch {
    return path;
  }
}

/**
 * The way from `folder` to `path`, however each spells that folder, or undefined if it is not inside. Links within
 * the folder are not followed; pass a `realPath` where they must be.
 */
export function pathWithin(folder: string, path: string): string | undefined {
  const spelled = relative(folder, path);
  if (!/^\.\.(\/|$)/.test(spelled)) return spelled;
  const real = comparablePath(folder);
  for (let above = path; above !== dirname(above); above = dirname(above))
    if (comparablePath(above) === real) return relative(above, path);
  return undefined;
}

/** A relative path is ignored, as the specification says: it would put configuration and trust in the checkout. */
function xdg(variable: string, fallback: string): string {
  const chosen = process.env[variable];
  return join(chosen?.startsWith("/") ? chosen : join(homedir(), fallback), "skein");
}

export const configFolder = () => xdg("XDG_CONFIG_HOME", ".config");
/** As git spells it, since the paths of the worktrees in it are compared with git's. */
export const dataFolder = () => comparablePath(xdg("XDG_DATA_HOME", ".local/share"));
export const stateFolder = () => xdg("XDG_STATE_HOME", ".local/state");
/** Keys that were typed in, one file for each provider. */
export const keysFolder = () => join(configFolder(), "keys");
export const configFile = () => join(configFolder(), "config.yaml");

export const expandHome = (path: string) => path.replace(/^~(?=\/)/, homedir);
