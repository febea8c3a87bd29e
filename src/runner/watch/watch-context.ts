import type { Project } from "../../gitstore/project.js";
import type { ChatFileSettings } from "../../model/chat-file/chat-settings.js";
import type { Finding } from "../../model/chat-file/finding.js";
import type { SendOptions, sendMessage } from "../turn/send-message.js";

/** What the watcher tells whoever started it. `file` is relative to the folder that holds the desk. */
export type WatchEvent =
  | { kind: "ready"; desk: string }
  | { kind: "definition"; file: string; committed: boolean; findings: Finding[] }
  | { kind: "sent"; file: string; summary: string }
  | { kind: "answered"; file: string; session: string; status: string }
  | { kind: "command"; file: string; exitCode: number }
  | { kind: "run"; run: string; title: string; status: string }
  | { kind: "problem"; file?: string; message: string; hint?: string };

/** Whether a slash command stops work, skips the queue, waits its turn but holds up nothing, or is like a message. */
export type Pace = "stop" | "now" | "alongside" | "queued";

/** `misused` is a command that was not understood, and so did nothing. */
export type CommandOutcome = { exitCode: number; misused?: boolean } & (
  | { kind: "done" | "quit" }
  | ({ kind: "send"; message: string } & SendOptions)
  | { kind: "open"; session: ChatFileSettings["session"] }
);

/** What typed text means is for the command line to say, so it hands this to the watcher. */
export interface ChatCommands {
  send: typeof sendMessage;
  /** Undefined for a message that is not a command. */
  paceOf(message: string): Pace | undefined;
  /** May change `settings`. Errors are printed, not thrown. */
  run(
    message: string,
    settings: ChatFileSettings,
    io: { signal: AbortSignal; print(text: string): void },
  ): Promise<CommandOutcome>;
}

export interface WatchContext {
  project: Project;
  /** Aborted when the watcher stops. */
  signal: AbortSignal;
  commands: ChatCommands;
  emit(event: WatchEvent): void;
  /** Reports a failure of the work, which the watcher outlives, and lets stopping wait for it. */
  track(work: Promise<unknown>, file?: string): void;
  /** Something that status.md shows has changed. */
  changed(): void;
}
