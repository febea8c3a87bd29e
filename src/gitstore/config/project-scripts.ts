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
const QUOTED_CODE = String.raw`(-\w*c +(["']))((?:\\.|(?!\2).)*)\2`;
/** A character of a shell word. */
const IN_WORD = "[^\\s|&;()`=]";

const unquoted = (written: string) => written.replace(/["'\\]/g, "");

/** A pattern for the word, with any quotes and backslashes in it. */
const anySpelling = (word: string) =>
  ["", ...Array.from(word, (sign) => sign.replace(/[$()*+.?[\\\]^{|}]/, "\\$&")), ""].join(`["'\\\\]*`);

/** The line with its scripts named from the project's folder, so that no worktree's copy runs in their place. */
export function pinScripts(root: string, line: string, scripts: readonly ProjectScript[]): string {
  const loose = scripts.filter(({ word }) => !isAbsolute(word));
  const words = loose.map(({ word }) => `(?<!${IN_WORD})${anySpelling(word)}(?!${IN_WORD})`);
  const codeOrScript = new RegExp([QUOTED_CODE, ...words].join("|"), "gs");
  const pin = (code: string, top: string): string =>
    code.replace(codeOrScript, (written, opening?: string, mark?: string, inner = "") => {
      if (opening) return opening + pin(inner, mark === '"' ? top.replace(/["$\\]/g, "\\$&") : top) + mark;
      const cwd = loose.find(({ word }) => unquoted(word) === unquoted(written))?.cwd ?? root;
      return `${top}/${cwd === root ? "" : `${quote([relative(root, cwd)])}/`}${written}`;
    });
  return pin(line, '"$CLAUDE_PROJECT_DIR"').replace(BELOW_TOP_LEVEL, (written, name: string) =>
    scripts.some(({ path }) => path === join(root, name)) ? "$CLAUDE_PROJECT_DIR" : written,
  );
}
