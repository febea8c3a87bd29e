import type { Command } from "commander";
import { usageError } from "../../../model/user-error.js";
import { renameSessions } from "../../../runner/sessions/label-sessions.js";
import type { Io } from "../../io.js";
import { printHeaders } from "../../print-headers.js";

export const example = 'skein session rename kxqz "Fix the login test"';

export function define(command: Command, io: Io): void {
  command
    .usage("[options] <ids...> <title>")
    .argument("<words...>", "session ids or prefixes, then the title")
    .option("--json", "print the sessions as JSON")
    .action(async (words: string[], options: { json?: boolean }) => {
      // The title starts at the first word that does not look like an id, so it seldom needs quotes.
      const firstWord = words.findIndex((word, index) => index > 0 && !/^[k-z]{4,12}$/.test(word));
      const split = firstWord < 0 ? words.length - 1 : firstWord;
      if (split === 0)
        throw usageError("no-title", "there is no title after the id", `for example: ${example}`);
      printHeaders(
        io,
        await renameSessions(await io.project(), words.slice(0, split), words.slice(split).join(" ")),
        options.json,
      );
    });
}
