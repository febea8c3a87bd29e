import { type Hook, parseHookSettings } from "../../model/hooks/hook-settings.js";
import type { TrustItem } from "../../model/trust-item.js";
import { UserError } from "../../model/user-error.js";
import type { Project } from "../project.js";
import { isProjectTrusted } from "../trust/trust-store.js";
import { checkProjectHook } from "./hook-trust.js";
import { placesOf, shortPath } from "./places.js";
import { readExtensionFile } from "./read-file.js";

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
  const checked = checkProjectHook(project, hook);
  if ("waiting" in checked) inert.push(checked.waiting);
  // A gate that changed is kept, to fail: otherwise an edit of its script would let every call through.
  const staysShut = hook.event === "PreToolUse" && isProjectTrusted(project);
  if ("command" in checked || staysShut) hooks.push({ ...hook, ofProject: true });
}
