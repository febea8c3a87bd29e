import { syncDesk } from "../../gitstore/desk/sync-desk.js";
import type { Project } from "../../gitstore/project.js";
import { defaultAgent } from "../../gitstore/workspaces.js";
import type { Agent } from "../../model/agent/agent.js";
import { didYouMean } from "../../model/did-you-mean.js";
import { untrusted } from "../../model/trust-item.js";
import { usageError } from "../../model/user-error.js";
import { type AgentListing, agentsIn } from "./list-agents.js";

export type { Agent };

/** The agent as it is configured right now; without a name, the default one. */
export async function loadAgent(project: Project, requested?: string): Promise<Agent> {
  const name = requested ?? defaultAgent();
  const agents = await agentsIn(project, await syncDesk(project));
  if (requested === undefined && !agents.some((listed) => listed.name === name)) {
    const hint = "name one with --agent, or change the default with `skein workspace agent`";
    throw usageError("unknown-agent", `the workspace's default agent, ${name}, is not in this project`, hint);
  }
  const agent = pickAgent(agents, name);
  if (agent.state === "untrusted")
    throw untrusted(`the agent ${name} is in ${agent.source}, which you have not trusted`);
  if (agent.problem) throw agent.problem;
  if (agent.disabled) {
    const hint = `choose another with --agent, or remove \`disabled\` from ${agent.source}`;
    throw usageError("agent-disabled", `the agent ${name} is disabled`, hint);
  }
  return agent;
}

export function pickAgent(agents: readonly AgentListing[], name: string): AgentListing {
  const agent = agents.find((listed) => listed.name === name);
  if (agent) return agent;
  const names = agents.map((listed) => listed.name);
  const hint = didYouMean(name, names) ?? `the agents are ${names.join(", ")}`;
  throw usageError("unknown-agent", `no agent is named "${name}"`, hint);
}
