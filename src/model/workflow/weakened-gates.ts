import { isDeepStrictEqual } from "node:util";
import { reachable } from "../base/collections.js";
import { nameSome } from "../base/text.js";
import { callerOf, callersOf } from "./calls.js";
import { referencesIn } from "./expressions.js";
import { traitsOf } from "./node-kinds.js";
import { asText } from "./values.js";
import { dependentsById, type Workflow, type WorkflowNode } from "./workflow.js";

/** A graph, with the questions that its gates are judged by. */
function gatesIn({ nodes }: Workflow) {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const dependents = dependentsById(nodes);
  const withCalls = (id: string) => [id, ...callersOf(id)].flatMap((name) => byId.get(name) ?? []);
  const after = (id: string) => reachable([id], (from) => dependents.get(from)?.map((node) => node.id) ?? []);
  return {
    byId,
    after,
    isOff: (id: string) => withCalls(id).some(({ disabled }) => disabled),
    /** What decides whether it is asked at all, with the node that each text is written on. */
    conditions: (id: string) =>
      withCalls(id).flatMap((node) =>
        [node.if, node.foreach].flatMap((value) =>
          value === undefined ? [] : { on: node.id, text: [value].flat().map(asText).join("\n") },
        ),
      ),
    before: (id: string) => reachable([id], (from) => byId.get(from)?.needs ?? []),
    /** The nodes that cannot run unless it said yes. */
    heldBy(id: string) {
      const held = new Set([id]);
      for (const node of nodes) {
        const { needs, join, after: entry } = node;
        const isHeld = (need: string) => held.has(need);
        const holds = join === "any" && !entry ? needs.length > 0 && needs.every(isHeld) : needs.some(isHeld);
        if (holds && (join !== "settled" || entry)) held.add(node.id);
      }
      return held;
    },
  };
}

const asksPerson = (node: WorkflowNode) => traitsOf(node).opensGate || node.revise?.exhausted === "ask";

/** Each way in which the second graph asks less of a person than the first. When in doubt, it is listed. */
export function weakenedGates(first: Workflow, second: Workflow, changed: ReadonlySet<string>): string[] {
  const [was, now] = [gatesIn(first), gatesIn(second)];
  const added = second.nodes.map(({ id }) => id).filter((id) => !was.byId.has(id));
  const isRewired = first.nodes.some(({ id, needs, join }) => {
    const node = now.byId.get(id);
    return !isDeepStrictEqual([node?.needs, node?.join], [needs, join]);
  });

  function readsChanged({ on, text }: { on: string; text: string }): boolean {
    const frame = callerOf(on);
    return referencesIn(text).some(({ names: [context, name] }) =>
      changed.has(context === "nodes" ? [frame, name].filter(Boolean).join("/") : on),
    );
  }

  function ownKeys(old: WorkflowNode, node: WorkflowNode): string[] {
    const { id } = old;
    const [had, has] = [old, node].map((gate) => gate.approvers?.toSorted());
    const sameKind = traitsOf(node).opensGate || !traitsOf(old).opensGate;
    const letsPass = node.revise?.exhausted === "continue" || node.gate === false;
    const conditions = now.conditions(id);
    const isNew = conditions.length > 0 && !isDeepStrictEqual(conditions, was.conditions(id));
    return [
      now.isOff(id) && `${id} is disabled`,
      (!sameKind || letsPass || traitsOf(node).check !== traitsOf(old).check) &&
        `${id} no longer asks anyone`,
      (isNew || conditions.some(readsChanged)) &&
        `${id} has a new condition, or new values for it, so it may be skipped`,
      had?.length &&
        !isDeepStrictEqual(had, has) &&
        `${id} can be approved by ${has?.join(", ") || "anyone"}, where it took ${had.join(", ")}`,
    ].filter((reason) => typeof reason === "string");
  }

  function edges(id: string): string[] {
    const lost = (had: Set<string>, has: Set<string>) =>
      [...had].filter((other) => now.byId.has(other) && !has.has(other));
    const [followed, follows, holds] = [was.after(id), now.after(id), now.heldBy(id)];
    const precedes = now.before(id);
    const freed = new Set([...lost(followed, follows), ...lost(was.heldBy(id), holds)]);
    // A node that is gone from behind the gate may be here again under another name.
    if ([...followed].some((other) => !now.byId.has(other)))
      for (const other of added) if (!holds.has(other) && !precedes.has(other)) freed.add(other);
    const unseen = lost(was.before(id), precedes);
    return [
      freed.size > 0 && `${nameSome([...freed])} can run without a yes at ${id}`,
      unseen.length > 0 && `${id} no longer waits for ${nameSome(unseen)}`,
    ].filter((reason) => typeof reason === "string");
  }

  return first.nodes.flatMap((old) => {
    if (!asksPerson(old) || was.isOff(old.id)) return [];
    const node = now.byId.get(old.id);
    if (!node) return `${old.id} is removed`;
    return [...ownKeys(old, node), ...(isRewired ? edges(old.id) : [])];
  });
}
