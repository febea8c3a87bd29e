import { alreadyRedacted, type Redacted, safe } from "../secrets/redacted.js";
import { entryNeeds } from "../workflow/calls.js";
import { hasTrait, traitsOf } from "../workflow/node-kinds.js";
import { isSpent } from "../workflow/values.js";
import type { WorkflowNode } from "../workflow/workflow.js";
import { callsAround, withMembers } from "./node-states.js";
import type { Attempt, NodeResult, NodeState, WorkUnit } from "./run.js";
import type { RunState } from "./run-state.js";
import { nextUnit } from "./units.js";

export type RunAction =
  | { kind: "skip"; node: NodeState; counts: NodeResult; reason: Redacted }
  /** It fails without an attempt. */
  | { kind: "refuse"; node: NodeState; reason: Redacted }
  /** Work out its `if` and `foreach`. */
  | { kind: "admit"; node: NodeState }
  | { kind: "start"; node: NodeState; item?: number }
  | { kind: "revise"; node: NodeState }
  | { kind: "expire"; attempt: Attempt }
  | { kind: "pause" }
  /** Nothing can be done until an attempt ends, a person acts or, if given, this time comes. */
  | { kind: "wait"; until?: number };

/** Running attempts that must be stopped, because the run was cancelled or their node went back. */
export function unwantedAttempts(state: RunState): Attempt[] {
  return [...state.running].filter((attempt) => state.cancelled || !state.isCurrent(attempt));
}

export function gateDeadline(state: RunState, attempt: Attempt): number {
  const { node } = state.node(attempt.node);
  return traitsOf(node).opensGate && node.timeoutMs ? Date.parse(attempt.started) + node.timeoutMs : Infinity;
}

/** The next thing to do: a pure function of the frozen graph, the events so far and the time. */
export function nextAction(state: RunState, now: number): RunAction {
  if (state.cancelled || state.paused || unwantedAttempts(state).length > 0) return { kind: "wait" };
  for (const attempt of state.waiting)
    if (gateDeadline(state, attempt) <= now) return { kind: "expire", attempt };
  for (const [target, following] of state.disputed)
    if (![...following].some((node) => isStillChecking(node, target)))
      return { kind: "revise", node: target };

  let until = Infinity;
  let gate: RunAction | undefined;
  for (const node of state.running.size < state.definition.concurrency ? state.ready : []) {
    if (isHeld(state, node)) continue;
    const verdict = node.units ? undefined : admission(state, node);
    if (verdict) return verdict;
    const unit = nextUnit(node);
    if (unit && unit.notBefore > now) until = Math.min(until, unit.notBefore);
    else if (hasRoom(state, node, unit)) {
      const start: RunAction = { kind: "start", node, item: unit?.item };
      // Work goes first: a gate is about the files as that work leaves them.
      if (isGate(node, unit)) gate ??= start;
      else return isSpent(state.budget, state.usage) ? { kind: "pause" } : start;
    }
  }
  return gate ?? { kind: "wait", until: until === Infinity ? undefined : until };
}

const isGate = ({ node }: NodeState, unit: WorkUnit | undefined) => (unit ?? traitsOf(node)).opensGate;

const checks = ({ node }: NodeState, target: NodeState) =>
  node.revise?.node === target.node.id && !traitsOf(node).opensGate;

/** Other checks of the same work get to finish, so that the agent hears all findings at once. */
function isStillChecking(node: NodeState, target: NodeState): boolean {
  return checks(node, target) && (node.status === "running" || node.status === "queued");
}

/** What follows work that is about to be revised would be wasted. A check of any disputed work goes on. */
function isHeld({ disputed }: RunState, node: NodeState): boolean {
  if (disputed.size === 0) return false;
  const targets = [...disputed.keys()];
  return (
    !targets.some((target) => checks(node, target)) &&
    targets.some((target) => disputed.get(target)?.has(node))
  );
}

const isConditional = (node: WorkflowNode) => node.if !== undefined || node.foreach !== undefined;

/** Undefined for a node that simply starts. What holds a call back holds back each of its nodes. */
function admission(run: RunState, state: NodeState): RunAction | undefined {
  const { calls } = traitsOf(state.node);
  for (const call of calls ? [...callsAround(state), state] : callsAround(state)) {
    // An item that has begun goes on, whatever becomes of an earlier one.
    const hasBegun = call.node.item !== undefined && [...withMembers([call])].some(({ units }) => units);
    const skipped = skipping(call.node, hasBegun ? [] : entryNeeds(call.node).map((id) => run.node(id)));
    if (skipped) return { kind: "skip", node: state, ...skipped };
    if (!call.called && isConditional(call.node)) return { kind: "admit", node: call };
    const { declined, reason = safe`` } = call.called ?? {};
    if (declined === "failed" && call === state) return { kind: "refuse", node: state, reason };
    if (declined) return { kind: "skip", node: state, counts: declined, reason };
  }
  if (calls) {
    const failed = state.members.find(({ status }) => status === "failed");
    return failed && { kind: "refuse", node: state, reason: alreadyRedacted(`${failed.node.id} failed`) };
  }
  const skipped = skipping(state.node, state.needs);
  if (skipped) return { kind: "skip", node: state, ...skipped };
  return isConditional(state.node) ? { kind: "admit", node: state } : undefined;
}

/** Why a node does not run, given how its needs ended. */
function skipping(node: WorkflowNode, needs: readonly NodeState[]) {
  const skip = (counts: NodeResult, why: string) => ({ counts, reason: alreadyRedacted(why) });
  if (node.join !== "settled" && needs.length > 0) {
    const failed = needs.find(({ result }) => result === "failed");
    if (failed)
      return skip("failed", `${failed.node.id} ${failed.status === "failed" ? "failed" : "did not run"}`);
    const skipped = needs.filter(({ result }) => result === "skipped");
    if (skipped.length >= (node.join === "any" ? needs.length : 1))
      return skip("skipped", `${skipped[0]?.node.id} was skipped`);
  }
  return node.disabled ? skip("succeeded", "disabled") : undefined;
}

function placesOf({ node, place }: NodeState): (string | undefined)[] {
  return hasTrait(node, "files", "merges") ? [undefined, node.from] : [place];
}

/**
 * A merge has both its worktrees to itself, and a gate waits for the writers in its own. An outside
 * agent's review runs beside no writer, since only then do the files show whether it kept to reading.
 */
function hasRoom(state: RunState, candidate: NodeState, unit: WorkUnit | undefined): boolean {
  const { parallel, outside } = candidate.node;
  const { files, itemsAtOnce } = traitsOf(candidate.node);
  if ((candidate.tally.running ?? 0) >= (parallel ?? itemsAtOnce)) return false;
  const places = placesOf(candidate);
  const gate = isGate(candidate, unit);
  const writes = !gate && files !== "reads";
  for (const attempt of state.running) {
    const other = state.node(attempt.node);
    const otherFiles = traitsOf(other.node).files;
    const otherWrites = !attempt.opensGate && otherFiles !== "reads";
    const clashes =
      files === "merges" ||
      otherFiles === "merges" ||
      (otherWrites && (outside || gate)) ||
      (other.node.outside && writes);
    if (clashes && placesOf(other).some((place) => places.includes(place))) return false;
  }
  return true;
}
