import { existsSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { shortPath } from "../../gitstore/extensions/places.js";
import { readExtensionFile } from "../../gitstore/extensions/read-file.js";
import type { Project } from "../../gitstore/project.js";
import { CappedText } from "../../model/capped-text.js";
import { LIMITS } from "../../model/limits.js";
import { parseLooseFrontMatter } from "../../model/loose-front-matter.js";
import { fillTemplate } from "../../model/skills/fill-template.js";
import { runCommand } from "../shell/run-command.js";
import type { LoadedSkill } from "./load-skills.js";

const COMMAND_SECONDS = 60;

export interface Setting {
  cwd: string;
  signal?: AbortSignal;
  /** Whether the !`command` parts are run. */
  runsCommands: boolean;
}

/** A skill's or command's instructions, ready for the model. */
export async function skillText(
  project: Project,
  skill: LoadedSkill,
  typed: string,
  setting: Setting,
): Promise<string> {
  // In another worktree the agent is sent to that worktree's copy, so that it does not edit the person's.
  const copy = join(setting.cwd, relative(project.repo.root, skill.path));
  const folder = shortPath(setting.cwd, dirname(existsSync(copy) ? copy : skill.path));
  let text = /^skill\.md$/i.test(basename(skill.path))
    ? `Paths in this skill are relative to ${folder}.\n\n`
    : "";
  const { body } = parseLooseFrontMatter(skill.source, readExtensionFile(skill));
  for (const part of fillTemplate(body.trim(), typed)) {
    if (typeof part === "string") text += part.replaceAll("${CLAUDE_SKILL_DIR}", () => folder);
    else if (!setting.runsCommands) text += `the output of \`${part.command}\``;
    else {
      const words = Object.fromEntries(part.words.map((word, index) => [`SKEIN_WORD_${index}`, word]));
      const output = new CappedText(LIMITS.toolOutput);
      const end = await runCommand({
        command: `set -- ${Object.keys(words)
          .map((name) => `"$${name}"`)
          .join(" ")}; ${part.command}`,
        cwd: setting.cwd,
        env: { ...words, ARGUMENTS: typed, CLAUDE_SKILL_DIR: dirname(skill.path), GIT_PAGER: "cat" },
        timeoutMs: COMMAND_SECONDS * 1000,
        signal: setting.signal,
        onStdout: (piece) => output.append(piece),
      });
      text += output.toString().trimEnd();
      if (end.kind !== "exited" || end.exitCode !== 0) text += `\n[\`${part.command}\` failed.]`;
    }
  }
  return text;
}
