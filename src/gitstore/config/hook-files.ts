import { UserError } from "../../model/base/errors.js";
import { fieldsOf } from "../../model/base/json.js";
import {
  describeAction,
  type Hook,
  mayHoldGate,
  type ParsedHooks,
  parseDeclaredHooks,
  parseHookSettings,
  traitsOf,
} from "../../model/extensions/hook-settings.js";
import type { TrustItem } from "../../model/extensions/trust.js";
import type { Project } from "../record/project.js";
import { isManaged, isPluginOnly, managedSettings } from "./claude-settings.js";
import { placesOf } from "./extension-files.js";
import { readExtensionFile, shortPath } from "./extension-text.js";
import { enabledPlugins, partsOf } from "./plugins.js";
import { pinScripts, scriptsOfLine } from "./project-scripts.js";
import { digestOf, isProjectTrusted, isTrusted } from "./trust-store.js";

export interface HookSettings {
  hooks: Hook[];
  inert: TrustItem[];
  /** What the files ask for and skein does not do. */
  notices: string[];
  /** Files that cannot be read, and whether a gate that the person relies on may be in one. */
  broken: { error: UserError; mayGate: boolean }[];
  /** The text of each settings file, by its path. */
  texts: Map<string, string>;
}

/** The `hooks` in the front matter of an agent, skill or command. */
export interface DeclaredHooks {
  source: string;
  ofProject: boolean;
  hooks: unknown;
  /** Its plugin's variables. */
  env?: Record<string, string>;
}

export const brokenHooksWarning = ({ message, hint }: UserError) =>
  `${message}; its hooks are left out (${hint})`;

/** The hooks of the settings files, of plugins, and those that are `declared`. */
export function readHookSettings(project: Project, declared: readonly DeclaredHooks[] = []): HookSettings {
  const { root } = project.repo;
  const { plugins, notices, broken } = enabledPlugins(project);
  const all: HookSettings = { hooks: [], inert: [], notices: [...notices], broken: [], texts: new Map() };
  const noteBroken = (error: unknown, ofProject: boolean, text?: string) => {
    if (!(error instanceof UserError)) throw error;
    const namesGate = text === undefined || mayHoldGate(`${text} ${error.hint}`);
    all.broken.push({ error, mayGate: namesGate && (!ofProject || isProjectTrusted(project)) });
  };
  const read = (from: { path: string } | DeclaredHooks, ofProject: boolean): ParsedHooks[] => {
    let text: string | undefined;
    try {
      if ("hooks" in from) return [parseDeclaredHooks(from.source, from.hooks)];
      const source = shortPath(root, from.path);
      text = readExtensionFile({ path: from.path, source });
      all.texts.set(from.path, text);
      return [parseHookSettings(source, text)];
    } catch (error) {
      noteBroken(error, ofProject, text);
      return [];
    }
  };
  for (const { error, ofProject } of broken) noteBroken(error, ofProject);

  const files = placesOf(project, "hooks").flatMap((place) =>
    read(place, place.ofProject).map((parsed) => ({
      ...parsed,
      ofProject: place.ofProject,
      managed: isManaged(place.path),
    })),
  );
  const own = files.filter(({ ofProject }) => !ofProject);
  const ignored = own.flatMap(({ settings }) => settings.ignoreEvents ?? []);
  const policy = managedSettings(project);
  const pluginOnly = isPluginOnly(project, "hooks");
  // A project's file cannot turn off the user's own hooks, nor the user's the administrator's.
  const offByUser = own.some(({ settings }) => settings.disableAllHooks);
  const offInProject = files.some(({ settings, ofProject }) => ofProject && settings.disableAllHooks);
  const isOff = ({ managed }: HookOrigin) => (managed ? policy.disableAllHooks === true : offByUser);
  const add = (parsed: ParsedHooks, { ofProject, managed, env, gatesOnly }: HookOrigin) => {
    const turnedOff = ofProject && (offInProject || gatesOnly);
    if (!managed && (policy.allowManagedHooksOnly || (pluginOnly && !env))) {
      const [hook] = parsed.hooks;
      if (hook) all.notices.push(`your organisation's settings turn off the hooks of ${hook.source}`);
      return;
    }
    if (!turnedOff) all.notices.push(...parsed.notices);
    for (const hook of parsed.hooks.filter(({ event }) => managed || !ignored.includes(event))) {
      const placed = { ...hook, env: { ...hook.env, ...env } };
      if (turnedOff) keepGateUntilTrusted(project, placed, all);
      else if (ofProject) addProjectHook(project, placed, all);
      else all.hooks.push(placed);
    }
  };
  for (const file of files)
    if (!policy.disableAllHooks && (file.ofProject || !file.settings.disableAllHooks)) add(file, file);
  for (const plugin of plugins.filter((plugin) => !isOff(plugin))) {
    const { ofProject, gatesOnly } = plugin;
    const { paths, inline } = partsOf(plugin, "hooks");
    const source = `the plugin ${plugin.name}`;
    const written = inline.map((value) => ({ source, ofProject, hooks: fieldsOf(value).hooks ?? value }));
    for (const parsed of [...paths.map((path) => ({ path })), ...written].flatMap((from) =>
      read(from, ofProject),
    )) {
      const hooks = parsed.hooks.filter(({ event }) => !gatesOnly || traitsOf(event).gates);
      add({ ...parsed, hooks }, plugin);
    }
  }
  for (const from of declared.filter((from) => !isOff(from)))
    for (const parsed of read(from, from.ofProject)) add(parsed, from);
  return all;
}

/** `env` is set for a plugin's hooks. */
type HookOrigin = Pick<DeclaredHooks, "ofProject" | "env"> & { managed?: boolean; gatesOnly?: boolean };

const isGate = (hook: Hook) => hook.event === "PreToolUse" || hook.failsShut;

/** An agent's background process can make a settings file that was missing, and turn hooks off in it. */
function keepGateUntilTrusted(project: Project, hook: Hook, { hooks, inert }: HookSettings): void {
  if (!isGate(hook) || !isProjectTrusted(project)) return;
  const detail = `turning off ${hook.event}: ${describeAction(hook.action)}`;
  const digest = digestOf(detail);
  if (isTrusted(project, digest)) return;
  inert.push({ kind: "hook", source: hook.source, detail, digest });
  hooks.push({ ...hook, ofProject: true });
}

function addProjectHook(project: Project, hook: Hook, { hooks, inert }: HookSettings): void {
  const checked = checkProjectHook(project, hook);
  if ("waiting" in checked) inert.push(checked.waiting);
  // A gate that changed is kept, to fail: otherwise an edit of its script would let every call through.
  const staysShut = isGate(hook) && isProjectTrusted(project);
  if ("hook" in checked || staysShut) hooks.push({ ...hook, ofProject: true });
}

/** A project's hook as it is to be run, or what must be trusted first. Its scripts are read on each call. */
export function checkProjectHook(project: Project, hook: Hook): { hook: Hook } | { waiting: TrustItem } {
  const { event, matcher, condition, background, action, source } = hook;
  const opens = event === "PreToolUse" && !hook.failsShut && "goes on if it fails";
  const limits = [matcher, condition && `if ${condition}`, background, opens].filter(Boolean).join(", ");
  const variables = Object.entries(hook.env).map(([name, value]) => `${name}=${value} `);
  const detail = `${event}${limits && `(${limits})`}: ${variables.join("")}${describeAction(action)}`;
  const scripts = action.type === "command" ? scriptsOfLine(project.repo.root, action.command) : [];
  const digest = digestOf(detail, ...scripts.map(({ text }) => text));
  if (!isTrusted(project, digest)) return { waiting: { kind: "hook", source, detail, digest } };
  if (action.type !== "command") return { hook };
  const command = pinScripts(project.repo.root, action.command, scripts);
  return { hook: { ...hook, action: { ...action, command } } };
}
