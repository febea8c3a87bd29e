import { withoutLocalPaths } from "../../../gitstore/git/repository.js";
import { artifactsFolder } from "../../../gitstore/runs/artifacts.js";
import { codeOf, messageWithHint } from "../../../model/base/errors.js";
import type { SandboxLevel } from "../../../model/extensions/sandbox-level.js";
import type { Attempt, AttemptEnded, NodeState, WorkUnit } from "../../../model/run/run.js";
import type { Redacted } from "../../../model/secrets/redacted.js";
import type { Redactor } from "../../../model/secrets/redactor.js";
import type { Usage } from "../../../model/session/entry.js";
import type { SandboxWishes } from "../../tools/sandbox-choice.js";
import type { Places, RunJournal } from "./places.js";
import type { RunValues } from "./run-values.js";

/** What every kind of node knows about the run that it is part of. */
export interface ActiveRun {
  readonly owned: RunJournal;
  readonly places: Places;
  readonly values: Pick<RunValues, "filler" | "environment" | "spec" | "readDiffs">;
  readonly redactor: Redactor;
  /** Whether a node records which files it saw. */
  isCheck(node: NodeState): boolean;
  /** What running attempts have spent so far. */
  readonly spending: Map<Attempt, Usage>;
  readonly sandbox?: SandboxLevel;
}

export interface ActiveAttempt extends ActiveRun {
  readonly attempt: Attempt;
  readonly state: NodeState;
  readonly unit: WorkUnit;
  readonly signal: AbortSignal;
  /** Set on a worker, which lacks the run's history: what the owner worked out from it. */
  readonly assignment?: Assignment;
  /** Set on a worker: the folder that stands in for the run's. */
  readonly artifacts?: string;
  /** Ends the attempt early with this outcome. */
  stop(outcome: AttemptEnded["outcome"]): void;
}

/** An attempt in the process that owns the run. */
export type OwnAttempt = ActiveAttempt & { readonly values: RunValues };

/** What an agent or reviewer is told, as far as that follows from the run and not from the files. */
export interface Assignment {
  message: string;
  /** A session to carry on, instead of a new one. */
  session?: string;
  /** What a review found in its last round. */
  earlier?: string;
}

/** How an attempt ended. `value` is its output before redaction. */
export type AttemptEnding = Omit<AttemptEnded, "kind" | "at" | "attempt" | "output" | "usage"> & {
  value?: unknown;
};

type Explainer = Pick<ActiveRun, "redactor"> & { owned: Pick<RunJournal, "project"> };

/** An error and its hint as the record keeps them: with no secret, and no folder of this machine. */
export function explain({ owned, redactor }: Explainer, error: unknown): Redacted {
  return redactor.redact(withoutLocalPaths(messageWithHint(error), owned.project.repo));
}

/** No retry mends these, but another agent of the pool may not have them. */
const UNAVAILABLE =
  /^(provider-(key|quota|model)|no-(model|price)|unknown-(provider|agent)|agent-disabled|untrusted)$/;

export function endingFor(active: Explainer, error: unknown): AttemptEnding {
  const fault = codeOf(error);
  const retryAfterMs =
    error instanceof Error && "retryAfterMs" in error && typeof error.retryAfterMs === "number"
      ? error.retryAfterMs
      : undefined;
  const outcome = UNAVAILABLE.test(fault ?? "") ? "unavailable" : "failed";
  return { outcome, fault, retryAfterMs, reason: explain(active, error) };
}

/** No gate opens on a worktree with too many new files, and a pull request counts no check without a tree. */
export function treeForCheck({ places, state }: ActiveAttempt): Promise<string | undefined> {
  return places.treeOf(state).catch((error) => {
    if (codeOf(error) !== "too-many-new-files") throw error;
    return undefined;
  });
}

export function sandboxWishes({ artifacts, owned, state: { node }, sandbox }: ActiveAttempt): SandboxWishes {
  const atLeast = node.sandbox === true ? undefined : node.sandbox;
  const { id, scheduled } = owned.run.header;
  const demandedBy = scheduled ? "a schedule" : undefined;
  return { sandbox, atLeast, demandedBy, folders: [artifacts ?? artifactsFolder(id)] };
}
