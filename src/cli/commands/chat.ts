import { type Command, Option } from "commander";
import { latestSession } from "../../gitstore/sessions/latest-session.js";
import { saveUnsentMessage } from "../../gitstore/unsent-message.js";
import type { ReasoningLevel } from "../../model/session/entry.js";
import { UserError, usageError } from "../../model/user-error.js";
import { dim } from "../../render/terminal/styled.js";
import { type SendOptions, type SendResult, sendMessage } from "../../runner/turn/send-message.js";
import { entryPrinter } from "../entry-printer.js";
import { EXIT, type Io, printJson } from "../io.js";
import { asUserError, reportError } from "../report-error.js";

interface Options {
  session?: string;
  continue?: boolean;
  agent?: string;
  model?: string;
  reasoning?: ReasoningLevel;
  worktree?: string;
  isolate?: boolean;
  from?: string;
  json?: boolean;
}

export const example = `skein chat "Why does the login test fail?"
skein chat -c "Fix it"`;

export function define(command: Command, io: Io): void {
  const newOnly = (flags: string, description: string) =>
    new Option(flags, description).conflicts(["session", "continue"]);
  command
    .argument("[message...]", "the message, - to read it from standard input, or !COMMAND to run a command")
    .option("-s, --session <id>", "continue this session")
    .addOption(new Option("-c, --continue", "continue this worktree's latest session").conflicts("session"))
    .option("--agent <name>", "talk to this agent from now on")
    .option("--model <provider/model>", "use this model from now on")
    .addOption(
      new Option("--reasoning <level>", "how hard to think about this message").choices([
        "off",
        "low",
        "medium",
        "high",
      ]),
    )
    .addOption(newOnly("--worktree <name>", "start the session in an existing worktree"))
    .addOption(newOnly("--isolate", "start the session in a new worktree on a skein branch"))
    .addOption(newOnly("--from <ref>", "start that branch here"))
    .option("--json", "print the result as JSON")
    .action(async (words: string[], options: Options) => {
      if (words.length === 0)
        throw usageError("no-message", "there is no message to send", 'run `skein chat "your message"`');
      const message = words.join(" ") === "-" ? await io.readInput() : words.join(" ");
      report(io, await send(io, message, options), options);
    });
}

async function send(io: Io, message: string, options: Options): Promise<SendResult> {
  const { signal } = io;
  const { agent, model, reasoning, worktree, isolate, from } = options;
  try {
    const project = await io.project();
    const session: SendOptions["session"] = options.continue
      ? await latestSession(project)
      : (options.session ?? { worktree, isolate, from });
    return await sendMessage(project, message, {
      session,
      agent,
      model,
      reasoning,
      signal,
      onEvent: options.json ? undefined : entryPrinter(io),
    });
  } catch (cause) {
    const error = asUserError(cause);
    if (error.code === "empty-message") throw error;
    throw new UserError(error.code, error.message, `${error.hint}\n${keep(message)}`, error.kind);
  }
}

function keep(message: string): string {
  try {
    return `Your message is kept; send it with: skein chat - < ${saveUnsentMessage(message)}`;
  } catch {
    return `Your message could not be saved. It was:\n${message}`;
  }
}

function report(io: Io, { session, status, text, entry, error }: SendResult, options: Options): void {
  if (options.json)
    printJson(io, {
      session,
      status,
      text,
      error: error && { code: error.code, message: error.message, hint: error.hint },
    });
  if (error) reportError(io, error);
  if (!options.json)
    io.err(
      dim(
        `${status === "completed" ? "" : `${status}; your message is recorded. `}Continue with: skein chat -s ${session}\n`,
      ),
    );
  const commandFailed = entry.kind === "shell" && entry.exitCode !== 0;
  io.exitCode = {
    completed: commandFailed ? EXIT.failed : EXIT.done,
    interrupted: EXIT.stopped,
    failed: EXIT.failed,
    blocked: EXIT.waiting,
  }[status];
}
