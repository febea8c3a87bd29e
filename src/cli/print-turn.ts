import { dim } from "../render/terminal/styled.js";
import type { SendOptions, SendResult } from "../runner/turn/send-message.js";
import { entryPrinter } from "./entry-printer.js";
import { EXIT, type Io, printJson } from "./io.js";
import { reportError } from "./report-error.js";
import { sendTyped } from "./send-typed.js";

/** Sends one message from a shell: prints the turn as it happens and how it ended, and sets the exit code. */
export async function printTurn(io: Io, message: string, options: SendOptions, { json }: { json?: boolean }) {
  const { signal } = io;
  const print = json ? undefined : entryPrinter(io);
  const result = await sendTyped(await io.project(), message, {
    ...options,
    signal,
    onEvent(event) {
      print?.(event);
    },
  });
  const { session, status, text, entry, error } = result;
  const failure = error && { code: error.code, message: error.message, hint: error.hint };
  if (json) printJson(io, { session, status, text, error: failure });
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

function whatNext({ session, status, entry }: SendResult): string {
  const next =
    status === "failed" && entry.kind === "turn" && entry.steps.every(({ kind }) => kind === "note")
      ? `Send it again with: skein chat --retry ${session}`
      : `Continue with: skein chat -s ${session}`;
  return status === "completed" ? next : `${status}; your message is recorded. ${next}`;
}
