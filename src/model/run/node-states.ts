import { reachable } from "../base/collections.js";
import { alreadyRedacted } from "../secrets/redacted.js";
import { callerOf } from "../workflow/calls.js";
import { isolatedSliceOf, type Workflow } from "../workflow/workflow.js";
import type { NodeState, Objection } from "./run.js";

/**
 * A state for each of the workflow's nodes, joined as the graph says, in place of the `replaced` ones. It may be only
 * a part of the run's graph. One that is `known` is reused, and a new one is added there.
 */
export function linkNodes(
  workflow: Workflow,
  replaced: ReadonlySet<NodeState>,
  known: Map<string, NodeState>,
): NodeState[] {
  const stays = (state: NodeState) => !replaced.has(state);
  for (const earlier of new Set([...replaced].flatMap(({ needs, behind }) => [...needs, ...behind]))) {
    earlier.dependents = earlier.dependents.filter(stays);
    earlier.ahead = earlier.ahead.filter(stays);
  }
  const linked = new Map<string, NodeState>();
  const find = (id: string) => {
    const state = known.get(id);
    if (!state || !(linked.has(id) || stays(state))) throw new Error(`the run has no node ${id}`);
    return state;
  };
  for (const node of workflow.nodes) {
    const needs = node.needs.map(find);
    const links = { node, needs, members: [], behind: [], place: isolatedSliceOf(workflow, node) };
    const earlier = known.get(node.id);
    const state: NodeState = earlier
      ? Object.assign(earlier, links)
      : {
          ...links,
          dependents: [],
          ahead: [],
          attempts: [],
          status: "pending",
          generation: 1,
          round: 1,
          openNeeds: 0,
          tally: {},
          cursor: 0,
          rounds: 0,
        };
    for (const need of needs) need.dependents.push(state);
    known.set(node.id, state);
    linked.set(node.id, state);
  }
  for (const [id, state] of linked) {
    const caller = callerOf(id);
    if (caller === undefined) continue;
    state.caller = find(caller);
    if (linked.has(caller)) state.caller.members.push(state);
  }
  for (const state of linked.values()) {
    for (const { node } of callsAround(state))
      if (node.item !== undefined) state.behind.push(...(node.after ?? []).map(find));
    for (const earlier of state.behind) earlier.ahead.push(state);
  }
  return [...linked.values()];
}

/** What it still waits for. One that has begun has had its turn. */
export const openNeedsOf = ({ needs, behind, units }: NodeState) =>
  (units || behind.length === 0 ? needs : [...needs, ...behind]).filter(({ result }) => !result);

/** These nodes, all that follows them, and the items of a call that never began because an earlier one failed. */
export function affectedBy(nodes: Iterable<NodeState>): Set<NodeState> {
  const neverBegan = ({ status, result }: NodeState) => status === "skipped" && result === "failed";
  return reachable(nodes, ({ dependents, node, members }) =>
    node.foreach === undefined ? dependents : [...dependents, ...withMembers(members.filter(neverBegan))],
  );
}

/** Puts a node back to before its first attempt, in a new generation if it had begun this one. */
export function startAfresh(state: NodeState): void {
  if (state.attempts.at(-1)?.generation === state.generation) state.generation++;
  Object.assign(state, {
    units: undefined,
    called: undefined,
    result: undefined,
    reason: undefined,
    revision: undefined,
    tally: {},
  });
}

/** The checks among these nodes that have sent `target` back. */
export const objectorsTo = (target: NodeState, nodes: Iterable<NodeState>) =>
  [...nodes].filter(({ status, node }) => status === "revising" && node.revise?.node === target.node.id);

export function objectionOf({ node, units = [] }: NodeState): Objection {
  const findings = units.flatMap(({ status, last }) =>
    status === "rejected" ? (last?.end?.findings ?? []) : [],
  );
  return { node: node.id, findings: alreadyRedacted(findings.join("\n\n")) };
}

export const withDescendants = (nodes: Iterable<NodeState>) =>
  reachable(nodes, ({ dependents }) => dependents);

export const withMembers = (nodes: Iterable<NodeState>) => reachable(nodes, ({ members }) => members);

/** The calls that it is inside, outermost first. */
export function callsAround({ caller }: NodeState): NodeState[] {
  return caller ? [...callsAround(caller), caller] : [];
}

/** The id of the node that it is a copy of, for one item of a call; otherwise its own. */
export function originOf({ node, caller }: NodeState): string {
  if (!caller) return node.id;
  return originOf(caller) + (node.item === undefined ? node.id.slice(caller.node.id.length) : "");
}
