import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import { readTextIfPresent } from "../../gitstore/files.js";
import { isProjectTrusted } from "../../gitstore/trust/trust-store.js";
import { configFolder } from "../../gitstore/user-folders.js";
import { warnOnce } from "../../gitstore/warn-once.js";
import { capText } from "../../model/capped-text.js";
import { contextOf } from "../../model/session/context.js";
import { parseArguments } from "../../model/session/describe-call.js";
import type { ActiveTurn } from "../turn/active-turn.js";

const FILE_LIMIT = 64_000;
const NAMES = ["AGENTS.override.md", "AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"];

const isFile = (path: string) => existsSync(path) && statSync(path).isFile();

const section = (name: string, path: string) =>
  `# Instructions from ${name}\n\n${capText(readTextIfPresent(path)?.trim() ?? "", FILE_LIMIT)}`;

/** The user's own AGENTS.md, then one file of each folder from the worktree's top down to the working folder. */
export function standingInstructions(turn: ActiveTurn): string[] {
  const own = join(configFolder(), "AGENTS.md");
  return [...(isFile(own) ? [section("the user", own)] : []), ...instructionsDownTo(turn, turn.cwd).values()];
}

/** Adds to the context, once, the instructions of other folders whose files these calls touched. */
export function noteNearerInstructions(turn: ActiveTurn, calls: readonly { input: string }[]): void {
  const paths = calls
    .map(({ input }) => parseArguments(input)?.file_path)
    .filter((path) => typeof path === "string");
  const folders = new Set(paths.map((path) => dirname(resolve(turn.cwd, path))));
  folders.delete(turn.cwd);
  if (folders.size === 0) return;
  const standing = instructionsDownTo(turn, turn.cwd);
  for (const [file, instructions] of new Map(
    [...folders].flatMap((folder) => [...instructionsDownTo(turn, folder)]),
  )) {
    if (standing.has(file)) continue;
    const text = turn.redactor.redact(instructions);
    const context = contextOf([...turn.session.entries, turn.entry]);
    if (!context.some((message) => message.role === "user" && message.text === text))
      turn.emit({ kind: "step", step: { kind: "note", source: "instructions", text } });
  }
}

/** By real path, since one file is often a link to another. */
function instructionsDownTo({ project, worktree }: ActiveTurn, folder: string): Map<string, string> {
  const found = new Map<string, string>();
  const names = relative(worktree.path, folder).split(sep).filter(Boolean);
  // What a dependency says is not the user's word.
  if (names[0] === ".." || names.includes("node_modules")) return found;
  for (let depth = 0; depth <= names.length; depth++) {
    const path = NAMES.map((name) => join(worktree.path, ...names.slice(0, depth), name)).find(isFile);
    if (!path) continue;
    const name = relative(worktree.path, path);
    const real = realpathSync(path);
    if (!real.startsWith(realpathSync(worktree.path) + sep) && !isProjectTrusted(project))
      warnOnce(
        project,
        `${name} links to a file outside the project, so it is left out until \`skein trust --yes\``,
      );
    else if (!found.has(real)) found.set(real, section(name, path));
  }
  return found;
}
