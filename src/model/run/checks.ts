import { reachable } from "../base/collections.js";
import { fieldsOf } from "../base/json.js";
import { checkIn } from "../changes/check-commands.js";
import { traitsOf } from "../workflow/node-kinds.js";
import type { Workflow } from "../workflow/workflow.js";
import { originOf } from "./node-states.js";
import type { Attempt, NodeState, RunHeader } from "./run.js";
import { RunState } from "./run-state.js";

/** An attempt's status as people are shown it: a review with `gate: false` that says fail is not a success. */
export function attemptStatus({
  status,
  definition,
  opensGate,
  end,
}: Attempt): Attempt["status"] | "tolerated" {
  const saidFail = !opensGate && traitsOf(definition).verdicts && fieldsOf(end?.output).verdict === "fail";
  return status === "succeeded" && saidFail ? "tolerated" : status;
}

/** Why a node that counts as succeeded is no success. Undefined if it is one, or has another status. */
export function toleratedFailure({ status, units = [], members }: NodeState): string | undefined {
  if (status !== "succeeded") return undefined;
  const failed = units.find(({ last }) => last && attemptStatus(last) !== "succeeded")?.last;
  if (failed) return failed.end?.reason ?? "its verdict is fail";
  const member = members.find(toleratedFailure);
  return member && `${member.node.id} failed`;
}

export const nodeStatus = (node: NodeState) => (toleratedFailure(node) ? "tolerated" : node.status);

/** The nodes that failed and that the run went on past. */
export const toleratedIn = (state: RunState) => [...state.nodes.values()].filter(toleratedFailure);

const upstreamOf = (nodes: readonly NodeState[]) => reachable(nodes, ({ needs }) => needs);

/**
 * The commands and reviews whose word an approval may rest on, so the files they saw are recorded.
 * A command that only prepares for the agents is not one.
 */
function checksAmong(state: RunState, alsoAfterWork: boolean): Set<NodeState> {
  const nodes = [...state.nodes.values()];
  const work = nodes.filter(({ node }) => traitsOf(node).revisable);
  const [beforeWork, afterWork] = [upstreamOf(work), reachable(work, ({ dependents }) => dependents)];
  const isCheck = (candidate: NodeState) => {
    const { check } = traitsOf(candidate.node);
    const prepares = beforeWork.has(candidate) && !afterWork.has(candidate);
    return check === "always" || (check === "unless-preparing" && !prepares);
  };
  const approvals = nodes.filter(({ node }) => traitsOf(node).opensGate);
  const others = alsoAfterWork
    ? nodes.filter((one) => afterWork.has(one) || checkIn(one.node.run ?? ""))
    : [];
  return new Set([...upstreamOf(approvals), ...others].filter(isCheck));
}

/**
 * The ids of the checks as they were written, which hold for every item's copy. On a skein branch, a pull request may
 * rest on a check too.
 */
export function recordedChecks(header: RunHeader, definition: Workflow): Set<string> {
  const checks = checksAmong(new RunState(header, definition), Boolean(header.worktree.branch));
  return new Set([...checks].map(originOf));
}

/** The checks before this gate, in its worktree, that saw other files than these. */
export function staleChecks(gate: NodeState, tree: string): string[] {
  const sawOthers = ({ units = [] }: NodeState) =>
    units.some(({ last }) => last?.end?.filesChanged || (last?.end?.tree ?? tree) !== tree);
  return [...upstreamOf(gate.needs)]
    .filter((check) => check.place === gate.place && sawOthers(check))
    .map(({ node }) => node.id);
}

/** What one check had come to when a gate asked. */
export interface CheckResult {
  node: string;
  /** `stale` passed, but not on the gate's tree. */
  status: "passed" | "failed" | "stale" | "skipped";
  words: string;
}

/** Failures come first. A check that has used up its revisions is its own gate's check. */
export function checksAtGate(state: RunState, asked: Attempt): CheckResult[] {
  const gate = state.node(asked.node);
  const known = checksAmong(state, false);
  const isCheck = (one: NodeState) => known.has(one) || (one === gate && !traitsOf(one.node).opensGate);
  const results = [...upstreamOf([gate])]
    .filter(isCheck)
    .reverse()
    .map(({ node: { id: node }, attempts }): CheckResult => {
      const before = attempts.filter(({ number, opensGate }) => number < asked.number && !opensGate);
      const round = before.filter(({ generation }) => generation === before.at(-1)?.generation);
      const latest = [...new Map(round.map((attempt) => [attempt.item, attempt])).values()];
      if (latest.length === 0) return { node, status: "skipped", words: "did not run" };
      const failed = latest.find((attempt) => attemptStatus(attempt) !== "succeeded");
      const ends = (failed ? [failed] : latest).map(({ end }) => end);
      const moved = ends.some((end) => end?.filesChanged);
      const isHere = !moved && ends.every((end) => end?.tree === asked.gate?.tree);
      const files = moved ? "files that changed while it ran" : `${isHere ? "these" : "other"} files`;
      const where = ends.every((end) => end?.tree) ? ` on ${files}` : "";
      if (!failed) return { node, status: isHere ? "passed" : "stale", words: `passed${where}` };
      return {
        node,
        status: "failed",
        words: `failed${where}: ${failed.end?.reason ?? "its verdict is fail"}`,
      };
    });
  const order = ["failed", "stale", "skipped", "passed"];
  return results.sort((a, b) => order.indexOf(a.status) - order.indexOf(b.status));
}
