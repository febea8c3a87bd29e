import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { listIfPresent } from "../files.js";
import type { Project } from "../project.js";
import { isProjectTrusted } from "../trust/trust-store.js";
import { type ExtensionKind, type Place, placesOf, shortPath } from "./places.js";

const DEEPEST = 4;

/** The Markdown file of an agent, skill or command. */
export interface ExtensionFile extends Place {
  /** From the file's or folder's name. */
  name: string;
  /** The path to show. */
  source: string;
  inert: boolean;
}

export const agentFiles = (project: Project) =>
  findFiles(project, "agents", markdownIn, (path) => basename(path, ".md"));

export const commandFiles = (project: Project) =>
  findFiles(project, "commands", markdownIn, (path) => path.slice(0, -3).replaceAll("/", ":"));

export const skillFiles = (project: Project) =>
  findFiles(project, "skills", skillsIn, (path) => basename(dirname(path)));

function findFiles(
  project: Project,
  kind: ExtensionKind,
  search: (folder: string, depth: number) => string[],
  nameOf: (relativePath: string) => string,
): ExtensionFile[] {
  // Installers link one skill into the folders of several tools.
  const seen = new Set<string>();
  return placesOf(project, kind).flatMap(({ path: folder, ofProject }) => {
    const inert = ofProject && !isProjectTrusted(project);
    return search(folder, 0).flatMap((path) => {
      const key = `${inert} ${existsSync(path) ? realpathSync(path) : path}`;
      if (seen.has(key)) return [];
      seen.add(key);
      const source = shortPath(project.repo.root, path);
      return { path, ofProject, inert, source, name: nameOf(relative(folder, path)) };
    });
  });
}

function childrenOf(folder: string, depth: number): string[] {
  if (depth === DEEPEST || !existsSync(folder) || !statSync(folder).isDirectory()) return [];
  return listIfPresent(folder)
    .filter((name) => !/^\.|^node_modules$/.test(name))
    .sort()
    .map((name) => join(folder, name));
}

function markdownIn(folder: string, depth: number): string[] {
  return childrenOf(folder, depth).flatMap((path) => {
    if (/^readme\.md$/i.test(basename(path))) return [];
    return path.endsWith(".md") ? path : markdownIn(path, depth + 1);
  });
}

function skillsIn(folder: string, depth: number): string[] {
  const children = childrenOf(folder, depth);
  const skill = depth > 0 && children.find((path) => /^skill\.md$/i.test(basename(path)));
  return skill ? [skill] : children.flatMap((path) => skillsIn(path, depth + 1));
}
