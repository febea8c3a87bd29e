import { type Command, Option } from "commander";
import { dropKeptMessage, keepMessage, readKeptMessage } from "../../gitstore/kept-messages.js";
import { latestSession } from "../../gitstore/sessions/latest-session.js";
import { REASONING_LEVELS } from "../../model/session/choices.js";
import { UserError, usageError } from "../../model/user-error.js";
import type { Io } from "../io.js";
import { printTurn } from "../print-turn.js";
import { asUserError } from "../report-error.js";
import { parseSlash, unescapeSlash } from "../slash/parse-slash.js";
import type { ChatSettings } from "../slash/slash-command.js";

interface Options extends Omit<ChatSettings, "session"> {
  session?: string;
  continue?: boolean;
  worktree?: string;
  isolate?: boolean;
  from?: string;
  retry?: string | true;
  json?: boolean;
}

export const example = `skein chat
skein chat "Why does @test/login.ts fail?"
skein chat -c "Fix it"
git diff | skein chat "Review this" -`;

export function define(command: Command, io: Io): void {
  const newOnly = (flags: string, description: string) =>
    new Option(flags, description).conflicts(["session", "continue"]);
  command
    .argument("[message...]", "the message, !COMMAND or /COMMAND; a final - adds standard input")
    .option("-s, --session <id>", "continue this session")
    .addOption(new Option("-c, --continue", "continue this worktree's latest session").conflicts("session"))
    .option("--agent <name>", "talk to this agent from now on")
    .option("--model <provider/model>", "use this model from now on")
    .addOption(
      new Option("--reasoning <level>", "how hard to think about this message").choices(REASONING_LEVELS),
    )
    .addOption(newOnly("--worktree <name>", "start the session in an existing worktree"))
    .addOption(newOnly("--isolate", "start the session in a new worktree on a skein branch"))
    .addOption(newOnly("--from <ref>", "start that branch here"))
    .option("--retry [id]", "send a failed message again (default: the latest session's)")
    .option("--json", "print the result as JSON")
    .action(async (words: string[], options: Options) => {
      if (options.retry && words.length > 0)
        throw usageError("conflicting-options", "--retry takes no message", "leave one of them out");
      if (options.retry) return retry(io, options);
      if (words.length > 0 || !process.stdin.isTTY)
        return sendOrKeep(io, await messageFrom(words, io), options);
      if (options.json || !io.interactive || !process.stdout.isTTY || process.env.TERM === "dumb") {
        throw usageError(
          "no-message",
          "there is no message, and the terminal chat needs a terminal to draw on",
          'run `skein chat "your message"`',
        );
      }
    });
}

/** Input is read only when it is asked for or is all there is, since a caller may never close it. */
async function messageFrom(words: readonly string[], io: Io): Promise<string> {
  if (words.length > 0 && words.at(-1) !== "-") return words.join(" ");
  return [words.slice(0, -1).join(" "), await io.readInput()].filter(Boolean).join("\n\n");
}

async function settingsFrom(io: Io, options: Options): Promise<ChatSettings> {
  const { agent, model, reasoning, mode, worktree, isolate, from } = options;
  const session = options.continue
    ? await latestSession(await io.project())
    : (options.session ?? { worktree, isolate, from });
  return { session, agent, model, reasoning, mode };
}

async function send(io: Io, message: string, options: Options): Promise<void> {
  const chat = await settingsFrom(io, options);
  if (!parseSlash(message)) return printTurn(io, unescapeSlash(message), chat, options);
  const outcome = await (await import("../slash/run-slash.js")).runSlash(message, chat, io);
  if (outcome.kind === "send")
    await printTurn(io, outcome.message, { ...chat, annotates: outcome.annotates, literal: true }, options);
}

async function sendOrKeep(io: Io, message: string, options: Options): Promise<void> {
  try {
    await send(io, message, options);
  } catch (cause) {
    const error = asUserError(cause);
    if (error.code === "empty-message") throw error;
    throw new UserError(error.code, error.message, `${error.hint}\n${keep(message, options)}`, error.kind);
  }
}

function keep(message: string, options: Options): string {
  try {
    const { id, path } = keepMessage(message, { ...options, json: undefined });
    return `Your message is kept in ${path}\nSend it again with: skein chat --retry ${id}`;
  } catch {
    return `Your message could not be saved. It was:\n${message}`;
  }
}

/** The id is a kept message's or a session's. Options given now replace those of the first try. */
async function retry(io: Io, options: Options): Promise<void> {
  const id = options.retry === true ? undefined : options.retry;
  const kept = id && readKeptMessage(id);
  if (!kept)
    return send(io, "/retry", {
      ...options,
      session: id ?? options.session,
      continue: !id && !options.session,
    });
  const elsewhere =
    options.session ?? options.continue ?? options.worktree ?? options.isolate ?? options.from;
  const { agent, model, reasoning, mode }: Options = kept.options;
  await send(io, kept.message, {
    ...(elsewhere ? { agent, model, reasoning, mode } : kept.options),
    ...options,
  });
  dropKeptMessage(id);
}
