import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { messageWithHint, UserError } from "../../model/base/errors.js";
import { fieldsOf } from "../../model/base/json.js";
import type { Project } from "../record/project.js";
import { comparablePath } from "../system/files.js";
import { claudeFolder, claudeSettings, readFields } from "./claude-settings.js";
import { readExtensionFile } from "./extension-text.js";
import { isProjectTrusted } from "./trust-store.js";

/** One that Claude Code has installed and some settings file turns on. skein installs none. */
export interface Plugin {
  name: string;
  root: string;
  /** Its own manifest, over what its marketplace says of it. */
  manifest: Record<string, unknown>;
  /** What its hooks and servers get. */
  env: Record<string, string>;
  /** Only the project turns it on, so it needs trust. */
  ofProject: boolean;
  /** The administrator turns it on. */
  managed: boolean;
  /** The project turns it off, which must not by itself take any gates away. */
  gatesOnly: boolean;
}

export interface Plugins {
  plugins: Plugin[];
  notices: string[];
  broken: { error: UserError; ofProject: boolean }[];
}

let latest: { key: string; found: Plugins } | undefined;

export function enabledPlugins(project: Project): Plugins {
  const { managed, user, project: inProject } = claudeSettings(project);
  const listedIn = (files: (typeof user)[]) =>
    Object.assign({}, ...files.map(({ enabledPlugins }) => fieldsOf(enabledPlugins)));
  const forced = listedIn([managed]);
  const byUser = listedIn([user, managed]);
  const byProject = listedIn([...inProject, managed]);
  const isOnSomewhere = (id: string) =>
    byUser[id] ||
    byProject[id] ||
    (!(id in forced) && inProject.some((file) => listedIn([file])[id]) && isProjectTrusted(project));
  const ids = Object.keys({ ...byUser, ...byProject }).filter(isOnSomewhere);
  const found: Plugins = { plugins: [], notices: [], broken: [] };
  if (ids.length === 0) return found;
  const trusted = isProjectTrusted(project);
  const index = join(claudeFolder(), "plugins/installed_plugins.json");
  const installed =
    existsSync(index) && readExtensionFile({ path: index, source: index }, Number.POSITIVE_INFINITY);
  // Each kind of file asks for the plugins, several times a turn.
  const key = JSON.stringify([
    project.repo.root,
    byUser,
    byProject,
    ids,
    forced,
    user.pluginConfigs,
    trusted,
    installed,
  ]);
  if (latest?.key === key) return latest.found;
  // A marketplace's list is long, and many plugins share it.
  const files = new Map<string, Record<string, unknown>>();
  const read = (path: string) => {
    const fields = files.get(path) ?? readFields(project.repo.root, path);
    files.set(path, fields);
    return fields;
  };
  for (const id of ids) {
    const ofProject = !byUser[id];
    try {
      const plugin = readPlugin(
        project.repo.root,
        read,
        id,
        fieldsOf(fieldsOf(user.pluginConfigs)[id]).options,
      );
      if (plugin)
        found.plugins.push({
          ...plugin,
          ofProject,
          managed: id in forced,
          gatesOnly: trusted && byProject[id] === false,
        });
      else found.notices.push(`the plugin ${id} is turned on but not installed; install it with Claude Code`);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      found.broken.push({ error, ofProject });
    }
  }
  if (found.broken.length === 0) latest = { key, found };
  return found;
}

/** For a listing, which would otherwise lack a plugin's parts without a word. */
export function warnOfUnloadedPlugins(project: Project): void {
  const { notices, broken } = enabledPlugins(project);
  const problems = broken.map(({ error }) => `a plugin is left out: ${messageWithHint(error)}`);
  for (const message of new Set([...problems, ...notices])) project.warn(message);
}

function readPlugin(
  projectRoot: string,
  read: (path: string) => Record<string, unknown>,
  id: string,
  options: unknown,
) {
  const folder = join(claudeFolder(), "plugins");
  const installs = [fieldsOf(read(join(folder, "installed_plugins.json")).plugins)[id]].flat().map(fieldsOf);
  const isHere = ({ projectPath }: Record<string, unknown>) =>
    typeof projectPath === "string" && comparablePath(projectPath) === comparablePath(projectRoot);
  const root = (installs.find(isHere) ?? installs.find(({ projectPath }) => !projectPath) ?? installs[0])
    ?.installPath;
  if (typeof root !== "string" || !existsSync(root)) return undefined;

  const [name = id, market = ""] = id.split("@");
  const { installLocation } = fieldsOf(read(join(folder, "known_marketplaces.json"))[market]);
  const marketFolder =
    typeof installLocation === "string" ? installLocation : join(folder, "marketplaces", market);
  const offered = [read(join(marketFolder, ".claude-plugin/marketplace.json")).plugins].flat();
  const manifest = {
    ...offered.map(fieldsOf).find((entry) => entry.name === name),
    ...read(join(root, ".claude-plugin/plugin.json")),
  };
  const env: Record<string, string> = {
    CLAUDE_PLUGIN_ROOT: resolve(root),
    CLAUDE_PLUGIN_DATA: join(folder, "data", id.replace(/[^\w-]/g, "-")),
  };
  for (const [key, option] of Object.entries(fieldsOf(manifest.userConfig))) {
    const value = fieldsOf(options)[key] ?? fieldsOf(option).default;
    if (value !== undefined) env[`CLAUDE_PLUGIN_OPTION_${key.toUpperCase()}`] = String(value);
  }
  return { name, root: resolve(root), manifest, env };
}

const USUAL = {
  skills: "skills",
  agents: "agents",
  commands: "commands",
  hooks: "hooks/hooks.json",
  mcpServers: ".mcp.json",
};

/** Where a plugin keeps things of one kind, and those that its manifest holds itself. */
export function partsOf(
  { root, manifest }: Plugin,
  kind: keyof typeof USUAL,
): { paths: string[]; inline: unknown[] } {
  const listed = [manifest[kind] ?? []].flat();
  const named = listed.filter((item) => typeof item === "string");
  // Several plugins may share the top of a marketplace, each with some of its skills.
  const sharesTop = kind === "skills" && /^\.\/?$/.test(String(manifest.source));
  const replaces = named.length > 0 && (sharesTop || kind === "agents" || kind === "commands");
  const usual = kind === "skills" && existsSync(join(root, "SKILL.md")) ? [".", "skills"] : [USUAL[kind]];
  const paths = [...(replaces ? [] : usual), ...named].map((path) => resolve(root, path));
  return {
    paths: [...new Set(paths)].filter((path) => `${path}/`.startsWith(`${root}/`) && existsSync(path)),
    inline: listed.filter((item) => typeof item !== "string"),
  };
}
