import type { Command } from "commander";
import { rerunNode } from "../../../runner/workflow/steer-run.js";
import type { Io } from "../../io.js";
import { type FollowOptions, followRun, withFollowOptions } from "../../runs/follow-run.js";

export const example = "skein run rerun kxqz test";

export function define(command: Command, io: Io): void {
  command
    .argument("<run>", "a run's id, or the start of it")
    .argument("<node>", "the first node to do again");
  withFollowOptions(command).action(async (id: string, node: string, options: FollowOptions) => {
    await followRun(io, options, async (controls) => rerunNode(await io.project(), id, node, controls));
  });
}
