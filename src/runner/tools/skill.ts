import type { Project } from "../../gitstore/project.js";
import { loadSkills } from "../skills/load-skills.js";
import { skillText } from "../skills/skill-text.js";
import type { Tool } from "./tool.js";

/** No tool when there is no skill to load. An agent without a shell does not get one through a skill. */
export function skillTool(
  project: Project,
  runsCommands: boolean,
): { tools: Tool[]; inert: { kind: "skill" }[] } {
  const { loaded, inert } = loadSkills(project, "skills");
  const skills = loaded.filter(({ forModel }) => forModel);
  const listed = skills.map(({ name, description }) => `\n- ${name}: ${description}`).join("");
  const tool: Tool<{ skill: string; args?: string }> = {
    name: "skill",
    description: `Load a skill's instructions. Do so first when a task fits one of these:${listed}`,
    parameters: {
      type: "object",
      properties: { skill: { type: "string" }, args: { type: "string" } },
      required: ["skill"],
    },
    async run({ skill: name, args = "" }, { cwd, signal }) {
      const skill = skills.find((known) => known.name === name);
      if (!skill)
        throw new Error(
          `There is no skill named ${name}. The skills are ${skills.map((known) => known.name).join(", ")}.`,
        );
      return { text: await skillText(project, skill, args, { cwd, signal, runsCommands }) };
    },
  };
  return {
    tools: skills.length > 0 ? [tool] : [],
    inert: inert.map(() => ({ kind: "skill" })),
  };
}
