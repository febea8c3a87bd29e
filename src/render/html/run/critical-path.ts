import { groupBy } from "../../../model/group-by.js";
import type { Attempt } from "../../../model/run/run.js";
import type { RunState } from "../../../model/run/run-state.js";

/** An attempt that has not ended has lasted until the run's latest event. */
export const endOf = (attempt: Attempt, state: RunState) => Date.parse(attempt.end?.at ?? state.updated);

/** The attempts that set the run's length: the last to end, whichever it waited for longest, and so on. */
export function criticalPath(state: RunState): Set<Attempt> {
  const byEnd = (a: Attempt, b: Attempt) => endOf(a, state) - endOf(b, state) || a.number - b.number;
  const earlier = new Map(Array.from(state.nodes, ([id, { attempts }]) => [id, attempts.toSorted(byEnd)]));
  const checks = groupBy(state.nodes.keys(), (id) => state.node(id).node.revise?.node);
  const path = new Set<Attempt>();
  for (let attempt = state.attempts.toSorted(byEnd).at(-1); attempt; ) {
    path.add(attempt);
    const { node, number, started } = attempt;
    const candidates = new Set([node, ...state.node(node).node.needs, ...(checks.get(node) ?? [])]);
    attempt = undefined;
    for (const id of candidates) {
      // A skipped node took no time, but passed on the wait for its own needs.
      if (state.node(id).attempts.length === 0)
        for (const need of state.node(id).node.needs) candidates.add(need);
      // The path only goes back in time, so what is too late now is dropped for good.
      const attempts = earlier.get(id) ?? [];
      let last = attempts.at(-1);
      for (
        ;
        last && (last.number >= number || endOf(last, state) > Date.parse(started));
        last = attempts.at(-1)
      )
        attempts.pop();
      if (last && (!attempt || byEnd(last, attempt) > 0)) attempt = last;
    }
  }
  return path;
}
