import type { ExtensionFile } from "../../gitstore/extensions/find-files.js";
import { readExtensionFile } from "../../gitstore/extensions/read-file.js";
import type { Project } from "../../gitstore/project.js";
import { warnOnce } from "../../gitstore/warn-once.js";
import { parseSkill, type Skill } from "../../model/skills/parse-skill.js";
import { messageOf, UserError } from "../../model/user-error.js";

export type LoadedSkill = Skill & Pick<ExtensionFile, "path" | "source">;

/** The trusted files that parse, the first of each name. Each other one gets a warning. */
export function loadSkills(
  project: Project,
  files: readonly ExtensionFile[],
  parse = parseSkill,
): LoadedSkill[] {
  const byName = new Map<string, LoadedSkill>();
  for (const file of files.filter(({ inert }) => !inert)) {
    const { path, source } = file;
    try {
      const skill = parse(source, file.name, readExtensionFile(file));
      const winner = byName.get(skill.name);
      if (!winner) byName.set(skill.name, { ...skill, path, source });
      else if (winner.body !== skill.body)
        warnOnce(project, `${source} is hidden by ${winner.source}, which has the same name`);
    } catch (error) {
      const problem =
        error instanceof UserError ? `${error.message} (${error.hint})` : `${source}: ${messageOf(error)}`;
      warnOnce(project, `${problem}; it is left out`);
    }
  }
  return [...byName.values()];
}
