import type { Command } from "commander";
import { plural } from "../../../model/plural.js";
import { abandonChange, reviveChange } from "../../../runner/changes/abandon-change.js";
import type { Io } from "../../io.js";
import { printResult } from "../../io.js";

export const example = `skein change abandon kxqz
skein change abandon --undo kxqz`;

export function define(command: Command, io: Io): void {
  command
    .argument("<target>", "a session, run or worktree")
    .option("--undo", "take it up again")
    .option("--json", "print the result as JSON")
    .action(async (target: string, options: { undo?: boolean; json?: boolean }) => {
      const project = await io.project();
      const result = await (options.undo
        ? reviveChange(project, target, { signal: io.signal })
        : abandonChange(project, target));
      const { name, branch, files } = result;
      const kept = branch ? `its work stays on ${branch}` : `put back ${plural(files.length, "file")}`;
      printResult(
        io,
        options,
        result,
        options.undo
          ? `${name} is open again.\n`
          : `Abandoned ${name}; ${kept}. Undo with: skein change abandon --undo ${name}\n`,
      );
    });
}
