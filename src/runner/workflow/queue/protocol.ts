import type { SentArtifact } from "../../../model/generated/worker-message.js";
import type { AttemptOutcome, RunHeader } from "../../../model/run/run.js";
import type { Usage } from "../../../model/session/entry.js";
import type { Budget, WorkflowNode } from "../../../model/workflow/workflow.js";
import type { Assignment } from "../nodes/active-run.js";

// The life of a job:
//   1. The owner adds a `JobOrder`. BullMQ gives it to one worker, under a lock.
//   2. That worker sends a claim. The owner journals who has the attempt, adds a `JobGrant` to the job and says `go`.
//      So nothing starts twice or without a living owner, and a job that was never granted can be added again freely.
//   3. The worker sends progress and renews the lock, puts its result in the job, and completes it.
//   4. The owner takes the result, journals the ending, and removes the job. To give up, it just removes the job.
// Messages go by publish and subscribe, which stores nothing. Any may be lost, so each is repeated until it has effect.
// What a worker sends is in schemas/worker-message.json.

export const PROTOCOL = 1;
export const TICK_MS = 1000;

export const QUEUE_LIMITS = {
  /** Of commits, and of artifacts, in each direction. */
  bytes: 64_000_000,
  artifacts: 5000,
  /** After this a job that nobody came back for loses its content. */
  keptMs: 7 * 24 * 60 * 60 * 1000,
} as const;

export const LIMIT_TEXT = `${QUEUE_LIMITS.bytes / 1e6} MB`;

/** One attempt, complete in itself: no expression is left, and nothing of the run's history is needed. */
export interface JobOrder {
  protocol: number;
  leaseSeconds: number;
  /** Without its inputs. */
  header: RunHeader;
  node: WorkflowNode;
  attempt: { number: number; item?: number; started: string };
  assignment?: Assignment;
  /** An approval may rest on it, so the files that it saw are recorded. */
  isCheck: boolean;
  hasDependents: boolean;
  /** The owner's folder, which stands for the worker's in every text. */
  artifactsFolder: string;
}

/** What depends on who takes the job, and when. */
export interface JobGrant {
  ticket: string;
  commit: string;
  /** What the worker lacks of that commit, in base64. */
  bundle?: string;
  /** The files of the session that is carried on, by path in the record. */
  session: Record<string, string>;
  artifacts: SentArtifact[];
  budget?: Budget;
  spent: Usage;
}

export type OwnerMessage =
  /** The answers to a claim: start, ask again, or forget it. */
  | { kind: "go" | "wait" | "drop"; ticket: string }
  | { kind: "stop"; outcome: AttemptOutcome }
  /** It may have been raised since the grant. */
  | { kind: "budget"; budget: Budget }
  /** Some of the log was missed. */
  | { kind: "rewind"; from: number };

/** The value with one folder's path put for another's in all its texts. */
export function withFolderMoved<T>(value: T, from: string, to: string): T {
  const [old, replacement] = [from, to].map((path) => JSON.stringify(path).slice(1, -1));
  return value === undefined
    ? value
    : JSON.parse(JSON.stringify(value).replaceAll(old ?? "", () => replacement ?? ""));
}

/** Runs the actions that it is given one after another. */
export function oneAtATime(): <T>(action: () => Promise<T>) => Promise<T> {
  let last: Promise<unknown> = Promise.resolve();
  return (action) => {
    const result = last.then(action);
    last = result.then(
      () => {},
      () => {},
    );
    return result;
  };
}
