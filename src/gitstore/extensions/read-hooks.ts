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
  /** Files that cannot be read. One that is `trusted` may hold a gate. */
  broken: { error: UserError; trusted: boolean }[];
}

export function readHookSettings(project: Project): HookSettings {
  const { root } = project.repo;
  const all: HookSettings = { hooks: [], inert: [], notices: [], broken: [] };
  let disabled: boolean | undefined;
  for (const { path, ofProject } of placesOf(project, "hooks")) {
    const source = shortPath(root, path);
    try {
      const file = parseHookSettings(source, readExtensionFile({ path, source }));
      all.notices.push(...file.notices);
      // A project's file cannot turn off the user's own hooks.
      disabled = file.disabled || (ofProject && disabled);
      for (const hook of disabled ? [] : file.hooks) {
        const item = ofProject ? trustItemOf(root, hook) : undefined;
        if (item && !isTrusted(project, item.digest)) all.inert.push(item);
        else all.hooks.push(hook);
      }
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      all.broken.push({ error, trusted: !ofProject || isProjectTrusted(project) });
    }
  }
  return all;
}

function trustItemOf(
  root: string,
  { event, matcher, command, source }: Hook,
): TrustItem & { digest: string } {
  const detail = `${event}${matcher ? `(${matcher})` : ""}: ${command}`;
  return { kind: "hook", source, detail, digest: digestOf(detail, scriptOf(root, wordsOf(root, command))) };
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
