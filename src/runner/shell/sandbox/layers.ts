import { lstatSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { fold } from "../../../gitstore/config/desk-folder.js";

export const ON_MAC = process.platform === "darwin";

/** `empty` is `hidden` for a folder that tools walk through, which they must be able to list. */
export type Access = "write" | "read" | "hidden" | "empty";

/** What an agent may do with a real path and all below it, down to the next layer. */
export interface Layer {
  path: string;
  access: Access;
  /** Completes "it is …" in a refusal. */
  what?: string;
  /** If it is missing, it is made as a folder first, since only what exists can be mounted. */
  make?: boolean;
  /** If it is missing, this takes its name for as long as the sandbox lives. */
  placeholder?: Placeholder;
  /** A lock file, which comes and goes. Only Seatbelt can open a name that way. */
  fleeting?: boolean;
  /** A file to show in its place. For a hidden file it is one that cannot be opened. */
  standIn?: string;
  /** Where a Linux sandbox has it and the layers within it. At its own path, the layer around it holds. */
  mountedAt?: string;
  /** Links that the stand-in needs, and that only the sandbox has. */
  links?: [path: string, target: string][];
}

export interface Placeholder {
  path: string;
  text: string;
  /** It is the folder that is guarded, and this file keeps git from seeing it. */
  inOwnFolder?: boolean;
}

/** All that a sandbox is made from. Whatever no layer covers can be read. */
export interface SandboxLayout {
  /** Each comes after those that it lies in, and overrules them. */
  layers: Layer[];
  /** The agent's temporary folder. On Linux it is its /tmp. */
  scratch: string;
  /** The only hosts in reach. Undefined leaves the network open. */
  hosts?: readonly string[];
  env: Record<string, string>;
  /** Where the processes that rely on its placeholders say so. */
  holders?: string;
}

export function isWithin(folder: string, path: string): boolean {
  return (
    path.startsWith(folder) &&
    (path.length === folder.length || path[folder.length] === "/" || folder === "/")
  );
}

/** Of two layers at one path, the later stands. */
export function stack(layers: readonly Layer[]): Layer[] {
  const byPath = new Map(layers.map((layer) => [layer.path, layer]));
  return [...byPath.values()].sort((a, b) => a.path.length - b.path.length);
}

/** On a Mac's disk, a file that is yet to be made as `.SKEIN` will answer to `.skein`. */
const onDisk = ON_MAC ? fold : (path: string) => path;

export function layerAt(layers: readonly Layer[], path: string): Layer | undefined {
  return layers.findLast((layer) => isWithin(onDisk(layer.path), onDisk(path)));
}

/** The layers that keep something from an agent in a place where it can otherwise write. */
export function guardsAmong(layers: readonly Layer[]): Layer[] {
  return layers.filter(
    ({ path, access }) => access !== "write" && layerAt(layers, dirname(path))?.access === "write",
  );
}

/** The folders on the way to a guard. Renaming one would carry the guard off, and free its name. */
export function pinnedFolders(layers: readonly Layer[]): string[] {
  const pinned = new Set<string>();
  for (const guard of guardsAmong(layers)) {
    const top = layerAt(layers, dirname(guard.path))?.path ?? "/";
    for (let folder = dirname(guard.path); folder !== top; folder = dirname(folder)) pinned.add(folder);
  }
  return [...pinned];
}

/** Undefined for what is missing or out of this user's reach. */
export function statOf(path: string) {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Tells a file from one that has replaced it, which may well get the same inode. */
export function identityOf(path: string): string | undefined {
  const stats = statOf(path);
  return stats && `${stats.ino} ${stats.birthtimeMs}`;
}

export function makeIfPossible(folder: string): string {
  try {
    mkdirSync(folder, { recursive: true });
  } catch {
    // It is a file, or lies where the agent could not make it either.
  }
  return folder;
}
