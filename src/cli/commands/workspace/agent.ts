import type { Command } from "commander";
import { currentWorkspace, setDefaultAgent } from "../../../gitstore/workspaces.js";
import { loadAgent } from "../../../runner/agents/load-agent.js";
import type { Io } from "../../io.js";

export const example = "skein workspace agent reviewer";

export function define(command: Command, io: Io): void {
  command.argument("<agent>", "the agent that new sessions start with").action(async (name: string) => {
    const agent = await loadAgent(await io.project(), name);
    await setDefaultAgent(agent.name);
    io.out(`New sessions in the workspace "${currentWorkspace().name}" start with ${agent.name}.\n`);
  });
}
