import type { Command } from "commander";
import { createWorkspace } from "../../../gitstore/workspaces.js";
import type { Io } from "../../io.js";

export const example = "skein workspace new clients";

export function define(command: Command, io: Io): void {
  command.argument("<name>", "its name").action(async (name: string) => {
    await createWorkspace(name);
    io.out(`Made the workspace "${name}". Choose it with \`skein workspace switch\`.\n`);
  });
}
