import { existsSync, readFileSync, statSync } from "node:fs";
import { basename, resolve, sep } from "node:path";

const INTERPRETER = /^((ba|z|da)?sh|source|\.|env|node|bun|deno|tsx|python[\d.]*|uv|ruby|perl|php)$/;
const LARGEST_BYTES = 10_000_000;

/** The text of the project's own script that a command starts, so that a change to it asks for trust again. */
export function scriptOf(root: string, words: readonly string[]): string | undefined {
  const candidates = INTERPRETER.test(basename(words[0] ?? "")) ? words.slice(1) : words.slice(0, 1);
  const script = candidates
    .map((word) => resolve(root, word))
    .find((path) => path.startsWith(root + sep) && existsSync(path) && statSync(path).isFile());
  return script && statSync(script).size < LARGEST_BYTES ? readFileSync(script, "latin1") : undefined;
}
