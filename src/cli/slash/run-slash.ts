import { didYouMean } from "../../model/did-you-mean.js";
import { usageError } from "../../model/user-error.js";
import { cyan, styled } from "../../render/terminal/styled.js";
import { table } from "../../render/terminal/table.js";
import type { Io } from "../io.js";
import { reportError } from "../report-error.js";
import { parseSlash, splitWords } from "./parse-slash.js";
import { SESSION_COMMANDS } from "./session-commands.js";
import { SETTING_COMMANDS } from "./setting-commands.js";
import { type ChatSettings, DONE, type SlashCommand, type SlashOutcome } from "./slash-command.js";
import { TURN_COMMANDS } from "./turn-commands.js";

const BUILT_IN: SlashCommand[] = [
  ...SETTING_COMMANDS,
  ...TURN_COMMANDS,
  ...SESSION_COMMANDS.filter(({ name }) => !TURN_COMMANDS.some((command) => command.name === name)),
  { name: "help", summary: "List the commands", run: ({ io }) => help(io) },
  { name: "quit", summary: "Leave the chat", run: async () => ({ kind: "quit" }) },
  { name: "exit", summary: "The same as /quit", minor: true, run: async () => ({ kind: "quit" }) },
];

export async function slashCommands(_io: Io): Promise<SlashCommand[]> {
  return BUILT_IN;
}

/** Runs a message for which `parseSlash` holds. As with `execute`, errors are printed and set `io.exitCode`. */
export async function runSlash(message: string, chat: ChatSettings, io: Io): Promise<SlashOutcome> {
  try {
    const { name = "", text = "" } = parseSlash(message) ?? {};
    const commands = await slashCommands(io);
    const command = commands.find((item) => item.name === name);
    if (command) return await command.run({ text, chat, io });
    const guess = didYouMean(
      `/${name}`,
      commands.map((item) => `/${item.name}`),
    );
    throw usageError(
      "unknown-command",
      `there is no command /${name}`,
      guess ?? "see /help; to send it as a message, start with \\/",
    );
  } catch (error) {
    reportError(io, error);
    return DONE;
  }
}

const URGENT = new Set(["stop", "allow", "block", "answer", "approve", "reject", "pause", "cancel"]);

/** Stops and answers would be useless if they waited for the work that they are about. */
export function skipsQueue(message: string): boolean {
  const slash = parseSlash(message);
  if (!slash) return false;
  return URGENT.has(["session", "run"].includes(slash.name) ? (splitWords(slash.text)[0] ?? "") : slash.name);
}

async function help(io: Io): Promise<SlashOutcome> {
  const commands = (await slashCommands(io)).filter(({ minor }) => !minor);
  const rows = commands.map(({ name, usage = "", summary }) => [
    styled`${cyan(`/${name}`)} ${usage}`,
    summary,
  ]);
  io.out(
    table(
      ["Type", "To"],
      [
        ...rows,
        [cyan("!COMMAND"), "Run a command; the agent sees it next turn"],
        [cyan("!!COMMAND"), "Run a command that no model ever sees"],
        [cyan("@PATH"), "Attach a file or image"],
      ],
    ),
  );
  io.out("Verbs of /session and /change also work alone, as in /rename or /merge.\n");
  return DONE;
}
