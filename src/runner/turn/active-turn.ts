import type { Project } from "../../gitstore/record/project.js";
import type { OwnedSession } from "../../gitstore/sessions/owned-session.js";
import type { Worktree } from "../../gitstore/worktrees/worktree.js";
import { UserError } from "../../model/base/errors.js";
import type { Agent } from "../../model/extensions/agent.js";
import type { RuledCall } from "../../model/extensions/judge-call.js";
import type { Rule } from "../../model/extensions/permission-rules.js";
import type { SandboxLevel } from "../../model/extensions/sandbox-level.js";
import type { Redactor } from "../../model/secrets/redactor.js";
import type { ContextFold } from "../../model/session/context.js";
import type { Attachment, ReasoningLevel, Turn } from "../../model/session/entry.js";
import type { EntryEvent, LiveEntry } from "../../model/session/live-entry.js";
import type { Model, ServedModel } from "../providers/model.js";
import type { Confinement } from "../tools/confinement.js";
import type { WorkflowTools } from "../tools/registry.js";
import type { SandboxChoice, SandboxWishes } from "../tools/sandbox-choice.js";

/** What the loop and hooks know about the turn they are part of. */
export interface ActiveTurn extends ChangeMarks {
  readonly project: Project;
  readonly session: OwnedSession;
  /** The turn so far; change it through `emit`. */
  readonly entry: Turn;
  readonly agent: Agent;
  readonly model: Model;
  readonly worktree: Worktree;
  readonly cwd: string;
  /** Extra variables for the agent's shell. */
  readonly env: Readonly<Record<string, string>>;
  readonly sandbox: SandboxChoice;
  /** Loaded on first use. */
  confinement(): Promise<Confinement>;
  permissions(): Promise<PermissionCheck>;
  readonly redactor: Redactor;
  readonly signal: AbortSignal;
  /** The turn that is waiting for this one, which is then a subagent's. */
  readonly parent?: ActiveTurn;
  /** A person is there to answer the agent's questions. */
  readonly attended?: boolean;
  readonly family: TurnFamily;
  readonly workflowTools: TurnSetup["workflowTools"];
  /** What the model sees, kept up with the steps. */
  readonly context: ContextFold;
  readonly steering: TurnSteering;
  /** Journals the event, then shows it. */
  emit(event: EntryEvent): void;
}

/** The messages that people send while the turn runs. */
export interface TurnSteering {
  /** Whether the turn must go on for one. A chat's own do not count, since they can start the next turn. */
  readonly isWaiting: boolean;
  /**
   * Adds them to the context, and says whether there were any. Call it when every call has its result.
   * `gate` says why the model must not get one, if so.
   */
  deliver(gate?: (text: string) => Promise<string | undefined>): Promise<boolean>;
  /** Records those that are left as not delivered. */
  close(): void;
}

export interface SteeringMessage {
  text: string;
  attachments?: Attachment[];
  /** Kept with the message, so that a caller who crashed can tell whether it was sent. */
  receipt?: string;
}

/** Asked after each round of calls. A message is in the journal when `accept` returns. */
export type SteeringSource = (accept: (message: SteeringMessage) => void) => Promise<void>;

/** What decides whether a call may run. */
export interface PermissionCheck {
  /** The rule that decides a call, if any does. */
  judge(call: RuledCall): Promise<Rule | undefined>;
  /** Why a call must not run. It asks the person where it has to. */
  refusalOf(name: string, input: Record<string, unknown>): Promise<string | undefined>;
}

/** A turn that skein's own loop runs. */
export type ServedTurn = ActiveTurn & { readonly model: ServedModel };

/** What the turn that a person or workflow started shares with all subagents below it. */
export interface TurnFamily {
  /** How many have been started. */
  subagents: number;
  /** How many have been put to the person. */
  questions: number;
  /** The next question waits for this. */
  lastAnswer: Promise<unknown>;
  onSubagentEvent?(event: EntryEvent): void;
}

export interface EntryControls {
  /** Aborting it stops the work, which is then recorded as interrupted. */
  signal?: AbortSignal;
  /** Called after each event is in the journal. `entry` is the entry with the event applied. */
  onEvent?(event: EntryEvent, entry: LiveEntry, session: string): void;
}

export interface TurnOptions extends EntryControls {
  agent?: string;
  model?: string;
  reasoning?: ReasoningLevel;
  /** Narrows the agent's tools for this turn. */
  tools?: readonly string[];
  /** Extra variables for the agent's shell. */
  env?: Readonly<Record<string, string>>;
  /** A person is there to answer, so the agent gets the `ask` tool. */
  attended?: boolean;
  /** In place of the level in config.yaml. A level that cannot be had refuses the turn. */
  sandbox?: SandboxLevel;
  attachments?: Attachment[];
  annotates?: string;
  /** Kept in the entry, so that a caller who crashed can tell whether the message was sent. */
  receipt?: string;
  /** Gives the messages that have been typed since the turn began. */
  steering?: SteeringSource;
}

/** What skein's own callers add to the options. */
export interface TurnSetup extends TurnOptions, SandboxWishes, Pick<TurnFamily, "onSubagentEvent"> {
  /** Handed in because workflows are built on turns. Called only for an agent that lists these tools. */
  workflowTools(): Promise<WorkflowTools>;
  parent?: ActiveTurn;
  /** Default: as the conversation's last turn. */
  plan?: boolean;
}

/** A stop or a thrown error ends a turn too; the caller of the loop records those. */
export type TurnEnding = { status: "completed" } | { status: "failed" | "blocked"; error: UserError };

/** The turn and those that wait for it, nearest first. */
export function lineageOf(turn: ActiveTurn | undefined): ActiveTurn[] {
  return turn ? [turn, ...lineageOf(turn.parent)] : [];
}

/** The turn that a person or workflow started. */
export function topTurnOf(turn: ActiveTurn): ActiveTurn {
  return turn.parent ? topTurnOf(turn.parent) : turn;
}

/** Tells the model something, in the middle of a turn. */
export function addNote(turn: ActiveTurn, source: string, text: string): void {
  turn.emit({ kind: "step", step: { kind: "note", source, text: turn.redactor.redact(text) } });
}

/** The same, unless the context holds that text already. Not for use while calls run. */
export function addNoteOnce(turn: ActiveTurn, source: string, text: string): void {
  const redacted = turn.redactor.redact(text);
  const context = turn.context.messages();
  if (!context.some((message) => message.role === "user" && message.text === redacted))
    addNote(turn, source, text);
}

export function cutOff(cause: string): UserError {
  return new UserError("cut-off", `the reply was cut off by ${cause}`, 'send "continue" to the same session');
}

/** How a turn tells its own changes to files from those of others. */
export interface ChangeMarks {
  /** Starts the first snapshot early, as a command is on its way. What changes until then is not the turn's. */
  expectChange(): void;
  /** Await this before anything that may change files. `only` is the real path of the one file that will. */
  beforeChange(only?: string): Promise<void>;
  /** As `beforeChange`, but a hook alone does not make a turn one that changes files. */
  beforeHook(): Promise<void>;
  /** What changes from now until the next `beforeChange` is not the turn's doing. */
  afterCalls(): void;
}
