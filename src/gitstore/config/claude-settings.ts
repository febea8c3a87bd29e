// Claude Code's settings files, and the limits that they set.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { UserError } from "../../model/base/errors.js";
import { fieldsOf } from "../../model/base/json.js";
import { parseJsonText } from "../../model/files/yaml-file.js";
import type { Project } from "../record/project.js";
import { listIfPresent } from "../system/files.js";
import { readExtensionFile, shortPath } from "./extension-text.js";
import { isProjectTrusted } from "./trust-store.js";

type Settings = Record<string, unknown>;

export const claudeFolder = () => process.env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude");

/** Where an administrator sets up Claude Code. */
export const MANAGED_FOLDER =
  process.platform === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code";

/** Those that exist, the one that wins last. */
export function managedFiles(): string[] {
  if (!existsSync(MANAGED_FOLDER)) return [];
  const parts = listIfPresent(`${MANAGED_FOLDER}/managed-settings.d`).filter((name) =>
    /^[^.].*\.json$/.test(name),
  );
  return ["managed-settings.json", ...parts.sort().map((name) => `managed-settings.d/${name}`)]
    .map((name) => `${MANAGED_FOLDER}/${name}`)
    .filter((path) => existsSync(path));
}

export const isManaged = (path: string) => path.startsWith(`${MANAGED_FOLDER}/`);

const parsed = new Map<string, { text: string; fields: Settings }>();

/** Empty for a file that is not there. Throws for one that does not parse. */
export function readFields(root: string, path: string): Settings {
  if (!existsSync(path)) return {};
  const source = shortPath(root, path);
  const text = readExtensionFile({ path, source }, Number.POSITIVE_INFINITY);
  if (parsed.get(path)?.text !== text)
    parsed.set(path, { text, fields: fieldsOf(parseJsonText(source, text).value) });
  return parsed.get(path)?.fields ?? {};
}

/** The managed files as one. Throws if one does not parse, since any of it may be a limit. */
export function managedSettings({ repo }: Project): Settings {
  const all: Settings = {};
  for (const [key, value] of managedFiles().flatMap((path) => Object.entries(readFields(repo.root, path)))) {
    if (Array.isArray(value)) all[key] = [all[key] ?? [], value].flat();
    else all[key] = typeof value === "object" ? { ...fieldsOf(all[key]), ...value } : value;
  }
  return all;
}

/** A user's or project's file that does not parse is reported by the reader of hooks. */
export function claudeSettings(project: Project) {
  const { root } = project.repo;
  const read = (path: string) => {
    try {
      return readFields(root, path);
    } catch (error) {
      if (error instanceof UserError) return {};
      throw error;
    }
  };
  return {
    managed: managedSettings(project),
    user: read(join(claudeFolder(), "settings.json")),
    project: ["settings.json", "settings.local.json"].map((name) => read(join(root, ".claude", name))),
  };
}

/** Each file's value for a key, the one that wins last. */
export function settingValues(project: Project, key: string): unknown[] {
  const { user, project: inProject, managed } = claudeSettings(project);
  return [user, ...inProject, managed]
    .map((settings) => settings[key])
    .filter((value) => value !== undefined);
}

/** A list of all that is allowed, or undefined if no file sets one. A project may set one, but not add to the user's. */
export function allowList(project: Project, key: string): unknown[] | undefined {
  const { user, project: inProject, managed } = claudeSettings(project);
  const listsIn = (files: Settings[]) => files.filter((file) => key in file).map((file) => file[key]);
  const own = listsIn([user, managed]);
  if (own.length > 0) return own.flat();
  const ofProject = listsIn(inProject);
  return ofProject.length > 0 && isProjectTrusted(project) ? ofProject.flat() : undefined;
}

/** Whether the administrator lets things of this kind come only from plugins and managed files. */
export function isPluginOnly(project: Project, kind: "skills" | "agents" | "hooks" | "mcp"): boolean {
  const locked = managedSettings(project).strictPluginOnlyCustomization;
  return locked === true || (Array.isArray(locked) && locked.includes(kind));
}
