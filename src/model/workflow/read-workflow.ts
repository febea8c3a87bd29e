import type { InputFile, WorkflowFile } from "../generated/workflow.js";
import { BUDGET_HINT, parseBudget } from "./amounts.js";
import { readInput } from "./inputs.js";
import { checkDuration, optionalText, readNode } from "./read-node.js";
import type { Report, RootChoice, Slice, Workflow, WorkflowInput, WorkflowNode } from "./workflow.js";

const DEFAULT_CONCURRENCY = 4;

/** The workflow that a file means, with its nodes still in file order. */
export function readWorkflow(name: string, file: WorkflowFile, error: Report): Workflow {
  const { policy = {} } = file;
  const budget = policy.budget === undefined ? undefined : parseBudget(String(policy.budget));
  if (policy.budget !== undefined && !budget)
    error(["policy", "budget"], `"${policy.budget}" is not an amount of money or tokens`, BUDGET_HINT);
  if (policy.timeout !== undefined) checkDuration(policy.timeout, ["policy", "timeout"], error);
  const inputs = Object.entries(file.inputs ?? {}).map(([name, input]) => readInputSpec(name, input, error));
  const inputNames = inputs.map((input) => input.name);
  const slices: Slice[] = Object.entries(file.slices ?? {})
    .sort(([, a], [, b]) => (a.order ?? 0) - (b.order ?? 0))
    .map(([id, { title = id, worktree }]) => ({
      id,
      title: String(title),
      worktree: worktree === undefined ? undefined : worktreeName(worktree),
    }));
  const nodes = Object.entries(file.nodes ?? {}).map(([id, node]) =>
    readNode(id, node, policy, inputNames, error),
  );
  return {
    name,
    title: String(file.title ?? name),
    spec: String(file.spec ?? "").trim(),
    state: file.state ?? "ready",
    worktree: readRoot(file),
    inputs,
    concurrency: policy.concurrency ?? DEFAULT_CONCURRENCY,
    budget,
    slices,
    nodes: withMergeNodes(nodes, slices, error),
  };
}

const worktreeName = (written: unknown) =>
  String(written).replace(/^(new|current)$/i, (word) => word.toLowerCase());

function readRoot({ worktree }: WorkflowFile): RootChoice | undefined {
  if (typeof worktree !== "object")
    return worktree === undefined ? undefined : { name: worktreeName(worktree) };
  return { name: "new", from: optionalText(worktree.from), base: optionalText(worktree.base) };
}

function readInputSpec(name: string, file: InputFile, error: Report): WorkflowInput {
  const kind = typeof file.default;
  const implied = kind === "boolean" || kind === "number" ? kind : kind === "object" ? "json" : "string";
  const input: WorkflowInput = {
    name,
    description: optionalText(file.description),
    type: file.type ?? implied,
    required: file.default === undefined && file.required !== false,
    options: file.options?.map(String),
  };
  if (file.default === undefined) return input;
  const read = readInput(input, file.default);
  if ("value" in read) return { ...input, default: read.value };
  error(["inputs", name, "default"], `the default of "${name}" ${read.problem}`);
  return input;
}

/** Gives each isolated slice a merge node, and each merge node the slice's last nodes unless it has needs. */
function withMergeNodes(written: WorkflowNode[], slices: readonly Slice[], error: Report): WorkflowNode[] {
  const isolated = slices.filter(({ worktree }) => worktree).map(({ id }) => id);
  const merges = written.filter(({ kind }) => kind === "merge");
  for (const merge of merges) merge.from ??= merge.slice ?? merge.id.replace(/^merge-/, "");
  const nodes = [...written];
  for (const slice of isolated) {
    const members = written.filter((node) => node.slice === slice && node.kind !== "merge");
    const needed = new Set(members.flatMap(({ needs }) => needs));
    const last = members.map(({ id }) => id).filter((id) => !needed.has(id));
    const declared = merges.filter(({ from }) => from === slice);
    for (const merge of declared) if (merge.needs.length === 0) merge.needs = last;
    if (declared.length > 0 || members.length === 0) continue;
    const id = `merge-${slice}`;
    if (written.some((node) => node.id === id))
      error(
        ["nodes", id],
        `${id} is the id of the node that merges the slice ${slice}`,
        "give it `kind: merge`, or another id",
      );
    else nodes.push({ id, kind: "merge", needs: last, from: slice });
  }
  return nodes;
}
