import { type ParseArgsConfig, parseArgs } from "node:util";
import type { Project } from "../../gitstore/record/project.js";
import { messageOf, usageError } from "../../model/base/errors.js";
import type { Printable } from "../../render/text/styled.js";
import type { SendOptions } from "../operations/sessions/send.js";
import type { ChatSettings } from "./chat-session.js";
import { splitWords } from "./typed-text.js";

/** What a chat does with a command while it is busy. `stop` is `now` for the one that ends the chat's own work. */
export type SlashTiming = "now" | "stop" | "queued" | "refused";

/** `state` is a word or two, for a column before the note. */
export type SlashChoice = string | { value: string; note: string; state?: string };

/** One row of the slash table. */
export interface SlashCommand {
  name: string;
  /** Its arguments, as help shows them. */
  usage?: string;
  summary: string;
  /** Left out of the overview, though it still completes. */
  minor?: boolean;
  /** Default: queued. A function is given what follows the name. */
  duringTurn?: SlashTiming | ((text: string) => SlashTiming);
  /** It may run for long, so in an unattended chat it holds up nothing once its turn has come. */
  alongside?: true;
  /** It stands for a command line, which the front runs. */
  isCommandLine?: true;
  /** The words after `skein` that do the same, and that answer for it when it is given `--help` or `--json`. */
  sameAs?: readonly string[];
  /** The values that its first argument can have. */
  choices?(
    project: Project,
    settings: ChatSettings,
  ): readonly SlashChoice[] | Promise<readonly SlashChoice[]>;
  /** Returns nothing when all is done. */
  run(call: SlashCall): Promise<SlashResult | undefined> | Promise<void>;
}

export interface SlashCall {
  /** What follows the command's name, as typed. */
  text: string;
  project: Project;
  settings: ChatSettings;
  signal: AbortSignal;
  columns: number;
  /** Results. No newline is added. */
  out(text: Printable): void;
  /** Remarks that are no part of the result. */
  err(text: Printable): void;
  person?: ChatPerson;
  commandLine?: CommandLine;
}

/** What is left for the chat to do once a command has printed its part. */
export type SlashResult =
  /** Send this as the next turn, literally. If the person `typed` all of it, it may attach any file. */
  | { kind: "send"; message: string; options?: SendOptions; typed?: true }
  | { kind: "exited"; exitCode: number }
  | ChatRequest;

/** To carry on in another session, or to leave. */
export type ChatRequest = { kind: "open"; session: ChatSettings["session"] } | { kind: "quit" };

/** Someone at a terminal, whom a command may hand a file or ask. */
export interface ChatPerson {
  /** Resolves when they have closed their editor. */
  edit(path: string): Promise<void>;
  /** One typed line; undefined if none comes. */
  ask(question: string, signal?: AbortSignal): Promise<string | undefined>;
}

/** The `skein` command, as a front hands it to a chat. Its verbs become slash commands. */
export interface CommandLine {
  tree: CommandLineVerb;
  /** Whether these words, after `skein PATH…`, name the session to act on. */
  namesTarget(path: readonly string[], words: readonly string[]): Promise<boolean>;
  /** Runs `skein ARGS…`, printing its errors too, and returns its exit code. `asks` is from the verb's row. */
  run(args: readonly string[], call: SlashCall & { asks: boolean }): Promise<number>;
}

export interface CommandLineVerb {
  summary: string;
  verbs?: Record<string, CommandLineVerb>;
  duringTurn?: "now" | "queued" | "refused";
  asks?: boolean;
}

/** The options and other words of a command that is the chat's own. `usage` is how to type it. */
export function parseWords<const Options extends NonNullable<ParseArgsConfig["options"]>>(
  text: string,
  usage: string,
  options: Options,
  mostWords = 0,
): ReturnType<typeof parseArgs<{ args: string[]; options: Options; allowPositionals: true }>> {
  try {
    const parsed = parseArgs({ args: splitWords(text), options, allowPositionals: true });
    const extra = parsed.positionals[mostWords];
    if (extra !== undefined) throw new Error(`"${extra}" is not expected here`);
    return parsed;
  } catch (error) {
    // Node's further sentences are advice for a shell.
    throw badArguments(messageOf(error).split(/\.\s/)[0] ?? "", usage);
  }
}

export function turnNumber(text: string | undefined, usage: string): number | undefined {
  if (text === undefined) return undefined;
  if (/^\d+$/.test(text)) return Number(text);
  throw badArguments(`"${text}" is not the number of a turn`, usage);
}

export const badArguments = (message: string, usage: string) =>
  usageError("bad-arguments", message, `type ${usage}`);
