import { readWorkspaces, type Workspace } from "../gitstore/workspaces.js";
import { USUAL_AGENT } from "../model/agent/agent.js";

/** A workspace as the commands report it. */
export function workspaceRow(
  { name, agent = USUAL_AGENT, projects }: Workspace,
  current = readWorkspaces().current,
) {
  return { name, current: name === current, agent, projects };
}
