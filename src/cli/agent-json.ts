import { toolsOf } from "../model/agent/tool-names.js";
import type { AgentListing } from "../runner/agents/list-agents.js";

export function agentRow(agent: AgentListing) {
  const { name, description, source, state, model, thinking, problem } = agent;
  return {
    name,
    description,
    source,
    state,
    model,
    thinking,
    tools: toolsOf(agent),
    problem: problem?.message,
  };
}
