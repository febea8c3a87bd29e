import type { Command } from "commander";
import { changeStatus } from "../../../gitstore/changes/change-status.js";
import { changeView } from "../../../render/terminal/change-view.js";
import { onChangeSet } from "../../change-command.js";
import type { Io } from "../../io.js";
import { printResult } from "../../io.js";

export const example = "skein change status kxqz";

export function define(command: Command, io: Io): void {
  onChangeSet(command).action(async (target: string | undefined, options: { json?: boolean }) => {
    const status = await changeStatus(await io.project(), target);
    printResult(io, options, status, changeView(status));
  });
}
