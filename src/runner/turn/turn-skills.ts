import { warnOnce } from "../../gitstore/record/project.js";
import { UserError } from "../../model/base/errors.js";
import { capText, LIMITS } from "../../model/base/limits.js";
import { mayUse } from "../../model/extensions/agent.js";
import { pickNamed } from "../../model/extensions/catalogue.js";
import { forkRequestIn, gatedSkillIn, hasGates } from "../../model/extensions/skill.js";
import type { Subagents } from "../tools/delegate.js";
import { type LoadedSkill, loadSkills, skillText, skillTool } from "../tools/skills.js";
import type { BuiltInTool, ToolContext, ToolOutput, TurnContext } from "../tools/tool.js";
import { type ActiveTurn, addNote, topTurnOf } from "./active-turn.js";
import { skillCommandGate } from "./hooks/occasions.js";

export interface TurnSkills {
  tool: BuiltInTool<"skill"> | undefined;
  /** The skills and commands that bring hooks or deny tools. */
  gated: LoadedSkill[];
  /** The text of those that the agent's file lists. */
  preloaded: string[];
  untrusted: number;
  /** If the message is a typed skill that a subagent runs, runs that and tells the model how it went. */
  runTyped(context: TurnContext): Promise<void>;
}

export async function turnSkills(turn: ActiveTurn, subagents: Subagents | undefined): Promise<TurnSkills> {
  const { project, agent, cwd } = turn;
  const { loaded, inert } = loadSkills(project, "skills");
  const top = topTurnOf(turn);
  const usedCommand = [...top.session.entries, top.entry].some(
    (entry) => entry.kind === "turn" && gatedSkillIn(entry.user),
  );
  const commands = usedCommand ? loadSkills(project, "commands").loaded : [];
  const preloaded: string[] = [];
  for (const name of agent.skills ?? []) {
    const skill = pickNamed(loaded, name);
    if (skill) preloaded.push(`# The skill ${skill.name}\n\n${await skillText(project, skill, "", { cwd })}`);
    else warnOnce(project, `the agent ${agent.name} lists the skill ${name}, which is not here`);
  }
  const gated = [...loaded, ...commands].filter(hasGates);
  return {
    tool: skillTool(loaded, (skill, typed, context) => useSkill(turn, subagents, skill, typed, context)),
    gated,
    preloaded,
    untrusted: inert.length,
    async runTyped(context) {
      const asked = turn.parent ? undefined : forkRequestIn(turn.entry.user);
      if (!asked) return;
      const skill = gated.find(({ name, fork, forPerson }) => name === asked.name && fork && forPerson);
      if (!skill)
        throw new UserError("skill-refused", `/${asked.name} is gone or has changed`, "type it again");
      const { text } = await useSkill(turn, subagents, skill, asked.typed, { ...context, byPerson: true });
      turn.afterCalls();
      const report = capText(text, LIMITS.toolOutput);
      addNote(turn, "skill", `The subagent has run ${skill.name}. Tell the user the outcome.\n\n${report}`);
    },
  };
}

async function useSkill(
  turn: ActiveTurn,
  subagents: Subagents | undefined,
  skill: LoadedSkill,
  typed: string,
  { runCommand, showOutput, byPerson }: TurnContext & Partial<ToolContext> & { byPerson?: boolean },
): Promise<ToolOutput> {
  const { project, agent, cwd, signal, parent, entry } = turn;
  const session = turn.session.header.id;
  const passHooks = skillCommandGate(project, byPerson ? "user" : "claude", { id: session, cwd, signal });
  async function gate(name: string, command: string): Promise<void> {
    await passHooks(name, command);
    const refusal = await (await turn.permissions()).refusalOf("bash", { command });
    if (refusal) throw new Error(refusal);
  }
  // An agent without a shell does not get one through a skill.
  const shell = mayUse(agent, "bash") ? { gate, run: runCommand } : undefined;
  const text = () => skillText(project, skill, typed, { cwd, signal, session, shell, byPerson });
  const isItsSubagent = parent && gatedSkillIn(entry.user) === skill.name;
  if (!skill.fork || isItsSubagent) return { text: await text(), whole: true };
  const { forkSkill } = await import("./fork-skill.js");
  return forkSkill(turn, subagents, skill, text, showOutput);
}
