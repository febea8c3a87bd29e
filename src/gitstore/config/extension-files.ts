import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, relative } from "node:path";
import type { Project } from "../record/project.js";
import { comparablePath, configFolder, listIfPresent, pathWithin } from "../system/files.js";
import { claudeFolder, isPluginOnly, MANAGED_FOLDER, managedFiles } from "./claude-settings.js";
import { shortPath } from "./extension-text.js";
import { enabledPlugins, type Plugin, partsOf } from "./plugins.js";
import { isProjectTrusted } from "./trust-store.js";

export type ExtensionKind = "agents" | "skills" | "commands" | "hooks" | "servers";

export interface ExtensionPlace {
  path: string;
  /** It came with the repository, so it needs trust. */
  ofProject: boolean;
  plugin?: Plugin;
}

/** Where Claude Code keeps the servers that were added with `claude mcp add`. */
export const claudeStateFile = () => join(process.env.CLAUDE_CONFIG_DIR || homedir(), ".claude.json");

/**
 * The files or folders of this kind that exist, the one that wins first. The project's are those of the
 * checkout that skein was started in: a new worktree lacks the untracked ones, and its agent could edit them.
 */
export function placesOf(project: Project, kind: ExtensionKind): ExtensionPlace[] {
  const { repo } = project;
  const claude = claudeFolder();
  const skein = configFolder();
  const places: Record<ExtensionKind, [project: string[], user: string[]]> = {
    agents: [[".claude/agents"], [`${skein}/agents`, `${claude}/agents`]],
    skills: [
      [".agents/skills", ".claude/skills"],
      [`${skein}/skills`, `${homedir()}/.agents/skills`, `${claude}/skills`],
    ],
    commands: [[".claude/commands"], [`${skein}/commands`, `${claude}/commands`]],
    hooks: [
      [".claude/settings.local.json", ".claude/settings.json"],
      [`${skein}/hooks.json`, `${claude}/settings.json`, ...(kind === "hooks" ? managedFiles() : [])],
    ],
    servers: [[".mcp.json"], [`${skein}/mcp.json`, claudeStateFile(), `${MANAGED_FOLDER}/managed-mcp.json`]],
  };
  const [inProject, ofUser] = places[kind];
  const present = (paths: string[]) => paths.filter((path) => existsSync(path));
  const own = present(ofUser).map((path) => ({ path, ofProject: false }));
  // In a repository at the home folder, the project's files are the user's own.
  const fromProject = present(inProject.map((path) => join(repo.root, path))).filter(
    (path) => !own.some((place) => pathWithin(repo.root, place.path) === relative(repo.root, path)),
  );
  const found = [...fromProject.map((path) => ({ path, ofProject: true })), ...own];
  // A plugin's hooks and servers are not always files, and have readers of their own.
  if (kind === "hooks" || kind === "servers") return found;
  const ofPlugins = enabledPlugins(project).plugins.flatMap((plugin) =>
    plugin.gatesOnly
      ? []
      : partsOf(plugin, kind).paths.map((path) => ({ path, ofProject: plugin.ofProject, plugin })),
  );
  return isPluginOnly(project, kind === "agents" ? kind : "skills") ? ofPlugins : [...found, ...ofPlugins];
}

const DEEPEST = 5;

/** The Markdown file of an agent, skill or command. */
export interface ExtensionFile extends ExtensionPlace {
  /** From the file's or folder's name. */
  name: string;
  /** The path to show. */
  source: string;
  inert: boolean;
}

export const agentFiles = (project: Project) =>
  findFiles(project, "agents", markdownIn, (path) => basename(path, ".md"));

export const commandFiles = (project: Project) =>
  findFiles(project, "commands", markdownIn, (path, folder) =>
    path.slice(folder.length + 1, -3).replaceAll("/", ":"),
  );

export const skillFiles = (project: Project) =>
  findFiles(project, "skills", skillsIn, (path) => basename(dirname(path)));

function findFiles(
  project: Project,
  kind: "agents" | "skills" | "commands",
  search: (folder: string, depth: number) => string[],
  nameOf: (path: string, folder: string) => string,
): ExtensionFile[] {
  // Installers link one skill into the folders of several tools.
  const seen = new Set<string>();
  return placesOf(project, kind).flatMap(({ path: place, ofProject, plugin }) => {
    const inert = ofProject && !isProjectTrusted(project);
    const isFile = place.endsWith(".md");
    const folder = isFile ? dirname(place) : place;
    const shown = shortPath(project.repo.root, folder);
    // A plugin may name one skill's own folder.
    return (isFile ? [place] : search(folder, plugin ? 1 : 0)).flatMap((path) => {
      const key = `${inert} ${comparablePath(path)}`;
      if (seen.has(key)) return [];
      seen.add(key);
      const source = shown + path.slice(folder.length);
      return { path, ofProject, plugin, inert, source, name: nameOf(path, folder) };
    });
  });
}

/** What comes from a plugin is named after it. */
export const nameIn = ({ plugin }: ExtensionPlace, name: string) =>
  plugin && !name.startsWith(`${plugin.name}:`) ? `${plugin.name}:${name}` : name;

/** The Markdown files of a `rules` folder. */
export const ruleFiles = (folder: string) => markdownIn(folder, 0);

function namesIn(folder: string, depth: number): string[] {
  // A link that leads in a circle does not exist.
  const names = depth < DEEPEST && existsSync(folder) ? listIfPresent(folder) : [];
  return names.filter((name) => !/^\.|^node_modules$/.test(name)).sort();
}

function markdownIn(folder: string, depth: number): string[] {
  return namesIn(folder, depth).flatMap((name) => {
    if (/^readme\.md$/i.test(name)) return [];
    return name.endsWith(".md") ? `${folder}/${name}` : markdownIn(`${folder}/${name}`, depth + 1);
  });
}

function skillsIn(folder: string, depth: number): string[] {
  const names = namesIn(folder, depth);
  const skill = depth > 0 && names.find((name) => /^skill\.md$/i.test(name));
  return skill ? [`${folder}/${skill}`] : names.flatMap((name) => skillsIn(`${folder}/${name}`, depth + 1));
}
