import { existsSync, readFileSync, statSync } from "node:fs";
import { basename, isAbsolute, join, relative, resolve } from "node:path";
import { quote } from "shell-quote";
import { readShell } from "../../model/extensions/shell-commands.js";
import { pathWithin } from "../system/files.js";

/** A file of the project's that a command starts. Trust covers its text, so this copy is the one to run. */
export interface ProjectScript {
  /** As the command names it, and the folder that this starts from. */
  word: string;
  cwd: string;
  path: string;
  text: string;
}

const INTERPRETER =
  /^((ba|z|da)?sh|source|\.|env|exec|node|bun|deno|npx|tsx|python[\d.]*|uv|run|ruby|perl|php)$/;
const LARGEST_SCRIPT_BYTES = 10_000_000;

/** The script is looked for in each of `folders`, the last first. */
export function scriptOf(
  root: string,
  words: readonly string[],
  folders: readonly string[],
): ProjectScript | undefined {
  const word = words.find((word) => !INTERPRETER.test(basename(word)) && !/^(-|\w+=)/.test(word));
  // A bare first word is looked up on the PATH.
  if (!word || (word === words[0] && !word.includes("/"))) return undefined;
  const cwd = folders.findLast((folder) => existsSync(resolve(folder, word)));
  if (cwd === undefined) return undefined;
  const path = resolve(cwd, word);
  const stats = pathWithin(root, path) ? statSync(path) : undefined;
  return stats?.isFile() && stats.size < LARGEST_SCRIPT_BYTES
    ? { word, cwd, path, text: readFileSync(path, "latin1") }
    : undefined;
}

const TOP_LEVEL = String.raw`\$\(git rev-parse --show-toplevel\)`;
const PROJECT_FOLDER = new RegExp(
  String.raw`^(\$CLAUDE_PROJECT_DIR\b|\$\{CLAUDE_PROJECT_DIR[^}]*\}|${TOP_LEVEL})`,
);

/** The project's scripts that a line of shell may start, each once. */
export function scriptsOfLine(root: string, line: string): ProjectScript[] {
  // A `cd` may have been made in a subshell, or on a condition, so the earlier folders stay in question.
  const folders = [root];
  const scripts = new Map<string, ProjectScript>();
  for (const command of readShell(line).commands) {
    const words = command.words.map((word) => word.replace(PROJECT_FOLDER, () => root));
    if (words[0] === "cd") folders.push(resolve(folders.at(-1) ?? root, words[1] ?? ""));
    const script = scriptOf(root, words, folders);
    if (script) scripts.set(`${script.word}\0${script.path}`, script);
  }
  return [...scripts.values()];
}

const BELOW_TOP_LEVEL = new RegExp(`${TOP_LEVEL}(?="?/([^\\s"';|&)]+))`, "g");
/** The quoted code of a `sh -c`, or else one word. */
const CODE_OR_WORD = /(-\w*c +(["']))((?:\\.|(?!\2).)*)\2|[^\s|&;()`=]+/gs;

/** The line with its scripts named from the project's folder, so that no worktree's copy runs in their place. */
export function pinScripts(root: string, line: string, scripts: readonly ProjectScript[]): string {
  const pin = (code: string, top: string): string =>
    code.replace(CODE_OR_WORD, (written, opening?: string, mark?: string, inner = "") => {
      if (opening) return opening + pin(inner, mark === '"' ? top.replace(/["$\\]/g, "\\$&") : top) + mark;
      const script = scripts.find(({ word }) => !isAbsolute(word) && word === written.replace(/["']/g, ""));
      if (!script) return written;
      return `${top}/${script.cwd === root ? "" : `${quote([relative(root, script.cwd)])}/`}${written}`;
    });
  return pin(line, '"$CLAUDE_PROJECT_DIR"').replace(BELOW_TOP_LEVEL, (written, name: string) =>
    scripts.some(({ path }) => path === join(root, name)) ? "$CLAUDE_PROJECT_DIR" : written,
  );
}
