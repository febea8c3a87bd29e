import { type Desk, syncDesk } from "../../gitstore/desk/sync-desk.js";
import { placesOf } from "../../gitstore/extensions/places.js";
import type { Project } from "../../gitstore/project.js";
import type { Agent } from "../../model/agent/agent.js";
import type { UserError } from "../../model/user-error.js";
import { BUILT_IN_AGENTS } from "./built-in-agents.js";

export interface AgentListing extends Agent {
  /** Its file, or "built in". */
  source: string;
  state: "ready" | "disabled" | "untrusted" | "invalid";
  /** Why it is invalid. */
  problem?: UserError;
}

/** One agent for each name: the project's, else the user's, else the built-in one. */
export async function listAgents(project: Project): Promise<AgentListing[]> {
  return agentsIn(project, await syncDesk(project));
}

export async function agentsIn(project: Project, desk: Desk): Promise<AgentListing[]> {
  const hasFiles =
    desk.problems.length > 0 || placesOf(project, "agents").length > 0 || (await desk.view.find("agents"));
  const agents = hasFiles
    ? await (await import("./read-agents.js")).readAgents(project, desk)
    : BUILT_IN_AGENTS;
  return agents.toSorted((a, b) => (a.name < b.name ? -1 : 1));
}
