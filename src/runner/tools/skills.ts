import { existsSync, statSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { settingValues } from "../../gitstore/config/claude-settings.js";
import {
  commandFiles,
  type ExtensionFile,
  nameIn,
  skillFiles,
} from "../../gitstore/config/extension-files.js";
import { readExtensionFile, shortPath } from "../../gitstore/config/extension-text.js";
import { digestOf } from "../../gitstore/config/trust-store.js";
import { ObjectCache } from "../../gitstore/record/cache.js";
import { type Project, warnOnce } from "../../gitstore/record/project.js";
import { didYouMean } from "../../model/base/did-you-mean.js";
import { messageOf, UserError } from "../../model/base/errors.js";
import { fieldsOf } from "../../model/base/json.js";
import { CappedText, LIMITS } from "../../model/base/limits.js";
import { catalogue, pickNamed } from "../../model/extensions/catalogue.js";
import { gateLine, hasGates, parseCommand, parseSkill, type Skill } from "../../model/extensions/skill.js";
import { fillFolders, fillTemplate, type TemplateUse } from "../../model/extensions/skill-template.js";
import type { Command, CommandEnd } from "../shell/run-command.js";
import type { BuiltInTool, ToolContext, ToolOutput } from "./tool.js";

const KINDS = {
  skills: { find: skillFiles, parse: parseSkill },
  commands: { find: commandFiles, parse: parseCommand },
};

type SkillSummary = Omit<Skill, "body"> & { bodyDigest: string };
export type LoadedSkill = SkillSummary &
  Pick<ExtensionFile, "path" | "source" | "ofProject"> & {
    /** Its plugin's variables. */
    env?: Record<string, string>;
  };

/** Of the trusted files that parse, the first of each name; each other one gets a warning. */
export function loadSkills(
  project: Project,
  kind: keyof typeof KINDS,
): { loaded: LoadedSkill[]; inert: ExtensionFile[] } {
  const { find, parse } = KINDS[kind];
  const files = find(project);
  // Every turn lists all skills, and parsing a hundred takes as long as the rest of the turn.
  const cache = new ObjectCache<SkillSummary>(project.repo, `${kind}-with-forks`);
  const known = cache.read();
  const current = new Map<string, SkillSummary>();
  const summarize = (file: ExtensionFile): SkillSummary => {
    const { body, ...skill } = parse(file.source, file.name, readExtensionFile(file));
    return { ...skill, bodyDigest: digestOf(body) };
  };
  const byName = new Map<string, LoadedSkill>();
  for (const file of files.filter(({ inert }) => !inert)) {
    const { path, source, ofProject, plugin } = file;
    try {
      const stats = statSync(path, { throwIfNoEntry: false });
      const version = [path, stats?.ino, stats?.size, stats?.ctimeMs].join();
      const skill = known.get(version) ?? summarize(file);
      current.set(version, skill);
      const name = nameIn(file, skill.name);
      const winner = byName.get(name);
      if (!winner) byName.set(name, { ...skill, name, path, source, ofProject, env: plugin?.env });
      else if (winner.bodyDigest !== skill.bodyDigest)
        warnOnce(project, `${source} is hidden by ${winner.source}, which has the same name`);
    } catch (error) {
      const problem =
        error instanceof UserError ? `${error.message} (${error.hint})` : `${source}: ${messageOf(error)}`;
      warnOnce(project, `${problem}; it is left out`);
    }
  }
  if ([...current.keys()].some((version) => !known.has(version))) cache.replace(current);
  const overrides = byName.size > 0 ? settingValues(project, "skillOverrides") : [];
  const loaded = [...byName.values()].flatMap((skill) => {
    const shown = overrides.map((all) => fieldsOf(all)[skill.name]).findLast(Boolean);
    if (shown === "off") return [];
    if (shown === "name-only") return { ...skill, description: "" };
    return shown === "user-invocable-only" ? { ...skill, forModel: false } : skill;
  });
  return { loaded, inert: files.filter(({ inert }) => inert) };
}

const COMMAND_SECONDS = 60;

export interface SkillSurroundings {
  cwd: string;
  signal?: AbortSignal;
  session?: string;
  /** A person typed its name. */
  byPerson?: boolean;
  /** For the !`command` parts, which are only described without it. `gate` throws to refuse one. */
  shell?: { gate(skill: string, command: string): Promise<void>; run(command: Command): Promise<CommandEnd> };
}

/** A skill's or command's instructions, ready for the model. */
export async function skillText(
  project: Project,
  skill: LoadedSkill,
  typed: string,
  { cwd, signal, session, byPerson, shell }: SkillSurroundings,
): Promise<string> {
  const isSkill = /^skill\.md$/i.test(basename(skill.path));
  // In another worktree the agent is sent to that worktree's copy, so that it does not edit the person's.
  const copy = join(cwd, relative(project.repo.root, skill.path));
  const real: Record<string, string | undefined> = {
    CLAUDE_SKILL_DIR: dirname(existsSync(copy) ? copy : skill.path),
    CLAUDE_PROJECT_DIR: project.repo.root,
    CLAUDE_PLUGIN_ROOT: skill.env?.CLAUDE_PLUGIN_ROOT,
    CLAUDE_PLUGIN_DATA: skill.env?.CLAUDE_PLUGIN_DATA,
  };
  const shown = Object.fromEntries(
    Object.entries(real).map(([name, path]) => [name, path && (shortPath(cwd, path) || ".")]),
  );
  // A skill may teach how to write skills, so there a variable is filled in only where it leads to a file.
  const isMeant = (name: string, path: string) =>
    !isSkill || name === "CLAUDE_SESSION_ID" || (path !== "" && existsSync(`${real[name]}${path}`));
  const use: TemplateUse = byPerson ? "typed skill" : "loaded skill";
  const written = parseSkill(skill.source, skill.name, readExtensionFile(skill));
  if (written.nickname)
    warnOnce(
      project,
      `${skill.source} asks for the model "${written.nickname}", and gets the session's; write it as PROVIDER/MODEL`,
    );
  let text = "";
  for (const part of fillTemplate(written, typed, isSkill ? use : "command")) {
    if (typeof part === "string") text += part;
    else if (settingValues(project, "disableSkillShellExecution").includes(true))
      text += "[Not run: disableSkillShellExecution is set.]";
    else if (!shell) text += `the output of \`${part.command}\``;
    else {
      await shell.gate(skill.name, part.command);
      const words = Object.fromEntries(part.words.map((word, index) => [`SKEIN_WORD_${index}`, word]));
      const folders = {
        ...skill.env,
        CLAUDE_SKILL_DIR: dirname(skill.path),
        CLAUDE_PROJECT_DIR: project.repo.root,
      };
      const output = new CappedText(LIMITS.toolOutput);
      const end = await shell.run({
        command: `set -- ${Object.keys(words)
          .map((name) => `"$${name}"`)
          .join(" ")}; ${part.command}`,
        cwd,
        env: { ...words, ...folders, ARGUMENTS: typed, GIT_PAGER: "cat" },
        timeoutMs: COMMAND_SECONDS * 1000,
        signal,
        onStdout: (piece) => output.append(piece),
      });
      text += output.toString().trimEnd();
      if (end.kind !== "exited" || end.exitCode !== 0) text += `\n[\`${part.command}\` failed.]`;
    }
  }
  const body = fillFolders(text, { ...shown, CLAUDE_SESSION_ID: session }, isMeant);
  const left = Object.entries(shown).flatMap(([name, path]) =>
    path && body.includes(`\${${name}}`) ? ` \${${name}} is ${path}.` : [],
  );
  const opening = isSkill
    ? `Paths in this skill are relative to ${shown.CLAUDE_SKILL_DIR}.${left.join("")}\n\n`
    : "";
  return (hasGates(skill) ? gateLine(skill.name) : "") + opening + body;
}

/** No tool when there is no skill to load. */
export function skillTool(
  loaded: readonly LoadedSkill[],
  use: (skill: LoadedSkill, typed: string, context: ToolContext) => Promise<ToolOutput>,
): BuiltInTool<"skill"> | undefined {
  const skills = loaded.filter(({ forModel }) => forModel);
  if (skills.length === 0) return undefined;
  return {
    description: `Load a skill's instructions. Do so first when a task fits one of these:${catalogue(skills)}`,
    async run({ skill: name, args = "" }, context) {
      // Only the full name, since hooks and rules judge the call by what it says.
      const skill = skills.find((known) => known.name === name);
      if (!skill) {
        const meant = pickNamed(skills, name.replace(/^\//, ""))?.name ?? name;
        const hint = didYouMean(
          meant,
          skills.map((known) => known.name),
        );
        throw new Error(`There is no skill named ${name}; ${hint ?? "see the tool's list."}`);
      }
      return use(skill, args, context);
    },
  };
}
