import type { Redacted } from "../secrets/redacted.js";
import type { NodeState, Unit, UnitStatus } from "./run.js";

/** The first of these that any unit has is the status of the whole node. */
const PRECEDENCE = [
  "running",
  "waiting",
  "failed",
  "cancelled",
  "blocked",
  "interrupted",
  "queued",
  "rejected",
] as const;

function untried(state: NodeState): Omit<Unit, "status"> {
  return { asks: state.node.kind === "approval", failures: 0, agent: 0, unavailable: [], notBefore: 0 };
}

/** One unit for each label, or a single one for a node without `foreach`. */
export function createUnits(state: NodeState, labels?: readonly Redacted[]): void {
  const queued = (): Unit => ({ ...untried(state), status: "queued" });
  state.units = labels ? labels.map((label, item) => ({ ...queued(), item, label })) : [queued()];
  state.tally = { queued: state.units.length };
  state.cursor = 0;
}

export function setUnitStatus(state: NodeState, unit: Unit, status: UnitStatus): void {
  state.tally[unit.status] = (state.tally[unit.status] ?? 1) - 1;
  state.tally[status] = (state.tally[status] ?? 0) + 1;
  unit.status = status;
  if (status === "queued") state.cursor = Math.min(state.cursor, unit.item ?? 0);
  else while (state.units?.[state.cursor] && state.units[state.cursor]?.status !== "queued") state.cursor++;
}

/** Queues the units that have one of these statuses. Only an interrupted one keeps its count of failures. */
export function requeueUnits(state: NodeState, statuses: readonly UnitStatus[]): void {
  for (const unit of state.units ?? []) {
    if (!statuses.includes(unit.status)) continue;
    if (unit.status !== "interrupted") Object.assign(unit, untried(state));
    setUnitStatus(state, unit, "queued");
  }
}

export function statusOfUnits({ tally }: NodeState): UnitStatus {
  return PRECEDENCE.find((status) => tally[status]) ?? "succeeded";
}

/** The unit that goes next. Items start in order, and none starts after one has failed. */
export function nextUnit({ units, tally, cursor }: NodeState): Unit | undefined {
  return tally.failed || tally.blocked || tally.cancelled || tally.interrupted ? undefined : units?.[cursor];
}
