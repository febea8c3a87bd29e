import type { Project } from "../../gitstore/record/project.js";
import type { Worktree } from "../../gitstore/worktrees/worktree.js";
import type { ToolName } from "../../model/extensions/tools.js";
import type { Validator } from "../../model/files/validation.js";
import type { ToolArguments } from "../../model/generated/tool-arguments.js";
import { MARKER, type Redacted } from "../../model/secrets/redacted.js";
import type { Redactor } from "../../model/secrets/redactor.js";
import type { DelegatedTask, Image, SeenText, SessionHeader } from "../../model/session/entry.js";
import type { Acquaintance } from "../../model/session/seen-files.js";
import type { ToolDefinition } from "../providers/model.js";
import type { Command, CommandEnd } from "../shell/run-command.js";

/** A tool as a turn offers it: skein's own, or an MCP server's. */
export interface Tool extends ToolDefinition, ToolBehaviour<Record<string, unknown>> {
  /** What agent files and hooks call it, where `name` had to be changed to suit providers. */
  listedAs?: string;
  /** For an MCP tool: its server, and whose settings define that. */
  server?: { name: string; source: string };
  /** Of `{ [name]: arguments }`. */
  validator(): Promise<Validator<unknown>>;
}

/** What a tool's file defines. Its name and parameters are its row in `TOOLS`. */
export type BuiltInTool<Name extends ToolName> = ToolBehaviour<NonNullable<ToolArguments[Name]>>;

export interface ToolBehaviour<Input> {
  description: string;
  /** The worktree is snapshotted before the first such call of a turn. `file_path`: it changes one file, which it names to `beforeChange`. */
  mayChangeFiles?: boolean | "file_path";
  /** It runs side by side with the concurrent calls next to it in a reply. */
  concurrent?: boolean;
  /** Gets ready for a call that will run, while the worktree is snapshotted. */
  prepare?(context: Pick<ToolContext, "prepareShell">): Promise<void>;
  /** `input` has been checked. A thrown error becomes a failed result. */
  run(input: Input, context: ToolContext): Promise<ToolOutput>;
}

/** All that a tool knows of its call. */
export interface ToolContext extends TurnContext {
  /** Whether the model's window has room for this result. The middle of a longer one is left out. */
  fits(text: string): boolean;
  /** Shows the person the latest lines of a call that is still running. */
  showOutput(text: Redacted): void;
  /** How well the model knows a file as it is now. */
  acquaintance(now: SeenText): Acquaintance;
}

/** All that a tool knows of the turn that calls it. */
export interface TurnContext {
  readonly project: Project;
  readonly session: Pick<SessionHeader, "id" | "start">;
  readonly worktree: Worktree;
  readonly cwd: string;
  /** Extra variables for a shell. */
  readonly env: Readonly<Record<string, string>>;
  readonly redactor: Redactor;
  readonly signal: AbortSignal;
  /** Runs a command in the agent's sandbox, unless it has been let out. What was refused is the last line of its output. */
  runCommand(command: Command, options?: { unsandboxed?: boolean }): Promise<CommandEnd>;
  /** Starts that sandbox ahead of the first command, which reports any failure. */
  prepareShell(): Promise<void>;
  /** The file to use for a real path that the agent named. Throws if the sandbox keeps it from that. */
  reach(path: string, access: "read" | "write"): Promise<string>;
  /** The files and folders in the worktree that it may not read. */
  hiddenPaths(): Promise<string[]>;
  /** Files that hooks wrote, for a shell to read before each command. */
  envFiles(): string[];
  /** Await this before writing the file, so that a rewind can put it back. */
  beforeChange(path: string): Promise<void>;
}

/** Unredacted and of any length; the loop caps and redacts it. */
export interface ToolOutput {
  text: string;
  failed?: boolean;
  /** The turn was stopped while the tool ran, so what it did is unknown. */
  interrupted?: boolean;
  images?: Image[];
  sessions?: string[];
  tasks?: DelegatedTask[];
  diff?: Redacted;
  job?: number;
  /** The files that a check saw from its start to its end. */
  tree?: string;
  seen?: SeenText;
  /** Instructions, which are cut only if the model's window demands it. */
  whole?: boolean;
}

/** For text that goes to another program, which would take the marker for the value. */
export function refuseMarkers(text: string): void {
  const [marker] = text.match(MARKER) ?? [];
  if (marker)
    throw new Error(
      `${marker} stands for a hidden secret, so the call was not run. Refer to its variable or file instead.`,
    );
}
