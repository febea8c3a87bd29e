import { markRead } from "../gitstore/sessions/unread.js";
import { failedOutright } from "../model/session/unanswered-turn.js";
import { messageOf } from "../model/user-error.js";
import { dim, styled, yellow } from "../render/terminal/styled.js";
import type { SendOptions, SendResult } from "../runner/turn/send-message.js";
import { entryPrinter } from "./entry-printer.js";
import { EXIT, type Io, printJson, printWarning } from "./io.js";
import { errorJson, reportError } from "./report-error.js";
import { sendTyped } from "./send-typed.js";
import { ANSWER_KEYS, parseAnswer } from "./typed-answer.js";

/** Sends one message from a shell: prints the turn as it happens and how it ended, and sets the exit code. */
export async function printTurn(io: Io, message: string, options: SendOptions, { json }: { json?: boolean }) {
  const { signal } = io;
  const print = json ? undefined : entryPrinter(io);
  const project = await io.project();
  let asking = new AbortController();
  const result = await sendTyped(project, message, {
    ...options,
    signal,
    onEvent(event, _entry, session) {
      print?.(event);
      if (event.kind !== "question") return;
      asking.abort();
      asking = new AbortController();
      if (!event.question) return;
      if (json) io.err(styled`${yellow(event.question)}\n`);
      askForAnswer(io, session, asking.signal).catch((error) => printWarning(io, messageOf(error)));
    },
  });
  markRead(project.repo, result.session);
  const { session, status, text, entry, error } = result;

  if (json) printJson(io, { session, status, text, error: error && errorJson(error) });
  if (error) reportError(io, error);
  if (!json) io.err(dim(`${whatNext(result)}\n`));
  const commandFailed = entry.kind === "shell" && entry.exitCode !== 0;
  io.exitCode = {
    completed: commandFailed ? EXIT.failed : EXIT.done,
    interrupted: EXIT.stopped,
    failed: EXIT.failed,
    blocked: EXIT.waiting,
  }[status];
}

/** The turn waits either way: `signal` aborts when it has its answer, from here or elsewhere. */
async function askForAnswer(io: Io, session: string, signal: AbortSignal): Promise<void> {
  io.err(dim(`Answer from another terminal: skein session answer ${session} allow|block|session\n`));
  const question = `${ANSWER_KEYS.map(({ key, meaning }) => `${key}: ${meaning}`).join(", ")}? `;
  for (
    let typed = await io.ask(question, signal);
    typed !== undefined;
    typed = await io.ask(question, signal)
  ) {
    const answer = parseAnswer(typed);
    if (!answer) continue;
    const { answerQuestion } = await import("../runner/hooks/answer-question.js");
    await answerQuestion(await io.project(), session, answer);
    return;
  }
}

function whatNext({ session, status, entry }: SendResult): string {
  const next = failedOutright(entry)
    ? `Send it again with: skein chat --retry ${session}`
    : `Continue with: skein chat -s ${session}`;
  // Work on a skein branch is not in the folder that the person is looking at.
  const work =
    "commit" in entry && entry.commit ? `See the changes with: skein change diff ${session}\n` : "";
  return work + (status === "completed" ? next : `${status}; your message is recorded. ${next}`);
}
