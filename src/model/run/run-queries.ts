import type { WorktreeRef } from "../session/entry.js";
import { traitsOf } from "../workflow/node-kinds.js";
import { toleratedIn } from "./checks.js";
import { openNeedsOf, originOf } from "./node-states.js";
import {
  type Attempt,
  type GateAsked,
  LEFT_IN_QUEUE,
  type NodeState,
  type RunHeader,
  type RunSummary,
} from "./run.js";
import type { Run, RunState } from "./run-state.js";

export type OpenGate = Attempt & { gate: GateAsked };

export function openGates(state: RunState): OpenGate[] {
  return [...state.waiting].filter((attempt): attempt is OpenGate => attempt.gate !== undefined);
}

/** The ids of its needs that have not ended. */
export function waitsFor(node: NodeState): string[] {
  return openNeedsOf(node).map((need) => need.node.id);
}

export const recordedOutput = (attempt: Attempt): unknown =>
  attempt.end?.output ?? (attempt.end?.exitCode === undefined ? null : "");

/** Null for a node that has not run; a list for one with `foreach`. By default as the record has it. */
export function outputOf({ node, units }: NodeState, read = recordedOutput): unknown {
  const outputs = units?.map(({ last }) => (last ? read(last) : null));
  return (node.foreach === undefined || traitsOf(node).calls ? outputs?.[0] : outputs) ?? null;
}

/** Whether its node has been changed or removed since, so that only `definition` says what it ran. */
export function ranOtherwise(state: RunState, { node, amendments }: Attempt): boolean {
  const id = originOf(state.node(node));
  return state.amendments
    .slice(amendments)
    .some(({ changed, removed }) => changed.includes(id) || removed.includes(id));
}

/** Such as `test` or `lint[2]`. */
export function attemptLabel({ node, item }: Attempt): string {
  return item === undefined ? node : `${node}[${item}]`;
}

/** What an attempt that no worker has taken yet waits for. */
export function queueWait(
  state: RunState,
  { node, status, opensGate, dispatch }: Attempt,
): string | undefined {
  const { runsOn } = state.node(node).node;
  if (!runsOn || opensGate || status !== "running" || dispatch?.worker) return undefined;
  return dispatch?.unserved
    ? `waits for the label ${runsOn}, which no worker has`
    : `waits for a free worker with the label ${runsOn}`;
}

/** Attempts whose owner went away from their jobs, and whose work no attempt has seen through since. */
export function leftInQueue(state: RunState): Attempt[] {
  const isLeft = ({ end }: Attempt) => end?.fault === LEFT_IN_QUEUE;
  const isOvertaken = ({ node, item, number }: Attempt) =>
    state.node(node).attempts.some((other) => other.number > number && other.item === item && !isLeft(other));
  return state.attempts.filter((attempt) => isLeft(attempt) && !isOvertaken(attempt));
}

export function sessionsOf(state: RunState): string[] {
  return [...new Set(state.attempts.flatMap(({ assigned }) => assigned?.session ?? []))];
}

export function summarizeRun({ header, state, live }: Run, tree = ""): RunSummary {
  const { status, updated, counts, usage, owner } = state;
  const gates = openGates(state).map(({ node, gate }) => ({ node, message: gate.message, since: gate.at }));
  const [tolerated, sessions, slices] = [
    toleratedIn(state).length,
    sessionsOf(state),
    [...state.worktrees.values()],
  ];
  const active = Array.from(state.running, (attempt) => ({
    label: attemptLabel(attempt),
    session: attempt.assigned?.session,
    wait: queueWait(state, attempt),
  }));
  const summary = {
    header,
    status,
    updated,
    counts,
    tolerated,
    usage,
    gates,
    sessions,
    slices,
    owner,
    live,
    tree,
  };
  return active.length > 0 ? { ...summary, active } : summary;
}

/** The worktrees whose work has not reached the root, by slice. */
export function unmergedSlices({ nodes, worktrees }: RunState): Map<string, WorktreeRef> {
  const left = new Map(worktrees);
  for (const { node, status } of nodes.values())
    if (node.from && status === "succeeded") left.delete(node.from);
  return left;
}

/** A run that was started from a file belongs to no other workflow of that name. */
export const isRunOf = (header: RunHeader, workflow: { name: string; file?: string }) =>
  header.workflow === workflow.name && (header.file === undefined || header.file === workflow.file);

/** Commands take no snapshots, so in a person's own checkout nothing records what they changed. */
export const ranCommands = ({ attempts }: RunState) =>
  attempts.some(({ definition }) => traitsOf(definition).shell);
