import type { OwnedRun } from "../../gitstore/runs/owned-run.js";
import type { Attempt, AttemptEnded, NodeState, Unit } from "../../model/run/run.js";
import type { Redactor } from "../../model/secrets/redactor.js";
import type { Usage } from "../../model/session/entry.js";
import type { Places } from "./places.js";
import type { RunValues } from "./run-values.js";

/** What every kind of node knows about the run that it is part of. */
export interface ActiveRun {
  readonly owned: OwnedRun;
  readonly places: Places;
  readonly values: RunValues;
  readonly redactor: Redactor;
  /** Nodes that record which files they saw. */
  readonly checks: ReadonlySet<NodeState>;
  /** What running attempts have spent so far. */
  readonly spending: Map<Attempt, Usage>;
}

export interface ActiveAttempt extends ActiveRun {
  readonly attempt: Attempt;
  readonly state: NodeState;
  readonly unit: Unit;
  readonly signal: AbortSignal;
  /** Ends the attempt early with this outcome. */
  stop(outcome: AttemptEnded["outcome"]): void;
}

/** How an attempt ended. `value` is its output before redaction. */
export type Ending = Omit<AttemptEnded, "kind" | "at" | "attempt" | "output" | "usage"> & { value?: unknown };
