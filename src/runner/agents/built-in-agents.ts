import type { Agent } from "../../model/agent/agent.js";
import { USUAL_AGENT } from "../../model/agent/agent.js";
import { READ_ONLY_TOOLS } from "../../model/agent/tool-names.js";
import coder from "./coder.md?text";
import type { AgentListing } from "./list-agents.js";
import planner from "./planner.md?text";
import reviewer from "./reviewer.md?text";

const AGENTS: readonly Agent[] = [
  { name: USUAL_AGENT, description: "Changes code and checks its work", prompt: coder },
  {
    name: "reviewer",
    description: "Reviews changes; cannot alter files",
    prompt: reviewer,
    tools: READ_ONLY_TOOLS,
  },
  {
    name: "planner",
    description: "Writes a workflow for a job",
    prompt: planner,
    tools: [...READ_ONLY_TOOLS, "read-workflows", "write-workflows"],
  },
];

export const BUILT_IN_AGENTS = AGENTS.map(
  (agent): AgentListing => ({ ...agent, source: "built in", state: "ready" }),
);
