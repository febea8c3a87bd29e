import type { Command } from "commander";
import type { Io } from "../../io.js";
import { defineStateChange } from "../../runs/define-state-change.js";

export const example = "skein workflow ready nightly";

export function define(command: Command, io: Io): void {
  defineStateChange(command, io, "ready");
}
