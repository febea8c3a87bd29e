import type { SessionSummary } from "./session.js";
import type { Spending, Totals } from "./totals.js";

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
      spending.set(id, [...(spending.get(id) ?? []), ...totals.spending]);
    }
  }
  return spending;
}

/** A session's totals with what its subagents spent added. */
export function withSubagents(own: Totals, theirs: readonly Spending[] | undefined): Totals {
  return theirs ? { ...own, spending: [...own.spending, ...theirs] } : own;
}
