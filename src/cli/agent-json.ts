import { DEFAULT_TOOLS } from "../model/agent/tool-names.js";
import type { AgentListing } from "../runner/agents/list-agents.js";

export function agentRow(agent: AgentListing) {
  const {
    name,
    description,
    source,
    state,
    model,
    thinking,
    tools = DEFAULT_TOOLS,
    deniedTools,
    problem,
  } = agent;
  const allowed = tools.filter((tool) => !deniedTools?.includes(tool));
  return { name, description, source, state, model, thinking, tools: allowed, problem: problem?.message };
}
