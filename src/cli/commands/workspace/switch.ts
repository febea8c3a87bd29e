import type { Command } from "commander";
import { switchWorkspace } from "../../../gitstore/workspaces.js";
import type { Io } from "../../io.js";

export const example = "skein workspace switch clients";

export function define(command: Command, io: Io): void {
  command.argument("<name>", "an existing workspace").action(async (name: string) => {
    await switchWorkspace(name);
    io.out(`The current workspace is "${name}". Projects join it when you next use them.\n`);
  });
}
