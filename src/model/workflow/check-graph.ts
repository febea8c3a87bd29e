import { groupBy, reachable } from "../base/collections.js";
import { didYouMean } from "../base/did-you-mean.js";
import { callerOf, callersOf, entryNeeds } from "./calls.js";
import { hasTrait, traitsOf } from "./node-kinds.js";
import {
  dependentsById,
  hasExpression,
  inputVariable,
  isolatedSliceOf,
  isolatedSlices,
  leavesWorktree,
  type Reporter,
  sortByNeeds,
  templatesOf,
  upstreamTest,
  type Workflow,
  type WorkflowNode,
} from "./workflow.js";

/** Checks ids and edges, and returns the nodes sorted. Those of a called workflow are checked already. */
export function checkGraph(workflow: Workflow, report: Reporter): WorkflowNode[] {
  const { error, warning } = report;
  const byId = new Map(workflow.nodes.map((node) => [node.id, node]));
  const sliceIds = new Set(workflow.slices.map(({ id }) => id));
  if (byId.size === 0) error(["nodes"], "the workflow has no nodes", "add one under `nodes`");
  for (const node of workflow.nodes) {
    const at = ["nodes", node.id];
    if (callerOf(node.id) !== undefined) continue;
    for (const [index, need] of entryNeeds(node).entries()) {
      const hidden = outOfReach(need, node.id, byId);
      if (hidden) error([...at, "needs", index], ...hidden);
      if (byId.has(need) || isBrokenCall(need, byId)) continue;
      const hint = need.includes(",") ? `write a list as [${need}]` : didYouMean(need, byId.keys());
      error([...at, "needs", index], `${node.id} needs "${need}", which is not a node`, hint);
    }
    if (node.slice !== undefined && !sliceIds.has(node.slice))
      error(
        [...at, "slice"],
        `there is no slice "${node.slice}"`,
        didYouMean(node.slice, sliceIds) ?? "declare it under `slices`",
      );
    if (node.from !== undefined && !isolatedSlices(workflow).has(node.from))
      error(
        [...at, "from"],
        `${node.id} names no slice with a worktree of its own`,
        "set `from` to a slice that has `worktree: new`",
      );
    checkNode(node, report);
  }
  const filled = new Set(workflow.nodes.map(({ slice }) => slice));
  for (const { id, worktree, discard } of workflow.slices) {
    if (!filled.has(id)) warning(["slices", id], `the slice ${id} has no nodes`);
    if (discard && worktree !== "new")
      error(
        ["slices", id, "discard"],
        "only a worktree that the run makes can be discarded",
        "set `worktree: new`",
      );
    if (worktree === "current")
      error(
        ["slices", id, "worktree"],
        "a slice's worktree is `new` or a skein worktree's name",
        "leave it out to work in the root",
      );
    else if (worktree && workflow.worktree?.name === "current")
      warning(
        ["slices", id, "worktree"],
        `the slice ${id} is isolated, so the run can start only in a skein worktree`,
        "set `worktree: new` at the top",
      );
  }
  if (!workflow.worktree)
    warning(
      [],
      "no root worktree is chosen",
      "add `worktree: new` or `worktree: current`, or run it with --worktree",
    );

  const { sorted, cycles } = sortByNeeds(workflow.nodes);
  for (const cycle of cycles) {
    // The loop as it was written: a call stands for its nodes.
    const written = cycle.map(writtenId).filter((id, index, all) => index === 0 || id !== all[index - 1]);
    const [first = ""] = written;
    error(
      ["nodes", first, "needs"],
      `nodes wait on each other: ${(written.length > 1 ? written : cycle).join(" -> ")}`,
      "remove one of these `needs` entries; to repeat work, use `revise`",
    );
  }
  checkRevisions(sorted, byId, report);
  checkContinuations({ ...workflow, nodes: sorted }, byId, report);
  checkMerges({ ...workflow, nodes: sorted }, byId, report);
  return sorted;
}

/** The node of this file that it is, or came with. */
const writtenId = (id: string) => callersOf(id).at(-1) ?? id;

type NodesById = ReadonlyMap<string, WorkflowNode>;

/** Why one node cannot name another, if that is inside a call: a message and a hint. */
export function outOfReach(id: string, from: string, byId: NodesById): [string, string] | undefined {
  const repeated = callersOf(id).find(
    (caller) => byId.get(caller)?.foreach !== undefined && !from.startsWith(`${caller}/`),
  );
  if (repeated === undefined) return undefined;
  return [`${id} exists once for each item of ${repeated}, so it cannot be named here`, `name ${repeated}`];
}

/** It is, or would be inside, a call whose own error is reported. */
export function isBrokenCall(id: string, byId: NodesById): boolean {
  const call = byId.get(writtenId(id));
  return call?.after !== undefined && !call.needs.some((need) => need.startsWith(`${call.id}/`));
}

function checkNode(node: WorkflowNode, { error, warning }: Reporter): void {
  const at = ["nodes", node.id];
  const { shell, opensGate } = traitsOf(node);
  if (hasExpression(node.run)) {
    const [expression] = /\$\{\{.*?\}\}/s.exec(node.run ?? "") ?? ["${{ … }}"];
    error(
      [...at, "run"],
      "${{ }} cannot be used in `run`, where a value would become shell code",
      `pass it as \`env: { VALUE: "${expression}" }\` and write "$VALUE" in the command`,
    );
  }
  for (const name of Object.keys(node.env ?? {}))
    if (!/^[A-Za-z_]\w*$/.test(name))
      error(
        [...at, "env", name],
        `"${name}" cannot be a variable's name`,
        "use letters, digits and underscores",
      );
  const variables = shell ? Object.keys(node.inputs ?? {}).map(inputVariable) : [];
  const shared = variables.find((name, index) => variables.indexOf(name) < index);
  if (shared) error([...at, "inputs"], `two inputs would both be ${shared}`, "pass them through `env`");
  if (node.foreach !== undefined && !templatesOf(node).some(([, text]) => /\b(item|index)\b/i.test(text)))
    warning(
      [...at, "foreach"],
      `${node.id} never reads its item, so it does the same thing each time`,
      shell ? 'add `env: { ITEM: "${{ item }}" }`' : "put ${{ item }} in its prompt",
    );
  if (node.folder !== undefined && leavesWorktree(node.folder))
    error(
      [...at, "working-directory"],
      `"${node.folder}" is outside the worktree`,
      "give a path inside it, relative to its top",
    );
  if (node.parallel && node.foreach === undefined)
    warning([...at, "parallel"], "`parallel` does nothing without `foreach`");
  if (opensGate && node.disabled)
    warning([...at, "disabled"], `the approval ${node.id} is disabled, so its dependents run unasked`);
  if (opensGate && node.revise?.exhausted === "continue")
    error(
      [...at, "revise", "exhausted"],
      "a run cannot continue past a rejected approval",
      "use `ask` or `fail`",
    );
  if (node.gate === false && node.revise)
    error(
      [...at, "revise"],
      "a review with `gate: false` never says no, so it cannot revise",
      "remove one of them",
    );
}

function checkRevisions(
  sorted: readonly WorkflowNode[],
  byId: NodesById,
  { error, warning }: Reporter,
): void {
  const isUpstream = upstreamTest(sorted);
  const approvals = new Set(sorted.filter((node) => traitsOf(node).opensGate).map(({ id }) => id));
  for (const node of sorted) {
    const { id, revise, join } = node;
    const approval = join && join !== "all" && entryNeeds(node).find((need) => approvals.has(need));
    if (approval && callerOf(id) === undefined)
      warning(
        ["nodes", id, "join"],
        `with \`join: ${join}\`, ${id} can run when the approval ${approval} was skipped`,
      );
    if (!revise || isBrokenCall(revise.node, byId)) continue;
    const name = writtenId(id);
    const at = ["nodes", name, "revise", "node"];
    const target = byId.get(revise.node);
    const hidden = outOfReach(revise.node, id, byId);
    if (hidden) error(at, hidden[0], "check the work inside that workflow");
    else if (!target)
      error(
        at,
        `${name} revises "${revise.node}", which is not a node`,
        didYouMean(revise.node, byId.keys()),
      );
    else if (!traitsOf(target).revisable)
      error(
        at,
        `${target.id} is not an agent node, so it cannot act on findings`,
        `name the agent node that does the work${target.uses ? `, as ${target.id}/NODE` : ""}`,
      );
    else if (!isUpstream(target.id, id))
      error(
        at,
        `${name} does not wait for ${target.id}, so it cannot revise it`,
        `add ${target.id} to its \`needs\``,
      );
    else if (target.disabled) warning(at, `${target.id} is disabled, so a no from ${id} is final`);
  }
}

/** A session belongs to one worktree, and takes one turn at a time. */
function checkContinuations(workflow: Workflow, byId: NodesById, { error }: Reporter): void {
  const isUpstream = upstreamTest(workflow.nodes);
  /** The node that began each node's session and, by that, the latest to carry it on. */
  const firsts = new Map<string, string>();
  const latest = new Map<string, string>();
  for (const node of workflow.nodes) {
    const { id, continues } = node;
    if (continues === undefined || isBrokenCall(continues, byId)) continue;
    const first = firsts.get(continues) ?? continues;
    const problem = outOfReach(continues, id, byId) ?? problemOf(node, continues, latest.get(first));
    if (problem && callerOf(id) === undefined) error(["nodes", id, "continues"], ...problem);
    firsts.set(id, first);
    latest.set(first, id);
  }

  function problemOf(node: WorkflowNode, name: string, rival?: string): [string, string?] | undefined {
    const { id, foreach, parallel = 1, folder } = node;
    const source = byId.get(name);
    if (!source) return [`${id} continues "${name}", which is not a node`, didYouMean(name, byId.keys())];
    if (!hasTrait(source, "agent", "always"))
      return [
        `${name} has no session to continue`,
        `name an agent node${source.uses ? `, as ${name}/NODE` : ""}`,
      ];
    if (!isUpstream(name, id))
      return [`${id} does not wait for ${name}, so it cannot continue it`, `add ${name} to its \`needs\``];
    if (source.foreach !== undefined && source.continues === undefined)
      return [`${name} has a session for each item`, "read its output instead"];
    if (isolatedSliceOf(workflow, source) !== isolatedSliceOf(workflow, node) || source.folder !== folder)
      return [
        `${id} works in another place than ${name}, and a session cannot move`,
        "give both the same `slice` and `working-directory`",
      ];
    if (foreach !== undefined && parallel > 1)
      return [`the items of ${id} would all continue one session at once`, "remove `parallel`"];
    if (rival !== undefined && !isUpstream(rival, id))
      return [`${id} and ${rival} could continue one session at once`, `add ${rival} to its \`needs\``];
    return undefined;
  }
}

function checkMerges(workflow: Workflow, byId: NodesById, { warning }: Reporter): void {
  if (isolatedSlices(workflow).size === 0) return;
  const dependents = dependentsById(workflow.nodes);
  const members = groupBy(workflow.nodes, (node) => isolatedSliceOf(workflow, node));
  const mergers = groupBy(workflow.nodes, ({ from }) => from);
  for (const [slice, nodes] of members) {
    const merges = mergers.get(slice)?.map(({ id }) => id) ?? [];
    const merged = reachable(merges, (id) => byId.get(id)?.needs ?? []);
    const after = reachable(merges, (id) => dependents.get(id)?.map((node) => node.id) ?? []);
    for (const node of nodes) {
      if (callerOf(node.id) !== undefined) continue;
      if (!merged.has(node.id))
        warning(
          ["nodes", node.id],
          `no merge node waits for ${node.id}, so its changes may never reach the root`,
          `add it to the \`needs\` of ${merges[0]}`,
        );
      for (const next of dependents.get(node.id) ?? [])
        if (next.slice !== slice && !after.has(next.id) && !merged.has(next.id))
          warning(
            ["nodes", writtenId(next.id), "needs"],
            `${next.id} waits for ${node.id} but will not see its files`,
            `make it need ${merges[0]}`,
          );
    }
  }
}
