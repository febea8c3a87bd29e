import type { Workflow, WorkflowNode } from "../generated/run-graph.js";

export type * from "../generated/run-graph.js";

export const WORKFLOW_LIMITS = {
  /** Characters in a workflow file, and in all its prompt files together. */
  text: 5_000_000,
  nodes: 20_000,
  edges: 200_000,
  items: 10_000,
  problems: 100,
} as const;

export interface Problem {
  severity: "error" | "warning";
  /** `file:line:column`. */
  at: string;
  message: string;
  hint?: string;
}

export type YamlPath = readonly (string | number)[];
export type Report = (path: YamlPath, message: string, hint?: string) => void;
export interface Reporter {
  error: Report;
  warning: Report;
}

/** Workflow, slice and node names also become file names. */
export function isName(text: string): boolean {
  return /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.-]{0,99}$/u.test(text);
}

export const workflowPath = (name: string) => `workflows/${name}.yaml`;

/** The variable in which a command gets one of its `inputs`. */
export const inputVariable = (name: string) => `INPUT_${name.toUpperCase().replace(/\W/g, "_")}`;

export function usesAgent(node: WorkflowNode): boolean {
  return node.kind === "agent" || node.kind === "review" || (node.kind === "merge" && !!node.agents);
}

/** The id of the isolated slice that a node works in; undefined for the root. */
export function isolatedSliceOf(workflow: Workflow, node: WorkflowNode): string | undefined {
  if (node.slice === undefined || node.kind === "merge") return undefined;
  return workflow.slices.find(({ id, worktree }) => id === node.slice && worktree)?.id;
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
  for (const key of ["env", "inputs"] as const)
    for (const [name, text] of Object.entries(node[key] ?? {})) found.push([[key, name], text]);
  return found.filter(([, text]) => hasExpression(text));
}

export function hasExpression(text: string | undefined): boolean {
  return text?.includes("${{") ?? false;
}

/** Most workflows of commands never need the expression library. */
export function usesExpressions({ spec, worktree, nodes }: Workflow): boolean {
  return (
    [spec, worktree?.name, worktree?.from, worktree?.base].some(hasExpression) ||
    nodes.some((node) => node.if !== undefined || templatesOf(node).length > 0)
  );
}
