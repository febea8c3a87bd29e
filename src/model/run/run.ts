import type { RunHeader } from "../generated/run.js";
import type {
  AttemptAssigned,
  AttemptDispatched,
  AttemptEnded,
  GateAsked,
  NodeResult,
  WorkflowCalled,
} from "../generated/run-event.js";
import type { Redacted } from "../secrets/redacted.js";
import type { Usage, WorktreeRef } from "../session/entry.js";
import type { WorkflowNode } from "../workflow/workflow.js";

export type { AgentDefaults, RunHeader } from "../generated/run.js";
export type * from "../generated/run-event.js";

export const RUN_STATUSES = [
  "running",
  "waiting",
  "paused",
  "blocked",
  "succeeded",
  "failed",
  "interrupted",
  "cancelled",
] as const;
export type RunStatus = (typeof RUN_STATUSES)[number];

/** `pending` waits for its needs, `queued` for room or a retry, `waiting` for a person; `revising` has said no. */
export type NodeStatus = Exclude<RunStatus, "paused"> | "pending" | "queued" | "revising" | "skipped";

/** One try at one node, or at one item of it. */
export interface Attempt {
  /** Counts from 1 across the whole run. */
  number: number;
  node: string;
  item?: number;
  generation: number;
  round: number;
  /** The node as this attempt ran it, and how many amendments the run had had by then. */
  definition: WorkflowNode;
  amendments: number;
  status: "running" | "waiting" | AttemptEnded["outcome"];
  started: string;
  /** A person decides it: it belongs to an approval, or to a check that has used up its revisions. */
  opensGate: boolean;
  dispatch?: AttemptDispatched;
  assigned?: AttemptAssigned;
  gate?: GateAsked;
  end?: AttemptEnded;
}

/** The fault of an interrupted attempt whose job may still be in the queue, or on a worker. */
export const LEFT_IN_QUEUE = "left-in-queue";

export type WorkUnitStatus = Exclude<NodeStatus, "pending" | "revising" | "skipped"> | "rejected";

/** What gets attempts in one generation: a whole node, or one item of its `foreach`. */
export interface WorkUnit {
  item?: number;
  label?: Redacted;
  status: WorkUnitStatus;
  /** Its next attempt is a gate. */
  opensGate: boolean;
  failures: number;
  /** The position in the node's pool of the agent that goes next, and of those that are unavailable. */
  agent: number;
  unavailable: number[];
  /** A retry waits until this time, in ms. */
  notBefore: number;
  /** The latest attempt that did the work, and so has the output. */
  last?: Attempt;
}

export interface Objection {
  node: string;
  findings: Redacted;
}

export interface NodeState {
  node: WorkflowNode;
  needs: NodeState[];
  dependents: NodeState[];
  /** The call that it came with and, if it is one itself, the nodes that came with it. */
  caller?: NodeState;
  members: NodeState[];
  /** Earlier items of a call that it waits for, only to take its turn; and the nodes that wait for it so. */
  behind: NodeState[];
  ahead: NodeState[];
  /** For a call, set once its `if` and `foreach` are worked out. */
  called?: WorkflowCalled;
  /** Its isolated slice; undefined for the root. */
  place: string | undefined;
  /** Those of every generation. */
  readonly attempts: Attempt[];
  status: NodeStatus;
  reason?: Redacted;
  /** Counts from 1; a revision or rerun starts the next. */
  generation: number;
  /** Counts from 1, and is the same for all the nodes that one revision or rerun sends back. */
  round: number;
  /** How its dependents take it; set once it has ended. */
  result?: NodeResult;
  openNeeds: number;
  /** Absent until `if` and `foreach` are worked out. */
  units?: WorkUnit[];
  /** How many units have each status, and a position that no queued unit comes before. */
  tally: Partial<Record<WorkUnitStatus, number>>;
  cursor: number;
  /** How many revisions it has asked for. */
  rounds: number;
  /** Set when this generation is a revision of its own work. */
  revision?: { objections: Objection[]; fresh: boolean };
}

/** All that a list needs of a run. */
export interface RunSummary {
  header: RunHeader;
  status: RunStatus;
  updated: string;
  counts: Partial<Record<NodeStatus, number>>;
  /** How many of the nodes that count as succeeded failed, in a way that the workflow allows. */
  tolerated: number;
  usage: Usage;
  /** The nodes that wait for a person. */
  gates: { node: string; message: Redacted; since?: string }[];
  /** The attempts that are running, if any, each with its session or what it waits for in the queue. */
  active?: { label: string; session?: string; wait?: string }[];
  sessions: string[];
  /** The worktrees of its isolated slices. */
  slices: WorktreeRef[];
  owner: string;
  live: boolean;
  /** The id of the run's tree in the record; empty while its journal is ahead of that. */
  tree: string;
}

/** Sizes in characters unless named otherwise. */
export const RUN_LIMITS = {
  /** Of one attempt, in the record. */
  log: 400_000,
  recordedOutput: 64_000,
  /** A longer log gets a file of its own. */
  inlineLog: 2000,
  /** Of one attempt, as it happens; after this only its end is added. */
  liveLog: 4_000_000,
  /** What a dependent can be given. */
  output: 32_000_000,
  findings: 20_000,
  /** Of each need, in an agent's prompt. */
  promptOutput: 20_000,
  reviewDiff: 150_000,
  /** Linux refuses to start a program with a longer variable. */
  variableBytes: 128_000,
  artifacts: 500,
  artifactBytes: 5_000_000,
  allArtifactBytes: 50_000_000,
} as const;
