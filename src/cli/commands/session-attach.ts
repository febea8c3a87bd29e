import { messageOf } from "../../model/base/errors.js";
import { dim } from "../../render/text/styled.js";
import { ANSWER_KEYS, answerTo } from "../../runner/chat/typed-text.js";
import { attachSession } from "../../runner/operations/sessions/attach.js";
import { answerQuestion } from "../../runner/operations/sessions/control.js";
import { findSessionHere } from "../../runner/operations/sessions/on-worker.js";
import { steerSession } from "../../runner/operations/sessions/steer.js";
import { EXIT, type Io, type OutputFlags, printWarning } from "../io/io.js";
import { eventPrinter, printEnd } from "../io/print-turn.js";
import { defineCommand } from "./define-command.js";

type Asking = Parameters<typeof answerTo>[0];

const KEYS = ANSWER_KEYS.map(({ key, meaning }) => `${key}: ${meaning}`).join(", ");

export const commands = {
  "session attach": defineCommand({
    example: "skein session attach kxqz",
    streams: true,
    declare: (command) => command.argument("<id>", "a session id or prefix"),
    async run(io, prefix: string, flags: OutputFlags) {
      const project = await io.project();
      const id = await findSessionHere(project, prefix);
      const print = eventPrinter(io, flags);
      const over = new AbortController();
      let asking: Asking;
      let followed = false;
      const result = await attachSession(project, id, {
        signal: io.signal,
        onEvent(event) {
          if (event.kind === "begin" && io.interactive && !flags.json) {
            io.err(dim("Type a line to answer or steer. Ctrl-C leaves the turn running.\n"));
            passOnLines(io, id, () => asking, over.signal).catch((error) =>
              printWarning(io, messageOf(error)),
            );
          }
          followed = true;
          print(event, id);
          if (event.kind !== "question") return;
          asking = { question: event.question ?? undefined, choices: event.choices };
          if (event.question && !event.choices && !flags.json)
            io.err(dim(`${io.interactive ? KEYS : `skein session answer ${id} allow|block|session`}\n`));
        },
      }).finally(() => over.abort());
      if (result && !followed && !flags.json) io.out(result.text.replace(/(?<=[^\n])$/, "\n"));
      if (result) return printEnd(io, result, flags);
      if (io.signal.aborted) io.exitCode = EXIT.stopped;
      io.err(
        io.signal.aborted
          ? `\nIt goes on. Stop it with: skein session stop ${id}\n`
          : `${id} has no turn yet.\n`,
      );
    },
  }),
};

async function passOnLines(io: Io, id: string, asking: () => Asking, signal: AbortSignal): Promise<void> {
  const project = await io.project();
  for (let typed = await io.ask("", signal); typed !== undefined; typed = await io.ask("", signal)) {
    if (!typed.trim()) continue;
    const answer = answerTo(asking(), typed);
    try {
      await (answer ? answerQuestion(project, id, answer) : steerSession(project, id, typed));
      if (!answer) io.err(dim("The agent gets it after its current calls.\n"));
    } catch (error) {
      printWarning(io, `that line was not sent: ${messageOf(error)}`);
    }
  }
}
