import { isAbsolute } from "node:path";
import { parse } from "shell-quote";
import { type Hook, parseHookSettings } from "../../model/hooks/hook-settings.js";
import type { TrustItem } from "../../model/trust-item.js";
import { UserError } from "../../model/user-error.js";
import type { Project } from "../project.js";
import { digestOf, isProjectTrusted, isTrusted } from "../trust/trust-store.js";
import { placesOf, shortPath } from "./places.js";
import { readExtensionFile } from "./read-file.js";
import { scriptOf } from "./script-of.js";

export interface HookSettings {
  hooks: Hook[];
  inert: TrustItem[];
  /** What the files ask for and skein does not do. */
  notices: string[];
  /** Files that cannot be read, and whether a gate that the person relies on may be in one. */
  broken: { error: UserError; mayGate: boolean }[];
}

export const brokenHooksWarning = ({ message, hint }: UserError) =>
  `${message}; its hooks are left out (${hint})`;

export function readHookSettings(project: Project): HookSettings {
  const { root } = project.repo;
  const all: HookSettings = { hooks: [], inert: [], notices: [], broken: [] };
  let projectDisabled = false;
  for (const { path, ofProject } of placesOf(project, "hooks")) {
    const source = shortPath(root, path);
    let text: string | undefined;
    try {
      text = readExtensionFile({ path, source });
      const { hooks, notices, disabled } = parseHookSettings(source, text);
      all.notices.push(...notices);
      // A project's file cannot turn off the user's own hooks.
      projectDisabled ||= ofProject && disabled;
      if (ofProject ? projectDisabled : disabled) continue;
      if (ofProject) for (const hook of hooks) addProjectHook(project, hook, all);
      else all.hooks.push(...hooks);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      const namesGate = text === undefined || /PreToolUse|UserPromptSubmit/.test(text);
      all.broken.push({ error, mayGate: namesGate && (!ofProject || isProjectTrusted(project)) });
    }
  }
  return all;
}

function addProjectHook(project: Project, hook: Hook, { hooks, inert }: HookSettings): void {
  const { root } = project.repo;
  const { event, matcher, command, source } = hook;
  const detail = `${event}${matcher ? `(${matcher})` : ""}: ${command}`;
  const script = scriptOf(root, wordsOf(root, command));
  const digest = digestOf(detail, script?.text);
  if (!isTrusted(project, digest)) inert.push({ kind: "hook", source, detail, digest });
  else if (!script || isAbsolute(script.word) || !command.includes(script.word)) hooks.push(hook);
  else {
    const start = command.lastIndexOf(" ", command.indexOf(script.word)) + 1;
    hooks.push({
      ...hook,
      command: `${command.slice(0, start)}"$CLAUDE_PROJECT_DIR"/${command.slice(start)}`,
    });
  }
}

function wordsOf(root: string, command: string): string[] {
  try {
    const words = parse(command, { CLAUDE_PROJECT_DIR: root });
    const end = words.findIndex((word) => typeof word !== "string");
    return words.slice(0, end < 0 ? undefined : end).map(String);
  } catch {
    // Bash knows substitutions that this parser does not.
    return [];
  }
}
