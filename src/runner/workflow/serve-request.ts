import { readDecisions } from "../../gitstore/runs/read-run.js";
import { answers, assertAllowed, type Request } from "../../model/run/requests.js";
import { openGates } from "../../model/run/run-queries.js";
import { safe } from "../../model/secrets/redacted.js";
import type { ActiveRun } from "./active-run.js";
import { closeGate, withdrawIfChanged } from "./nodes/gate.js";

/** Turns a person's request into events, unless one of those after `since` has already answered it. */
export async function serveRequest(active: ActiveRun, request: Request, since: number): Promise<void> {
  const { owned } = active;
  const { state, header } = owned.run;
  if (state.events.slice(since).some((event) => answers(event, request))) return;
  assertAllowed(owned.run, request);
  switch (request.kind) {
    case "pause":
      return owned.emit({ kind: "paused", reason: safe`paused by ${request.by}` });
    case "cancel":
      return owned.emit({ kind: "cancelled", by: request.by });
    case "rerun":
      owned.emit({ kind: "rerun", node: request.node, by: request.by });
      if (state.paused || state.counts.interrupted) owned.emit({ kind: "resumed" });
      return;
    case "decide":
      await closeGate(active, state.attempt(request.attempt), request.decision);
      if (!state.paused && state.counts.interrupted) owned.emit({ kind: "resumed" });
      return;
    case "resume": {
      owned.emit({ kind: "resumed", retry: true, budget: request.budget });
      const decisions = await readDecisions(owned.project, header.id);
      for (const gate of openGates(state)) {
        const decision = decisions.get(gate.number);
        await (decision ? closeGate(active, gate, decision) : withdrawIfChanged(active, gate));
      }
    }
  }
}
