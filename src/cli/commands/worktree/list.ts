import type { Command } from "commander";
import { worktreeRows } from "../../../gitstore/changes/worktree-rows.js";
import { worktreeTable } from "../../../render/terminal/change-view.js";
import type { Io } from "../../io.js";
import { printResult } from "../../io.js";

export const example = "skein worktree list";

export function define(command: Command, io: Io): void {
  command.option("--json", "print the worktrees as JSON").action(async (options: { json?: boolean }) => {
    const rows = await worktreeRows(await io.project());
    printResult(io, options, rows, worktreeTable(rows));
  });
}
