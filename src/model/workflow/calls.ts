import { groupBy } from "../base/collections.js";
import { hasTrait, traitsOf } from "./node-kinds.js";
import type { CallNode, Slice, Workflow, WorkflowNode } from "./workflow.js";

// A called workflow's nodes join the caller's graph, and only their ids say where they belong:
// CALLER/NODE, or CALLER/ITEM/NODE once a run knows the items of the caller's `foreach`.

/** The id of the call that this node or slice came with. */
export function callerOf(id: string): string | undefined {
  return id.includes("/") ? id.slice(0, id.lastIndexOf("/")) : undefined;
}

/** Innermost first. */
export function callersOf(id: string): string[] {
  const caller = callerOf(id);
  return caller === undefined ? [] : [caller, ...callersOf(caller)];
}

/** The needs that its `join` is about. For a call, `needs` is its own last nodes. */
export const entryNeeds = (node: WorkflowNode) => node.after ?? node.needs;

export type CallDefaults = Pick<
  WorkflowNode,
  "agents" | "model" | "thinking" | "timeoutMs" | "retries" | "revise" | "runsOn" | "sandbox"
>;

function renamed(node: WorkflowNode, rename: (id: string) => string): WorkflowNode {
  const { id, needs, after, slice, from, continues, revise } = node;
  return Object.assign({}, node, {
    id: rename(id),
    needs: needs.map(rename),
    ...(after && { after: after.map(rename) }),
    ...(slice !== undefined && { slice: rename(slice) }),
    ...(from !== undefined && { from: rename(from) }),
    ...(continues !== undefined && { continues: rename(continues) }),
    ...(revise && { revise: { ...revise, node: rename(revise.node) } }),
  });
}

/** A node that waits for nothing in its own workflow waits for what the call does. */
function startingAfter(node: WorkflowNode, { join, after }: CallNode): WorkflowNode {
  if (entryNeeds(node).length > 0) return node;
  return Object.assign({}, node, { join, [node.after ? "after" : "needs"]: after });
}

const SANDBOXES = [true, "workspace", "strict"] as const;

/** Fills in what the called workflow left open. Of two sandboxes, the tighter holds. */
function handDown(node: WorkflowNode, defaults: CallDefaults): WorkflowNode {
  const { agent, opensGate, calls, keys, retriesRejection } = traitsOf(node);
  if (calls) return node;
  const { agents, model, thinking, timeoutMs, retries, revise, runsOn } = defaults;
  const revises = revise && keys.includes("revise") && node.gate !== false && !node.revise;
  const handed = {
    ...(agent === "always" && { agents, model, thinking }),
    ...(keys.includes("runs-on") && { runsOn }),
    ...(!opensGate && { timeoutMs }),
    ...(!opensGate && !(retriesRejection && (revises || node.revise)) && { retries }),
    // A run never continues past a rejected approval.
    ...(revises && { revise: opensGate ? { ...revise, exhausted: "ask" } : revise }),
  };
  const open = Object.entries(handed).filter(([key]) => Reflect.get(node, key) === undefined);
  const sandbox = SANDBOXES.findLast((level) => level === node.sandbox || level === defaults.sandbox);
  return Object.assign({}, node, Object.fromEntries(open), { sandbox });
}

/** What takes a call's place in its workflow. `isolated` says that the call is in an isolated slice. */
export function inlineCall(
  call: CallNode,
  called: Workflow,
  defaults: CallDefaults,
  isolated: boolean,
): Pick<Workflow, "nodes" | "slices"> {
  const rename = (id: string) => `${call.id}/${id}`;
  const nodes = called.nodes.map((written) => {
    const node = handDown(startingAfter(renamed(written, rename), call), defaults);
    return isolated || node.slice === undefined ? { ...node, slice: call.slice } : node;
  });
  const needed = new Set(nodes.flatMap(({ needs }) => needs));
  const needs = nodes.map(({ id }) => id).filter((id) => !needed.has(id));
  const { inputs: accepts, outputs, spec } = called;
  return {
    nodes: [...nodes, { ...call, needs, accepts, outputs, spec }],
    slices: isolated ? [] : called.slices.map((slice) => ({ ...slice, id: rename(slice.id) })),
  };
}

/** The graph with a copy of each repeated call for each of its items. `counts` has those that are known. */
export function expandCalls(workflow: Workflow, counts: ReadonlyMap<string, number>): Workflow {
  if (counts.size === 0) return workflow;
  const done = new Set<string>();
  // One level of nesting a round.
  for (let graph = workflow; ; ) {
    const waiting = new Set(
      graph.nodes.flatMap((node) => (isRepeatedCall(node) && !done.has(node.id) ? node.id : [])),
    );
    const due = new Set(
      [...waiting].filter((id) => counts.has(id) && !callersOf(id).some((caller) => waiting.has(caller))),
    );
    if (due.size === 0) return graph;
    const ownerOf = ({ id }: { id: string }) => callersOf(id).find((caller) => due.has(caller));
    const [members, ownSlices] = [groupBy(graph.nodes, ownerOf), groupBy(graph.slices, ownerOf)];
    const slices = graph.slices.filter((slice) => !ownerOf(slice));
    const nodes = graph.nodes.flatMap((node) => {
      if (ownerOf(node)) return [];
      if (!due.has(node.id) || !hasTrait(node, "calls", true)) return node;
      const count = counts.get(node.id) ?? 0;
      for (let item = 0; item < count; item++)
        for (const slice of ownSlices.get(node.id) ?? []) slices.push(sliceFor(slice, node, item));
      done.add(node.id);
      return repeatCall(node, members.get(node.id) ?? [], count);
    });
    graph = { ...graph, nodes, slices };
  }
}

const isRepeatedCall = (node: WorkflowNode) => traitsOf(node).calls && node.foreach !== undefined;

const idFor = (id: string, call: CallNode, item: number) =>
  id.startsWith(`${call.id}/`) ? `${call.id}/${item}${id.slice(call.id.length)}` : id;

function sliceFor(slice: Slice, call: CallNode, item: number): Slice {
  return { ...slice, id: idFor(slice.id, call, item), title: `${slice.title} ${item}` };
}

/** An item that may not run beside an earlier one comes `after` it, and so never starts if that one fails. */
function repeatCall(call: CallNode, members: readonly WorkflowNode[], count: number): WorkflowNode[] {
  const atOnce =
    call.parallel ?? members.reduce((least, node) => Math.min(least, traitsOf(node).itemsAtOnce), Infinity);
  const ids = Array.from({ length: count }, (_, item) => `${call.id}/${item}`);
  const copies = ids.flatMap((id, item): WorkflowNode[] => {
    const rename = (inner: string) => idFor(inner, call, item);
    const after = item < atOnce ? [] : [`${call.id}/${item - atOnce}`];
    const { foreach, parallel, if: condition, join, title, ...shared } = call;
    return [
      ...members.map((node) => renamed(node, rename)),
      { ...shared, id, item, after, needs: call.needs.map(rename) },
    ];
  });
  return [...copies, { ...call, needs: count > 0 ? ids : call.after }];
}
