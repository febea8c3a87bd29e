import { existsSync, readFileSync, statSync } from "node:fs";
import { usageError } from "../../model/user-error.js";

const LARGEST_BYTES = 1_000_000;

/** The text of a file that configures an agent, skill, command, hook or server. */
export function readExtensionFile({ path, source }: { path: string; source: string }): string {
  const refusal = (problem: string, hint: string) => usageError("invalid-file", `${source} ${problem}`, hint);
  // A link in a repository may lead to a device or pipe, where reading would never end.
  if (!existsSync(path) || !statSync(path).isFile())
    throw refusal("is not a file", "check where it links to");
  if (statSync(path).size > LARGEST_BYTES) throw refusal("is over 1 MB", "shorten it");
  const text = new TextDecoder().decode(readFileSync(path));
  if (text.includes("\0")) throw refusal("is not UTF-8 text", "save it as UTF-8");
  return text;
}
