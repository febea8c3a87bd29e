import type { Command } from "commander";
import { usageError } from "../../../model/user-error.js";
import { tagSessions } from "../../../runner/sessions/label-sessions.js";
import { collect } from "../../arguments.js";
import type { Io } from "../../io.js";
import { printHeaders } from "../../print-headers.js";

export const example = `skein session tag kxqz bug
skein session tag kxqz lmvt --add login --remove bug`;

export function define(command: Command, io: Io): void {
  command
    .argument("<ids...>", "session ids or prefixes; without --add or --remove, the last word is a tag to add")
    .option("--add <tag>", "add a tag (repeatable)", collect)
    .option("--remove <tag>", "remove a tag (repeatable)", collect)
    .option("--json", "print the sessions as JSON")
    .action(async (words: string[], options: { add?: string[]; remove?: string[]; json?: boolean }) => {
      const [ids, change] =
        options.add || options.remove ? [words, options] : [words.slice(0, -1), { add: words.slice(-1) }];
      if (ids.length === 0)
        throw usageError("no-tag", "there is no tag after the id", "name one, or use --add or --remove");
      printHeaders(io, await tagSessions(await io.project(), ids, change), options.json);
    });
}
