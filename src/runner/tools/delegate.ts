import { oneLine } from "../../model/base/text.js";
import type { Agent } from "../../model/extensions/agent.js";
import { catalogue } from "../../model/extensions/catalogue.js";
import type { BuiltInTool, ToolContext, ToolOutput } from "./tool.js";

const MOST_TASKS = 8;

export interface SubagentTask {
  prompt: string;
  agent?: string;
  isolate?: boolean;
}

/** The turn's side of delegation. */
export interface Subagents {
  /** Those that can be given a task. */
  agents(): Promise<Agent[]>;
  /** The agent of a hook or skill may have a model and a time limit of its own, or be kept from changing anything. */
  run(
    tasks: readonly SubagentTask[],
    options?: {
      model?: string;
      signal?: AbortSignal;
      onlyLooks?: boolean;
      showOutput?: ToolContext["showOutput"];
    },
  ): Promise<ToolOutput>;
}

export async function delegateTool(subagents: Subagents): Promise<BuiltInTool<"delegate">> {
  const listed = (await subagents.agents()).map(({ name, description = "" }) => ({
    name,
    description: oneLine(description, 400),
  }));
  return {
    description: `Run up to ${MOST_TASKS} subagents in parallel and get their answers. Use it for large, independent tasks. Each sees only its prompt. Agents:${catalogue(listed)}`,
    mayChangeFiles: true,
    concurrent: true,
    async run({ tasks }, { showOutput }) {
      if (tasks.length === 0 || tasks.length > MOST_TASKS)
        throw new Error(`tasks must be a list of 1 to ${MOST_TASKS} objects, so no subagent was started.`);
      return subagents.run(tasks, { showOutput });
    },
  };
}
