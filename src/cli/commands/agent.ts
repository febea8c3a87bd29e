import { oneLine } from "../../model/base/text.js";
import { toolsOf, USUAL_AGENT } from "../../model/extensions/agent.js";
import { table } from "../../render/terminal/table.js";
import { dim, red, styled, yellow } from "../../render/text/styled.js";
import {
  createAgent,
  type NewAgent,
  shortPath,
  warnOfUnloadedPlugins,
} from "../../runner/operations/agents.js";
import { type AgentListing, listAgents, pickAgent } from "../../runner/turn/agents/load-agent.js";
import { defineCommand } from "./define-command.js";

export const commands = {
  "agent list": defineCommand({
    example: "skein agent list",
    async run(io) {
      const project = await io.project();
      const agents = (await listAgents(project)).map(agentRow);
      warnOfUnloadedPlugins(project);
      return {
        data: agents,
        view() {
          const rows = agents.map(({ name, state, model, source, description, problem, remarks }) => [
            oneLine(name, 64),
            state === "ready" ? `${state}${remarks ? "*" : ""}` : yellow(state),
            model ?? "",
            source,
            problem ? red(oneLine(problem, 200)) : oneLine(description ?? ""),
          ]);
          io.out(table(["NAME", "STATE", "MODEL", "SOURCE", "DESCRIPTION"], rows));
          if (agents.some(({ state, remarks }) => state === "ready" && remarks))
            io.err(dim("* Part of its file has no effect here; `skein agent show NAME` says which.\n"));
        },
      };
    },
  }),

  "agent show": defineCommand({
    example: "skein agent show reviewer",
    declare: (command) => command.argument("<name>", "the agent"),
    async run(io, name: string) {
      const agent = pickAgent(await listAgents(await io.project()), name);
      if (agent.problem) throw agent.problem;
      const row = agentRow(agent);
      return {
        data: { ...row, prompt: agent.prompt },
        view() {
          for (const [key, value] of Object.entries({
            ...row,
            tools: row.tools.join(", ") || "none",
            remarks: row.remarks?.join("; "),
          })) {
            if (value) io.out(styled`${dim(key.padEnd(12))} ${value}\n`);
          }
          io.out(`\n${agent.prompt.trim()}\n`);
        },
      };
    },
  }),

  "agent new": defineCommand({
    example: `skein agent new tester
skein agent new security --from reviewer --user`,
    declare: (command) =>
      command
        .argument("<name>", "the new agent")
        .option("--from <agent>", "start from a copy of this agent", USUAL_AGENT)
        .option("--user", "keep it in your configuration, for all your projects"),
    async run(io, name: string, options: NewAgent) {
      const path = await createAgent(await io.project(), name, options);
      return {
        data: { name, path },
        view() {
          io.out(`${options.user ? path : shortPath(io.cwd, path)}\n`);
          io.err(dim(`Edit that file, then: skein chat --agent ${name}\n`));
        },
      };
    },
  }),
};

function agentRow(agent: AgentListing) {
  const { name, description, source, state, model, reasoning, problem } = agent;
  return {
    name,
    description,
    source,
    state,
    model,
    thinking: reasoning,
    tools: toolsOf(agent),
    problem: problem?.message,
    remarks: agent.remarks?.length ? agent.remarks : undefined,
  };
}
