import { commandFiles, skillFiles } from "../../gitstore/config/extension-files.js";
import type { Project } from "../../gitstore/record/project.js";
import { comparablePath } from "../../gitstore/system/files.js";
import { UserError } from "../../model/base/errors.js";
import { pickNamed } from "../../model/extensions/catalogue.js";
import { forkRequest } from "../../model/extensions/skill.js";
import { aliasesOf } from "../../model/extensions/tools.js";
import { untrusted } from "../../model/extensions/trust.js";
import { runCommand } from "../shell/run-command.js";
import { type LoadedSkill, loadSkills, skillText } from "../tools/skills.js";
import { passHooks, skillCommandGate } from "../turn/hooks/occasions.js";

/** The slash commands that trusted skills and command files add. */
export function listCustomCommands(project: Project): LoadedSkill[] {
  const skills = loadSkills(project, "skills").loaded.filter(({ forPerson }) => forPerson);
  const commands = loadSkills(project, "commands").loaded;
  return [...skills, ...commands.filter((command) => !skills.some(({ name }) => name === command.name))];
}

/** The message that `/name typed` stands for, to be sent literally. Undefined if there is no such command. */
export async function expandCustomCommand(
  project: Project,
  name: string,
  typed: string,
  { cwd = project.repo.root, signal, session }: { cwd?: string; signal?: AbortSignal; session?: string } = {},
): Promise<string | undefined> {
  const command = pickNamed(listCustomCommands(project), name);
  const args = typed.trim();
  const command_name = command?.name ?? name;
  const occasion = { id: session ?? "", cwd, signal, names: [command_name, name] };
  async function expanded(expansion_type: string, expand: () => Promise<string | undefined>) {
    const fields = { expansion_type, command_name, command_args: args, prompt: `/${name} ${args}`.trim() };
    const verdicts = await passHooks(project, "UserPromptExpansion", `/${name}`, fields, occasion);
    const text = await expand();
    return text === undefined
      ? text
      : [text, ...verdicts.flatMap(({ context }) => context ?? [])].join("\n\n");
  }
  if (command) {
    const passGates = skillCommandGate(project, "user", occasion);
    async function gate(skill: string, line: string): Promise<void> {
      await passGates(skill, line);
      await assertNoRuleObjects(project, cwd, skill, line);
    }
    const shell = { gate, run: runCommand };
    return expanded("slash_command", async () =>
      command.fork
        ? forkRequest(command.name, args)
        : skillText(project, command, args, { cwd, signal, session, shell, byPerson: true }),
    );
  }
  if (name.startsWith("mcp__")) {
    const { promptText } = await import("../turn/mcp/open-server.js");
    const user = {
      project,
      cwd,
      redactor: await project.redactor(),
      signal: signal ?? new AbortController().signal,
    };
    return expanded("mcp_prompt", () => promptText(user, name, args));
  }
  const inert = [...skillFiles(project), ...commandFiles(project)].find(
    (file) => file.inert && file.name === name,
  );
  if (inert) throw untrusted(`/${name} is in ${inert.source}, which you have not trusted`);
  return undefined;
}

/** The person typed the skill's name and not its commands, so their rules hold. Nobody can be asked before the turn. */
async function assertNoRuleObjects(project: Project, cwd: string, skill: string, command: string) {
  const { readPermissionRules, ruleFolders } = await import("../../gitstore/config/permissions.js");
  const rules = readPermissionRules(project).rules.filter(({ verb }) => verb !== "allow");
  if (rules.length === 0) return;
  const { judgeCall } = await import("../../model/extensions/judge-call.js");
  const place = { ...ruleFolders(project, cwd, cwd), cwd, real: comparablePath };
  const rule = judgeCall(rules, { names: aliasesOf("bash"), command }, place);
  if (rule)
    throw new UserError(
      "skill-refused",
      `/${skill} would run \`${command}\`, which fits the ${rule.verb} rule ${rule.text}`,
      `change that command, or the rule in ${rule.source}`,
    );
}
