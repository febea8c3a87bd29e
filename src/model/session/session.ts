import { UserError, usageError } from "../base/errors.js";
import type { Turn } from "../generated/entry.js";
import {
  currentConversation,
  type Entry,
  type Mode,
  type Origin,
  type ReasoningLevel,
  type SessionHeader,
  type SessionStatus,
  turnsOf,
} from "./entry.js";
import { type Cost, costOf, type Meter, type Spending, type Totals } from "./spending.js";

export interface Session {
  header: SessionHeader;
  entries: Entry[];
  /** Files that could not be read in full. */
  warnings: string[];
}

/** Computed from who owns the session right now; never stored. */
export type Liveness = "running" | "blocked" | "idle";

export interface SessionSummary {
  header: SessionHeader;
  totals: Totals;
  /** The id of the session's tree in the record: it changes whenever the session does. */
  tree: string;
}

export const REASONING_LEVELS = ["off", "low", "medium", "high"] as const satisfies ReasoningLevel[];
export const MODES = ["chat", "plan", "feature", "refactor"] as const satisfies Mode[];

/** Lists show a tag with a `#`, so people type one. */
export const bareTag = (tag: string) => tag.replace(/^#/, "");

/** Each is also the name of the field that records it. If several are set, the first counts. */
export const CLOSED_STATES = ["merged", "abandoned", "orphaned"] as const;

export type ClosedState = (typeof CLOSED_STATES)[number];

export const closedStateOf = (fields: Partial<Record<ClosedState, unknown>>): ClosedState | undefined =>
  CLOSED_STATES.find((state) => fields[state]);

type Closable = Pick<SessionHeader, "id" | "worktree" | "merged" | "abandoned" | "orphaned">;

/** Refuses a session that was abandoned or has lost its worktree. */
export function assertNotClosed({ id, worktree, abandoned, orphaned }: Closable): void {
  if (abandoned)
    throw new UserError(
      "session-abandoned",
      `the change set of session ${id} was abandoned`,
      `run \`skein change abandon --undo ${id}\`, or start a new session`,
    );
  if (orphaned)
    throw new UserError(
      "session-orphaned",
      `session ${id} is read-only: its worktree ${worktree.name} was removed`,
      "start a new session",
    );
}

export function assertWritable(header: Closable): void {
  if (header.merged) {
    throw new UserError(
      "session-merged",
      `session ${header.id} is read-only: its change set was merged into ${header.worktree.base ?? "its base"}`,
      "start a new session, with `skein chat --isolate`",
    );
  }
  assertNotClosed(header);
}

export interface SessionDetails {
  header: SessionHeader;
  entries: Entry[];
  row: SessionRow;
  /** Every agent that has taken part. */
  agents: string[];
  /** Its cost includes that of subagents. */
  meter: Meter;
  /** The id of the entry that is still being written. */
  running?: string;
  question?: string;
  /** Set when that is the agent's own question, which takes any text. */
  choices?: readonly string[];
  /** Absent when this clone does not have the worktree. */
  worktreePath?: string;
}

/** A session as lists show it. */
export interface SessionRow {
  id: string;
  title: string;
  status: SessionStatus;
  /** The state of its change set, if that makes it read-only. Named as in JSON. */
  fate?: ClosedState;
  liveness: Liveness;
  unread: boolean;
  agent: string;
  model?: string;
  worktree: string;
  messages: number;
  tags: string[];
  created: string;
  updated: string;
  cost?: Cost;
  origin?: Origin;
}

export function sessionRow(
  header: SessionHeader,
  totals: Totals,
  local: { liveness: Liveness; unread: boolean },
): SessionRow {
  return {
    id: header.id,
    title: header.title,
    status: header.status,
    fate: closedStateOf(header),
    liveness: local.liveness,
    unread: local.unread,
    agent: totals.agent ?? header.agent ?? "",
    model: totals.model,
    worktree: header.worktree.name,
    messages: totals.messages,
    tags: header.tags,
    created: header.created,
    updated: totals.updated ?? header.created,
    cost: costOf(totals.spending),
    origin: header.origin,
  };
}

/** A merged session is stored as active until it is archived, but takes no messages. */
export function statusText({ status, fate: state }: SessionRow): string {
  return state && status === "archived" ? `${status}, ${state}` : (state ?? status);
}

/** Sessions that a workflow or another agent started stay out of a person's way. */
export const isStartedByPerson = ({ origin }: { origin?: Origin }) =>
  origin?.kind !== "workflow" && origin?.kind !== "subagent";

export interface SessionFilter {
  status?: SessionStatus;
  liveness?: Liveness;
  agent?: string;
  worktree?: string;
  /** A session must have all of these. */
  tags?: readonly string[];
  /** Found in the id, title or tags, in any letter case. */
  text?: string;
  unread?: boolean;
  /** Include the sessions of workflows and subagents. */
  hidden?: boolean;
}

export function matchesFilter(row: SessionRow, filter: SessionFilter): boolean {
  const folded = (text: string) => text.normalize().toLowerCase();
  return (
    (filter.hidden || isStartedByPerson(row)) &&
    (["status", "liveness", "agent", "worktree", "unread"] as const).every(
      (key) => !filter[key] || filter[key] === row[key],
    ) &&
    (filter.tags ?? []).every((tag) => row.tags.some((own) => folded(own) === folded(tag))) &&
    (!filter.text || folded([row.id, row.title, ...row.tags].join("\n")).includes(folded(filter.text)))
  );
}

const RECENT_MS = 24 * 60 * 60 * 1000;

/** Whether a workspace's list puts it under Active rather than Past. */
export function isRecent(row: SessionRow, now: number): boolean {
  return (
    row.liveness !== "idle" ||
    (row.status === "active" && !row.fate && now - Date.parse(row.updated) < RECENT_MS)
  );
}

/** The turn that a retry repeats: the latest one, if it did not complete. */
export function unansweredTurn({ header, entries }: Session): Turn {
  const last = turnsOf(currentConversation(entries)).at(-1);
  if (last && last.status !== "completed") return last;
  throw usageError(
    "nothing-to-retry",
    `session ${header.id} has no failed or stopped message to send again`,
    "send a new message",
  );
}

/** What each session's subagents spent, at any depth, by the session's id. */
export function subagentSpending(summaries: readonly SessionSummary[]): Map<string, Spending[]> {
  const subagents = summaries.filter(({ header }) => header.origin?.kind === "subagent");
  const parents = new Map(subagents.map(({ header }) => [header.id, header.origin?.session]));
  const spending = new Map<string, Spending[]>();
  for (const { header, totals } of subagents) {
    // Fetched headers could name each other in a circle.
    const seen = new Set([header.id]);
    for (let id = parents.get(header.id); id && !seen.has(id); id = parents.get(id)) {
      seen.add(id);
      if (!spending.has(id)) spending.set(id, []);
      spending.get(id)?.push(...totals.spending);
    }
  }
  return spending;
}

/** A session's totals with what its subagents spent added. */
export function withSubagents(own: Totals, theirs: readonly Spending[] | undefined): Totals {
  return theirs ? { ...own, spending: [...own.spending, ...theirs] } : own;
}
