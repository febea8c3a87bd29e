import type { Command } from "commander";
import { readWorkspaces } from "../../../gitstore/workspaces.js";
import { USUAL_AGENT } from "../../../model/agent/agent.js";
import { table } from "../../../render/terminal/table.js";
import { type Io, printJson } from "../../io.js";

export const example = "skein workspace list";

export function define(command: Command, io: Io): void {
  command.option("--json", "print the workspaces as JSON").action((options: { json?: boolean }) => {
    const { current, workspaces } = readWorkspaces();
    const rows = workspaces.map(({ name, agent = USUAL_AGENT, projects }) => ({
      name,
      current: name === current,
      agent,
      projects,
    }));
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
