import { messageOf } from "../../model/base/errors.js";
import { oneLine } from "../../model/base/text.js";
import { taskLine } from "../../model/session/describe-call.js";
import { clearingText, steerLabel } from "../../model/session/describe-entries.js";
import { failedOutright, isForPeople, type ToolCall } from "../../model/session/entry.js";
import type { EntryEvent } from "../../model/session/live-entry.js";
import { COMPACTED_LINE, planLines, stepLine } from "../../render/text/step-line.js";
import { cyan, dim, type Printable, styled, yellow } from "../../render/text/styled.js";
import { type Chat, openChat } from "../../runner/chat/chat.js";
import type { ChatOptions, ChatOutcome, SubmitOptions } from "../../runner/chat/chat-events.js";
import { ANSWER_KEYS, answerTo } from "../../runner/chat/typed-text.js";
import type { SendOptions, SendResult } from "../../runner/operations/sessions/send.js";
import {
  EXIT,
  errorJson,
  type Io,
  letGo,
  type OutputFlags,
  printJson,
  printWarning,
  reportError,
} from "./io.js";

/** Sends a finished message from a shell. Throws if it could not be recorded. */
export async function printTurn(io: Io, message: string, prepared: SendOptions, flags: OutputFlags) {
  const outcome = await submitOnce(io, message, { prepared, flags });
  if (outcome.kind === "unsent" || outcome.kind === "broken") throw outcome.error;
}

/** The shell's front to the chat: submits one text, prints what comes of it, and sets the exit code. */
export async function submitOnce(
  io: Io,
  text: string,
  { flags, input, prepared, ...options }: ChatOptions & SubmitOptions & { flags: OutputFlags },
): Promise<ChatOutcome> {
  const { json } = flags;
  const print = eventPrinter(io, flags);
  let asking = new AbortController();
  const chat: Chat = openChat(await io.project(), {
    ...options,
    // Whoever detaches a turn is notified of its questions, and can attach to answer.
    attended: !json && (io.interactive || flags.detach),
    unseen: flags.detach,
    columns: () => io.columns,
    onEvent(event) {
      // A command line deals with Ctrl-C in its own way.
      if (event.kind === "started" && !event.job.slash?.command.isCommandLine) {
        if (io.signal.aborted) chat.stop();
        io.signal.addEventListener("abort", () => chat.stop());
      }
      if (event.kind === "output") io[event.channel](event.styled);
      if (event.kind !== "entry") return;
      print(event.event, event.session);
      if (event.event.kind !== "question") return;
      asking.abort();
      asking = new AbortController();
      if (!event.job.question) return;
      if (json) io.err(styled`${yellow(event.job.question)}\n`);
      askForAnswer(io, chat, asking.signal).catch((error) => printWarning(io, messageOf(error)));
    },
  });
  const outcome = await chat.submit(text, { input, prepared });
  if (outcome.kind === "sent") printEnd(io, outcome.result, flags);
  else if (outcome.kind === "ran" && outcome.error) reportError(io, outcome.error);
  await chat.close();
  return outcome;
}

/** What the flags ask to see of a turn while it runs. */
export function eventPrinter(io: Io, flags: OutputFlags): (event: EntryEvent, session: string) => void {
  if (flags.events)
    return (event, session) => {
      // The journal begins an entry as interrupted, which is how a kill would leave it.
      const running = event.kind === "begin" && { entry: { ...event.entry, status: "running" } };
      printJson(io, { ...event, ...running, session });
    };
  if (!flags.detach) return flags.json ? () => {} : entryPrinter(io);
  return ({ kind }, session) => {
    if (kind !== "begin") return;
    if (flags.json) printJson(io, { session, status: "running", text: "" });
    else {
      io.err(dim(`Join it with: skein session attach ${session}\n`));
      io.out(`${session}\n`);
    }
    letGo(io);
  };
}

export function printEnd(io: Io, result: SendResult, { json, events }: OutputFlags): void {
  const { session, status, text, entry, error } = result;
  if (json)
    printJson(io, { kind: events && "result", session, status, text, error: error && errorJson(error) });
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
async function askForAnswer(io: Io, chat: Chat, signal: AbortSignal): Promise<void> {
  const { session } = chat.settings;
  const [form, question] = chat.job?.choices
    ? ["TEXT", "Your answer: "]
    : ["allow|block|session", `${ANSWER_KEYS.map(({ key, meaning }) => `${key}: ${meaning}`).join(", ")}? `];
  io.err(dim(`Answer from another terminal: skein session answer ${session} ${form}\n`));
  for (
    let typed = await io.ask(question, signal);
    typed !== undefined;
    typed = await io.ask(question, signal)
  ) {
    const answer = answerTo(chat.job, typed);
    if (answer) return chat.answer(answer);
  }
}

function whatNext({ session, status, entry }: SendResult): string {
  const next = failedOutright(entry)
    ? `Send it again with: skein chat --retry ${session}`
    : `Continue with: skein chat -s ${session}`;
  if (status === "completed" && entry.kind === "turn" && entry.mode === "plan")
    return `Accept the plan with: skein session accept ${session}\nRevise it with: skein chat -s ${session}`;
  // Work on a skein branch is not in the folder that the person is looking at.
  const work =
    "commit" in entry && entry.commit ? `See the changes with: skein change diff ${session}\n` : "";
  return work + (status === "completed" ? next : `${status}; your message is recorded. ${next}`);
}

/** Prints a turn as it happens: the agent's words on stdout, its reasoning and steps on stderr. */
function entryPrinter(io: Io): (event: EntryEvent) => void {
  const calls = new Map<string, ToolCall>();
  let openLine: "out" | "err" | undefined;
  const endLine = () => {
    if (openLine) io[openLine]("\n");
    openLine = undefined;
  };
  const stream = (channel: "out" | "err", text: string, shown: Printable) => {
    if (openLine !== channel) endLine();
    io[channel](shown);
    openLine = text.endsWith("\n") ? undefined : channel;
  };
  const line = (text: Printable) => {
    endLine();
    io.err(styled`${text}\n`);
  };
  return (event) => {
    if (event.kind === "text" || event.kind === "output") stream("out", event.text, event.text);
    else if (event.kind === "reasoning") stream("err", event.text, dim(event.text));
    else if (event.kind === "question" && event.question) line(yellow(event.question));
    // An update, such as a snapshot's, can come between two words of a reply.
    else if (event.kind === "step" || (event.kind === "update" && event.fields.ended)) endLine();
    if (event.kind === "begin" && event.entry.kind === "shell" && event.entry.private)
      line(dim("Not sent to AI"));
    const started = event.kind === "tool-start" && calls.get(event.call);
    // Only a command can take long enough to be worth a line of its own before it ends.
    if (started && !["read", "write", "edit", "todo", "ask"].includes(started.name)) line(stepLine(started));
    if (event.kind !== "step") return;
    const { step } = event;
    if (step.kind === "reply") for (const call of step.calls) calls.set(call.id, call);
    else if (step.kind === "steer")
      line(styled`${cyan(`> ${oneLine(step.text, 200)}`)} ${dim(`(${steerLabel(step)})`)}`);
    else if (step.kind === "clearing") line(dim(clearingText(step)));
    else if (step.kind === "summary") line(COMPACTED_LINE);
    else if (step.kind === "note" && isForPeople(step)) line(dim(step.text.split("\n").at(-1) ?? ""));
    else if (step.kind === "result") {
      const call = calls.get(step.call);
      if (call) for (const shown of planLines(call, step) ?? [stepLine(call, step)]) line(shown);
      for (const task of step.tasks ?? []) line(dim(`  ${taskLine(task)}`));
    }
  };
}
