import type { Command } from "commander";
import { readWorkspaces } from "../../../gitstore/workspaces.js";
import { table } from "../../../render/terminal/table.js";
import { type Io, printJson } from "../../io.js";
import { workspaceRow } from "../../workspace-row.js";

export const example = "skein workspace list";

export function define(command: Command, io: Io): void {
  command.option("--json", "print the workspaces as JSON").action((options: { json?: boolean }) => {
    const rows = readWorkspaces().workspaces.map(workspaceRow);
    if (options.json) printJson(io, rows);
    else
      io.out(
        table(
          [" ", "NAME", "AGENT", "PROJECTS"],
          rows.map((row) => [row.current ? "*" : " ", row.name, row.agent, row.projects.join(", ")]),
        ),
      );
  });
}
