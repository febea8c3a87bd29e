import { statSync } from "node:fs";
import { ObjectCache } from "../../gitstore/cache.js";
import { commandFiles, type ExtensionFile, skillFiles } from "../../gitstore/extensions/find-files.js";
import { readExtensionFile } from "../../gitstore/extensions/read-file.js";
import type { Project } from "../../gitstore/project.js";
import { digestOf } from "../../gitstore/trust/trust-store.js";
import { warnOnce } from "../../gitstore/warn-once.js";
import { parseCommand, parseSkill, type Skill } from "../../model/skills/parse-skill.js";
import { messageOf, UserError } from "../../model/user-error.js";

const KINDS = {
  skills: { find: skillFiles, parse: parseSkill },
  commands: { find: commandFiles, parse: parseCommand },
};

type Summary = Omit<Skill, "body"> & { bodyDigest: string };
export type LoadedSkill = Summary & Pick<ExtensionFile, "path" | "source">;

/** Of the trusted files that parse, the first of each name; each other one gets a warning. */
export function loadSkills(
  project: Project,
  kind: keyof typeof KINDS,
): { loaded: LoadedSkill[]; inert: ExtensionFile[] } {
  const { find, parse } = KINDS[kind];
  const files = find(project);
  // Every turn lists all skills, and parsing a hundred takes as long as the rest of the turn.
  const cache = new ObjectCache<Summary>(project.repo, kind);
  const known = cache.read();
  const current = new Map<string, Summary>();
  const summarize = (file: ExtensionFile): Summary => {
    const { body, ...skill } = parse(file.source, file.name, readExtensionFile(file));
    return { ...skill, bodyDigest: digestOf(body) };
  };
  const byName = new Map<string, LoadedSkill>();
  for (const file of files.filter(({ inert }) => !inert)) {
    const { path, source } = file;
    try {
      const stats = statSync(path, { throwIfNoEntry: false });
      const version = [path, stats?.ino, stats?.size, stats?.ctimeMs].join();
      const skill = known.get(version) ?? summarize(file);
      current.set(version, skill);
      const winner = byName.get(skill.name);
      if (!winner) byName.set(skill.name, { ...skill, path, source });
      else if (winner.bodyDigest !== skill.bodyDigest)
        warnOnce(project, `${source} is hidden by ${winner.source}, which has the same name`);
    } catch (error) {
      const problem =
        error instanceof UserError ? `${error.message} (${error.hint})` : `${source}: ${messageOf(error)}`;
      warnOnce(project, `${problem}; it is left out`);
    }
  }
  if ([...current.keys()].some((version) => !known.has(version))) cache.replace(current);
  return { loaded: [...byName.values()], inert: files.filter(({ inert }) => inert) };
}
