import { UserError, usageError } from "../../model/base/errors.js";
import {
  compactedText,
  resetText,
  stoppedText,
  switchedText,
} from "../../render/terminal/session-results.js";
import { styled } from "../../render/text/styled.js";
import { answerQuestion, stopSession } from "../../runner/operations/sessions/control.js";
import { findSessionHere } from "../../runner/operations/sessions/on-worker.js";
import { answeredText } from "../../runner/turn/ask-permission.js";
import { asUserError } from "../io/io.js";
import { defineCommand } from "./define-command.js";

export const commands = {
  "session steer": defineCommand({
    example: 'skein session steer kxqz "Leave the public API as it is"',
    declare: (command) =>
      command
        .argument("<id>", "a session id or prefix")
        .argument("<message...>", "what the model gets after its current calls; - reads standard input"),
    async run(io, id: string, words: string[]) {
      const { steerSession } = await import("../../runner/operations/sessions/steer.js");
      const { attachMentions } = await import("../../runner/chat/mentions.js");
      const { keepUnsent } = await import("../../runner/chat/unsent.js");
      const piped = words.at(-1) === "-";
      const typed = (piped ? words.slice(0, -1) : words).join(" ");
      const message = [typed, piped ? await io.readInput() : ""].filter((part) => part.trim()).join("\n\n");
      try {
        const project = await io.project();
        const session = await findSessionHere(project, id);
        const attachments = await attachMentions(project, message, session, { literal: piped });
        const result = await steerSession(project, session, message, { attachments });
        return { data: result, view: `${result.session} gets the message after its current calls.\n` };
      } catch (cause) {
        const error = asUserError(cause);
        if (["empty-message", "agent-shell", "not-sent"].includes(error.code)) throw error;
        const kept = keepUnsent({ message, options: { session: id, literal: true } }, error);
        throw new UserError(error.code, error.message, `${error.hint}\n${kept}`, error.kind);
      }
    },
  }),

  "session accept": defineCommand({
    example: 'skein session accept kxqz "Skip the third step"',
    declare: (command) =>
      command.argument("<id>", "a session id or prefix").argument("[remarks...]", "what to send with it"),
    async run(io, id: string, remarks: string[], flags: { json?: boolean }) {
      const { planAcceptance } = await import("../../runner/operations/sessions/plan.js");
      const { printTurn } = await import("../io/print-turn.js");
      const { message, options } = await planAcceptance(await io.project(), id, remarks.join(" "));
      await printTurn(io, message, options, flags);
    },
  }),

  "session stop": defineCommand({
    example: "skein session stop kxqz",
    declare: (command) => command.argument("<id>", "a session id or prefix"),
    async run(io, id: string) {
      const result = await stopSession(await io.project(), id);
      return { data: result, view: stoppedText(result) };
    },
  }),

  "session answer": defineCommand({
    example: "skein session answer kxqm allow",
    declare: (command) =>
      command
        .argument("<id>", "the blocked session")
        .argument(
          "<answer>",
          "allow, block or session (allow its like from now on); or text, if the agent asks",
        ),
    async run(io, id: string, answer: string) {
      const answered = await answerQuestion(await io.project(), id, answer);
      return { data: answered, view: styled`${answeredText(answered)}` };
    },
  }),

  "session switch": defineCommand({
    example: "skein session switch kxqz --agent reviewer",
    declare: (command) =>
      command
        .argument("<id>", "a session id or prefix")
        .option("--agent <name>", "the agent, which brings its own model if it names one")
        .option("--model <provider/model>", "the model"),
    async run(io, id: string, options: { agent?: string; model?: string }) {
      const { switchSession } = await import("../../runner/operations/sessions/conversation.js");
      if (!options.agent && !options.model)
        throw usageError("no-choice", "there is nothing to switch to", "give --agent or --model");
      const result = await switchSession(await io.project(), id, options);
      return { data: result, view: switchedText(result) };
    },
  }),

  "session compact": defineCommand({
    example: 'skein session compact kxqz "Keep the list of failing tests"',
    declare: (command) =>
      command
        .argument("<id>", "a session id or prefix")
        .argument("[focus...]", "what the summary should dwell on"),
    async run(io, id: string, focus: string[]) {
      const { compactSession } = await import("../../runner/operations/sessions/conversation.js");
      const result = await compactSession(await io.project(), id, {
        focus: focus.join(" "),
        signal: io.signal,
      });
      return { data: result, view: compactedText(result) };
    },
  }),

  "session reset": defineCommand({
    example: "skein session reset kxqz",
    declare: (command) => command.argument("<id>", "a session id or prefix"),
    async run(io, id: string) {
      const { resetSession } = await import("../../runner/operations/sessions/conversation.js");
      const result = await resetSession(await io.project(), id);
      return { data: result, view: resetText(result) };
    },
  }),
};
