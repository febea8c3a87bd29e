import { existsSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, relative } from "node:path";
import { usageError } from "../../model/base/errors.js";
import { pathWithin } from "../system/files.js";

/** A path as a person would type it from `folder`, which does not give away where that or their home is. */
export function shortPath(folder: string, path: string): string {
  if (path.startsWith(`${folder}/`)) return relative(folder, path);
  const home = homedir();
  const fromHome = path.startsWith(`${home}/`) ? path.slice(home.length + 1) : pathWithin(home, path);
  return fromHome === undefined ? relative(folder, path) : join("~", fromHome);
}

const LARGEST_BYTES = 1_000_000;

/** The text of a file that configures an agent, skill, command, hook or server. */
export function readExtensionFile(
  { path, source }: { path: string; source: string },
  largest = LARGEST_BYTES,
): string {
  const refusal = (problem: string, hint: string) => usageError("invalid-file", `${source} ${problem}`, hint);
  // A link in a repository may lead to a device or pipe, where reading would never end.
  if (!existsSync(path) || !statSync(path).isFile())
    throw refusal("is not a file", "check where it links to");
  if (statSync(path).size > largest) throw refusal("is over 1 MB", "shorten it");
  const text = new TextDecoder().decode(readFileSync(path));
  if (text.includes("\0")) throw refusal("is not UTF-8 text", "save it as UTF-8");
  return text;
}
