import type { Project } from "../../gitstore/project.js";
import { defaultAgent } from "../../gitstore/workspaces.js";

import { usesAgent, type Workflow, type WorkflowNode } from "../../model/workflow/workflow.js";
import { chooseSpeaker } from "../turn/run-turn.js";

/** Names the agent of every node that needs one, so that a later change of default does not reach this run. */
export async function freezeAgents(
  project: Project,
  workflow: Workflow,
  defaults: { agent?: string; model?: string },
): Promise<Workflow> {
  const agents = [defaults.agent ?? defaultAgent() ?? "coder"];
  const nodes = workflow.nodes.map((node) =>
    usesAgent(node) ? { ...node, agents: node.agents ?? agents, model: node.model ?? defaults.model } : node,
  );
  const certain = nodes.filter((node) => node.agents && node.kind !== "merge" && !node.disabled && !node.if);
  const pools = new Map(certain.map((node) => [JSON.stringify([node.agents, node.model]), node]));
  for (const node of pools.values()) await assertCanSpeak(project, node);
  return { ...workflow, nodes };
}

/** A missing key or a misspelt model is found before a worktree is made or a command has run. */
async function assertCanSpeak(project: Project, { agents = [], model }: WorkflowNode): Promise<void> {
  const tries = agents.map((agent) => chooseSpeaker({ project, entries: [] }, { agent, model }));
  const errors = (await Promise.allSettled(tries)).map((tried) =>
    tried.status === "rejected" ? tried.reason : undefined,
  );
  if (errors.every(Boolean)) throw errors[0];
}
