import type { WorkflowNode } from "../workflow/workflow.js";
import type { AttemptEnded, Unit, UnitStatus } from "./run.js";

const LONGEST_WAIT_MS = 300_000;
const FIRST_WAIT_MS: Partial<Record<string, number>> = {
  "provider-rate-limit": 15_000,
  "provider-transient": 2000,
  "provider-unreachable": 2000,
  "invalid-output": 0,
};
/** Trying again unchanged would give the same error. */
const PERMANENT = ["expression", "withheld", "bad-node", "gate-timeout"];

/** Where an attempt's ending leaves its unit. Also counts the failure, and picks the next agent and time. */
export function afterAttempt(node: WorkflowNode, unit: Unit, end: AttemptEnded): UnitStatus {
  switch (end.outcome) {
    case "succeeded":
    case "blocked":
    case "interrupted":
    case "cancelled":
      return end.outcome;
    case "superseded":
      return "queued";
    case "unavailable":
      unit.unavailable.push(unit.agent);
      return moveAlongPool(node, unit) ? "queued" : "blocked";
    case "rejected":
      if (unit.asks) return node.kind === "approval" && node.revise ? "rejected" : "blocked";
      return node.kind === "command" && retry(node, unit, end) ? "queued" : "rejected";
    case "failed":
    case "timed-out":
      return retry(node, unit, end) ? "queued" : "failed";
  }
}

function retry(node: WorkflowNode, unit: Unit, { fault = "", retryAfterMs, at }: AttemptEnded): boolean {
  if (++unit.failures > (node.retries ?? 0) || PERMANENT.includes(fault)) return false;
  const before = unit.agent;
  moveAlongPool(node, unit);
  const wait = retryAfterMs ?? (FIRST_WAIT_MS[fault] ?? 250) * 2 ** (unit.failures - 1);
  // An agent that has not been tried yet has nothing to recover from.
  unit.notBefore =
    unit.agent > before && unit.failures < (node.agents?.length ?? 1)
      ? 0
      : Date.parse(at) + Math.min(wait, LONGEST_WAIT_MS);
  return true;
}

function moveAlongPool(node: WorkflowNode, unit: Unit): boolean {
  const size = node.agents?.length ?? 1;
  for (let step = 1; step <= size; step++) {
    const next = (unit.agent + step) % size;
    if (unit.unavailable.includes(next)) continue;
    unit.agent = next;
    return true;
  }
  return false;
}
