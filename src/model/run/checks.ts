import { reachable } from "../reachable.js";
import type { NodeState } from "./run.js";
import type { RunState } from "./run-state.js";

const upstreamOf = (nodes: readonly NodeState[]) => reachable(nodes, ({ needs }) => needs);

/**
 * The commands and reviews whose word an approval may rest on, so the files they saw are recorded.
 * A command that only prepares for the agents is not one.
 */
export function checksBeforeGates(state: RunState): Set<NodeState> {
  const ofKind = (kind: string) => [...state.nodes.values()].filter(({ node }) => node.kind === kind);
  const agents = ofKind("agent");
  const [beforeWork, afterWork] = [upstreamOf(agents), reachable(agents, ({ dependents }) => dependents)];
  const isCheck = (candidate: NodeState) =>
    candidate.node.kind === "review" ||
    (candidate.node.kind === "command" && (afterWork.has(candidate) || !beforeWork.has(candidate)));
  return new Set([...upstreamOf(ofKind("approval"))].filter(isCheck));
}

/** The checks before this gate, in its worktree, that saw other files than these. */
export function staleChecks(gate: NodeState, tree: string): string[] {
  const sawOthers = ({ units = [] }: NodeState) =>
    units.some(({ last }) => (last?.end?.tree ?? tree) !== tree);
  return [...upstreamOf(gate.needs)]
    .filter((check) => check.place === gate.place && sawOthers(check))
    .map(({ node }) => node.id);
}
