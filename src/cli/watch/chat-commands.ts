import { toPlain } from "../../render/terminal/styled.js";
import type { ChatCommands } from "../../runner/watch/watch-context.js";
import { EXIT, type Io } from "../io.js";
import { sendTyped } from "../send-typed.js";
import { parseSlash, unescapeSlash } from "../slash/parse-slash.js";
import { duringTurn } from "../slash/slash-timing.js";

const CHAT_FILE_COLUMNS = 120;

/** What typed text means in a chat file: the same as in the terminal chat, with nobody there to be asked. */
export function chatCommands({ cwd, project }: Io): ChatCommands {
  return {
    send: (project, message, options) =>
      sendTyped(project, options?.literal ? message : unescapeSlash(message), options ?? {}),
    paceOf(message) {
      const slash = parseSlash(message);
      if (!slash) return undefined;
      const timing = duringTurn(message);
      if (timing === "stop" || timing === "now") return timing;
      return slash.name.toLowerCase() === "run" ? "alongside" : "queued";
    },
    async run(message, settings, { signal, print }) {
      const { runSlash } = await import("../slash/run-slash.js");
      const io: Io = {
        cwd,
        project,
        signal,
        interactive: false,
        resident: true,
        exitCode: EXIT.done,
        columns: CHAT_FILE_COLUMNS,
        rows: 50,
        out: (text) => print(toPlain(text)),
        err: (text) => print(toPlain(text)),
        raw: (data) => print(Buffer.from(data).toString()),
        ask: async () => undefined,
        readInput: async () => "",
      };
      const outcome = await runSlash(message, settings, io);
      if (outcome.kind === "quit") print("A chat file needs no leaving: close it, or delete it.\n");
      return { ...outcome, exitCode: io.exitCode, misused: io.exitCode === EXIT.usage };
    },
  };
}
