import type { Slice, StoredWorkflow } from "../generated/run-graph.js";
import { traitsOf, type WorkflowNode } from "./node-kinds.js";

export type {
  AgentNode,
  ApprovalNode,
  Budget,
  CallNode,
  CommandNode,
  MergeNode,
  ReviewNode,
  Revise,
  RootChoice,
  Slice,
  WorkflowInput,
  WorkflowState,
} from "../generated/run-graph.js";
export type { NodeKind, WorkflowNode } from "./node-kinds.js";

/** A checked workflow, with its policy applied and its prompt files read. */
export interface Workflow extends StoredWorkflow {
  /** Each comes after all that it needs. */
  nodes: WorkflowNode[];
}

export const WORKFLOW_LIMITS = {
  /** Characters in a workflow file, and in all its prompt files together. */
  text: 5_000_000,
  nodes: 20_000,
  edges: 200_000,
  items: 10_000,
  problems: 100,
  /** Workflows that use one another, the first included. */
  depth: 8,
} as const;

export interface Problem {
  severity: "error" | "warning";
  /** `file:line:column`. */
  at: string;
  message: string;
  hint?: string;
}

export type YamlPath = readonly (string | number)[];
export type ReportProblem = (path: YamlPath, message: string, hint?: string) => void;
export interface Reporter {
  error: ReportProblem;
  warning: ReportProblem;
}

/** Workflow, slice and node names also become file names. */
export function isName(text: string): boolean {
  return /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.-]{0,99}$/u.test(text);
}

/** In the checkout. */
export const COMMITTED_WORKFLOWS = ".agents/workflows";

export const workflowPath = (name: string) => `workflows/${name}.yaml`;

/** The variable in which a command gets one of its `inputs`. */
export const inputVariable = (name: string) => `INPUT_${name.toUpperCase().replace(/\W/g, "_")}`;

const isolatedIds = new WeakMap<readonly Slice[], Set<string>>();

/** The ids of the slices that have a worktree of their own. It is asked for each node, and so worked out once. */
export function isolatedSlices({ slices }: Pick<Workflow, "slices">): ReadonlySet<string> {
  const ids = isolatedIds.get(slices) ?? new Set(slices.flatMap(({ id, worktree }) => (worktree ? id : [])));
  isolatedIds.set(slices, ids);
  return ids;
}

/** The id of the isolated slice that a node works in; undefined for the root. */
export function isolatedSliceOf(workflow: Workflow, node: WorkflowNode): string | undefined {
  if (node.slice === undefined || traitsOf(node).files === "merges") return undefined;
  return isolatedSlices(workflow).has(node.slice) ? node.slice : undefined;
}

/** Each text of a node that may hold `${{ }}`, with its key in the file. */
export function templatesOf(node: WorkflowNode): [YamlPath, string][] {
  const { prompt, instructions, stdin, message, folder, foreach } = node;
  const single = { prompt, instructions, stdin, message, "working-directory": folder, foreach };
  const found: [YamlPath, string][] = [];
  for (const [key, text] of Object.entries(single)) if (typeof text === "string") found.push([[key], text]);
  if (Array.isArray(foreach))
    for (const [index, item] of foreach.entries())
      if (typeof item === "string") found.push([["foreach", index], item]);
  for (const key of ["env", "inputs", "with"] as const)
    for (const [name, text] of Object.entries(node[key] ?? {})) found.push([[key, name], text]);
  return found.filter(([, text]) => hasExpression(text));
}

export function hasExpression(text: string | undefined): boolean {
  return text?.includes("${{") ?? false;
}

/** Most workflows of commands never need the expression library. */
export function usesExpressions(workflow: Workflow): boolean {
  const { worktree, nodes } = workflow;
  const inHead = ({ spec, outputs = {} }: Workflow | WorkflowNode) =>
    [spec, ...Object.values(outputs)].some(hasExpression);
  return (
    inHead(workflow) ||
    [worktree?.name, worktree?.from, worktree?.base].some(hasExpression) ||
    nodes.some(
      (node) => node.if !== undefined || templatesOf(node).length > 0 || inHead(node) || choosesByInput(node),
    )
  );
}

/** Its agent or model is an expression, which is filled in when the run starts. */
export const choosesByInput = ({ model, agents = [] }: WorkflowNode) =>
  [model, ...agents].some(hasExpression);

/** What `${{ }}` can see. `nodes` is a function because a run may have thousands. */
export interface ExpressionScope {
  input(name: string): unknown;
  node(id: string, field: "output" | "status"): unknown;
  slice(id: string, field: string): unknown;
  /** The JSON Schema of a node's output, if it has one. */
  schemaOf?(id: string): unknown;
  run: Record<(typeof RUN_FIELDS)[number], string>;
  params: Readonly<Record<string, unknown>>;
  item?: unknown;
  index?: number;
}

export const RUN_FIELDS = ["id", "base", "branch", "start", "artifacts"] as const;
export const SLICE_FIELDS = ["branch", "diff"] as const;

export function leavesWorktree(folder: string): boolean {
  return /^\/|(^|\/)\.\.(\/|$)/.test(folder);
}

// Nothing here recurses: a chain may be deeper than the stack.

type Linked = Pick<WorkflowNode, "id" | "needs">;

export function dependentsById<Node extends Linked>(nodes: readonly Node[]): Map<string, Node[]> {
  const dependents = new Map<string, Node[]>(nodes.map(({ id }) => [id, []]));
  for (const node of nodes) for (const need of node.needs) dependents.get(need)?.push(node);
  return dependents;
}

/** The nodes in file order, except that each comes after its needs. A cycle has its first id repeated. */
export function sortByNeeds<Node extends Linked>(
  nodes: readonly Node[],
): { sorted: Node[]; cycles: string[][] } {
  const cycles: string[][] = [];
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const sorted = new Set<Node>();
  for (const first of nodes) {
    const path = [{ node: first, visited: 0 }];
    const onPath = new Set([first]);
    for (let top = path.at(-1); top; top = path.at(-1)) {
      const id = sorted.has(top.node) ? undefined : top.node.needs[top.visited++];
      const need = id === undefined ? undefined : byId.get(id);
      if (id === undefined) {
        sorted.add(top.node);
        onPath.delete(top.node);
        path.pop();
      } else if (need && onPath.has(need)) {
        if (cycles.length >= WORKFLOW_LIMITS.problems) continue;
        const ids = path.map(({ node }) => node.id);
        cycles.push([...ids.slice(ids.indexOf(id)), id]);
      } else if (need) {
        path.push({ node: need, visited: 0 });
        onPath.add(need);
      }
    }
  }
  return { sorted: [...sorted], cycles };
}

/** Sorted nodes, grouped by the length of the longest chain of needs behind each. */
export function layersOf<Node extends Linked>(sorted: readonly Node[]): Node[][] {
  const depths = new Map<string, number>();
  const layers: Node[][] = [];
  for (const node of sorted) {
    const depth = node.needs.reduce((deepest, id) => Math.max(deepest, (depths.get(id) ?? 0) + 1), 0);
    depths.set(node.id, depth);
    layers[depth] ??= [];
    layers[depth].push(node);
  }
  return layers;
}

/** Answers "does this node wait for that one?". Asked in sorted order, each answer is usually a step or two away. */
export function upstreamTest(sorted: readonly Linked[]): (upstream: string, node: string) => boolean {
  const ranks = new Map(sorted.map(({ id }, rank) => [id, rank]));
  const followers = new Map<string, Set<string>>();
  return (upstream, node) => {
    const floor = ranks.get(upstream) ?? Infinity;
    const known = followers.get(upstream) ?? new Set([upstream]);
    followers.set(upstream, known);
    const seen = new Set([node]);
    for (const id of seen) {
      for (const need of sorted[ranks.get(id) ?? -1]?.needs ?? []) {
        if (known.has(need)) {
          known.add(node);
          return true;
        }
        if ((ranks.get(need) ?? -1) > floor) seen.add(need);
      }
    }
    return false;
  };
}
