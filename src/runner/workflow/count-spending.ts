import { sumUsage } from "../../model/session/entry.js";
import type { EntryEvent } from "../../model/session/live-entry.js";
import { budgetReason, isSpent } from "../../model/workflow/amounts.js";
import type { ActiveAttempt } from "./active-run.js";

/**
 * Counts a step of the attempt's agent, or of a subagent below it. A turn that would go on past the
 * budget is stopped, and picks up again when the run is resumed.
 */
export function countSpending({ owned, spending, attempt, stop }: ActiveAttempt, event: EntryEvent): void {
  if (event.kind !== "step" || !("usage" in event.step) || !event.step.usage) return;
  const before = spending.get(attempt);
  spending.set(attempt, before ? sumUsage([before, event.step.usage]) : event.step.usage);
  const { budget, usage, paused } = owned.run.state;
  const goesOn = event.step.kind === "reply" && event.step.calls.length > 0;
  if (!goesOn || !isSpent(budget, sumUsage([usage, ...spending.values()]))) return;
  if (!paused) owned.emit({ kind: "paused", reason: budgetReason(budget) });
  stop("interrupted");
}
