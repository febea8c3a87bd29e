import { groupBy } from "../base/collections.js";
import type { InputFile, NodeFile, PolicyFile, WorkflowFile } from "../generated/workflow.js";
import type { CallDefaults } from "./calls.js";
import { kindsWithKey, traitsOf } from "./node-kinds.js";
import { checkLabels, isAllOnWorkers, labelAround, readLabel } from "./runs-on.js";
import { asText, BUDGET_HINT, parseBudget, parseDuration, readInput } from "./values.js";
import {
  hasExpression,
  isName,
  isolatedSlices,
  type NodeKind,
  type ReportProblem,
  type Revise,
  type RootChoice,
  type Slice,
  type Workflow,
  type WorkflowInput,
  type WorkflowNode,
} from "./workflow.js";

const DEFAULT_CONCURRENCY = 4;
/** High enough to leave the limit to the workers' slots. */
const WORKERS_CONCURRENCY = 256;
const NAME_HINT = "use up to 100 letters, digits, dots, dashes and underscores";

/** The workflow that a file means, with its nodes still in file order. */
export function readWorkflow(name: string, file: WorkflowFile, error: ReportProblem): Workflow {
  const { policy = {} } = file;
  const budget = policy.budget === undefined ? undefined : parseBudget(String(policy.budget));
  if (policy.budget !== undefined && !budget)
    error(["policy", "budget"], `"${policy.budget}" is not an amount of money or tokens`, BUDGET_HINT);
  if (policy.timeout !== undefined) checkDuration(policy.timeout, ["policy", "timeout"], error);
  const inputs = Object.entries(file.inputs ?? {}).map(([name, input]) => readInputSpec(name, input, error));
  const inputNames = inputs.map((input) => input.name);
  const slices: Slice[] = Object.entries(file.slices ?? {})
    .sort(([, a], [, b]) => (a.order ?? 0) - (b.order ?? 0))
    .map(([id, { title = id, worktree, discard }]) => ({
      id,
      title: String(title),
      worktree: worktree === undefined ? undefined : worktreeName(worktree),
      discard,
    }));
  for (const { id } of slices)
    if (!isName(id)) error(["slices", id], `"${id}" cannot be a slice's id`, NAME_HINT);
  const nodes = Object.entries(file.nodes ?? {}).map(([id, node]) =>
    readNode(id, node, { ...policy, "runs-on": labelAround(file, node) }, inputNames, error),
  );
  checkLabels(file, error);
  return {
    name,
    title: String(file.title ?? name),
    spec: String(file.spec ?? "").trim(),
    state: file.state ?? "ready",
    worktree: readRoot(file),
    inputs,
    outputs: file.outputs && textsOf(file.outputs),
    concurrency: policy.concurrency ?? (isAllOnWorkers(nodes) ? WORKERS_CONCURRENCY : DEFAULT_CONCURRENCY),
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

function readInputSpec(name: string, file: InputFile, error: ReportProblem): WorkflowInput {
  const input: WorkflowInput = {
    name,
    description: optionalText(file.description),
    type: file.type ?? typeImpliedBy(file.default),
    required: file.default === undefined && file.required !== false,
    options: file.options?.map(String),
  };
  if (file.default === undefined) return input;
  const read = readInput(input, file.default);
  if ("value" in read) return { ...input, default: read.value };
  error(["inputs", name, "default"], `the default of "${name}" ${read.problem}`);
  return input;
}

function typeImpliedBy(value: unknown): WorkflowInput["type"] {
  const type = typeof value;
  if (type === "object") return "json";
  return type === "boolean" || type === "number" ? type : "string";
}

/** Gives each isolated slice a merge node, and each merge node the slice's last nodes unless it has needs. */
function withMergeNodes(written: WorkflowNode[], slices: Slice[], error: ReportProblem): WorkflowNode[] {
  const bySlice = groupBy(written, (node) => (traitsOf(node).files === "merges" ? undefined : node.slice));
  const merges = groupBy(written, ({ from }) => from);
  const ids = new Set(written.map(({ id }) => id));
  const nodes = [...written];
  for (const slice of isolatedSlices({ slices })) {
    const members = bySlice.get(slice) ?? [];
    const needed = new Set(members.flatMap(({ needs }) => needs));
    const last = members.map(({ id }) => id).filter((id) => !needed.has(id));
    const declared = merges.get(slice) ?? [];
    for (const merge of declared) if (merge.needs.length === 0) merge.needs = last;
    if (declared.length > 0 || members.length === 0) continue;
    const id = `merge-${slice}`;
    if (ids.has(id))
      error(
        ["nodes", id],
        `${id} is the id of the node that merges the slice ${slice}`,
        "give it `kind: merge`, or another id",
      );
    else nodes.push({ id, kind: "merge", needs: last, from: slice });
  }
  return nodes;
}

const optionalText = (value: unknown) => (value === undefined ? undefined : String(value));
function readApprovers(file: NodeFile, error: ReportProblem): string[] {
  const approvers = listOf(file.approvers).flatMap((text) => text.split(/[\s,]+/).filter(Boolean));
  const odd =
    approvers.length === 0 ? "" : approvers.find((address) => !/^[^<>{}$@*]+@[^<>{}@*]+$/.test(address));
  if (odd !== undefined)
    error(
      ["approvers"],
      `"${odd}" is not an approver's address`,
      "list addresses alone, such as lead@example.com",
    );
  return approvers;
}

const listOf = (value: NodeFile["needs"]) => [...new Set([value ?? []].flat().map(String))];
const textsOf = (values: object) =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [name, String(value)]));
/** GitHub's `if` may leave out the braces. */
const braced = (text: string) => (hasExpression(text) ? text.trim() : `\${{ ${text} }}`);

/** One node as a run uses it: one spelling for each thing, and the policy's defaults filled in. */
function readNode(
  id: string,
  file: NodeFile,
  policy: PolicyFile,
  inputNames: readonly string[],
  report: ReportProblem,
): WorkflowNode {
  const error: ReportProblem = (path, message, hint) => report(["nodes", id, ...path], message, hint);
  const kind = file.kind ?? impliedKind(file);
  if (!isName(id)) error([], `"${id}" cannot be a node's id`, NAME_HINT);
  checkKeys(id, kind, file, error);
  const timeoutMs = (written: NodeFile["timeout"]) =>
    written === undefined ? undefined : parseDuration(String(written));
  const common = {
    needs: listOf(file.needs),
    title: optionalText(file.title),
    slice: optionalText(file.slice),
    join: file.join,
    if: file.if === undefined ? undefined : braced(String(file.if)),
    disabled: file.disabled,
    env: (policy.env ?? file.env) && textsOf({ ...policy.env, ...file.env }),
    inputs: file.inputs === undefined ? undefined : readDeclaredInputs(file.inputs, inputNames),
    params: (policy.params ?? file.params) && { ...policy.params, ...file.params },
    timeoutMs: timeoutMs(file.timeout ?? policy.timeout),
    retries: file.retries ?? policy.retries,
    sandbox: readSandbox(file, policy),
  };
  const work = {
    foreach: typeof file.foreach === "string" ? braced(file.foreach) : file.foreach,
    parallel: file.parallel,
    folder: optionalText(file["working-directory"]),
    runsOn: readLabel(file["runs-on"] ?? policy["runs-on"]),
  };
  switch (kind) {
    case "agent": {
      const { prompt = "", ...agent } = readAgent(file, policy);
      if (!file.promptFile && !prompt.trim())
        error(
          [],
          `node ${id} has nothing to do`,
          "give it `prompt`, `promptFile`, `run`, `uses` or a `kind`",
        );
      const continues = optionalText(file.continues);
      return { id, kind, ...common, ...work, prompt, ...agent, output: file.output, continues };
    }
    case "command": {
      const run = String(file.run ?? "");
      if (!run.trim()) error([], `node ${id} has no command`, "give it `run`");
      const revise = readRevise(file, "fail");
      // A failing test goes back for revision, and runs again first only if the node itself says so.
      const retries = revise ? file.retries : common.retries;
      const stdin = optionalText(file.stdin);
      return { id, kind, ...common, ...work, run, stdin, output: file.output, revise, retries };
    }
    case "review": {
      const { agents = ["reviewer"], ...agent } = readAgent(file, policy);
      const revise = readRevise(file, "fail");
      return { id, kind, ...common, ...work, ...agent, agents, gate: file.gate, revise };
    }
    case "approval": {
      // The policy's limits are for work, not for a person.
      const limits = { timeoutMs: timeoutMs(file.timeout), retries: file.retries };
      const message = optionalText(file.message);
      const approvers = file.approvers === undefined ? undefined : readApprovers(file, error);
      return { id, kind, ...common, ...limits, message, approvers, revise: readRevise(file, "ask") };
    }
    case "workflow": {
      const uses = String(file.uses ?? "");
      if (!uses) error([], `node ${id} names no workflow`, "give it `uses`");
      if (file.inputs !== undefined)
        error(["inputs"], `"inputs" does nothing on the workflow node ${id}`, 'did you mean "with"?');
      const { needs, title, slice, join, disabled, env, params } = common;
      const { foreach, parallel } = work;
      const own = { needs, title, slice, join, if: common.if, disabled, env, params, foreach, parallel };
      return { id, kind, ...own, after: needs, uses, with: readWith(file, error), accepts: [], spec: "" };
    }
    case "merge": {
      const named = listOf(file.agents ?? file.agent).length > 0;
      if (!named && (file.prompt ?? file.promptFile) !== undefined)
        error(
          [],
          `the merge node ${id} has a prompt but no agent`,
          "name the `agent` that resolves conflicts",
        );
      const from = String(file.from ?? file.slice ?? id.replace(/^merge-/, ""));
      return { id, kind, ...common, from, ...(named && readAgent(file, policy)) };
    }
  }
}

function readSandbox(file: NodeFile, policy: PolicyFile) {
  const sandbox = file.sandbox ?? policy.sandbox;
  return sandbox === "off" ? undefined : sandbox || undefined;
}

function impliedKind({ run, uses }: NodeFile): NodeKind {
  if (uses !== undefined) return "workflow";
  return run === undefined ? "agent" : "command";
}

/** Every value as text, as if it had been given with --input. */
function readWith(file: NodeFile, error: ReportProblem): Record<string, string> {
  const given = Object.entries(file.with ?? {}).filter(([, value]) => value !== null);
  for (const [name, value] of given)
    if (typeof value !== "string" && hasExpression(asText(value)))
      error(
        ["with", name],
        "${{ }} is not worked out inside a list or mapping",
        "make the whole value one expression",
      );
  return Object.fromEntries(given.map(([name, value]) => [name, asText(value)]));
}

/** What a node with `uses`, or its policy, sets for the nodes of that workflow. */
export function readCallDefaults(file: NodeFile, workflow: WorkflowFile): CallDefaults {
  const { policy = {} } = workflow;
  const runsOn = readLabel(file["runs-on"] ?? labelAround(workflow, file));
  const { agents, model, thinking } = readAgent(file, policy);
  const timeoutMs = parseDuration(String(file.timeout ?? policy.timeout));
  const revise = readRevise(file, "fail");
  return {
    agents,
    model,
    thinking,
    timeoutMs,
    retries: file.retries ?? policy.retries,
    revise,
    runsOn,
    sandbox: readSandbox(file, policy),
  };
}

function checkKeys(id: string, kind: NodeKind, file: NodeFile, error: ReportProblem): void {
  for (const key of Object.keys(file)) {
    const kinds = kindsWithKey(key);
    if (kinds && !kinds.includes(kind))
      error([key], `"${key}" does nothing on the ${kind} node ${id}`, `it is for ${kinds.join(", ")} nodes`);
  }
  if (file.prompt !== undefined && file.promptFile !== undefined)
    error(["promptFile"], `node ${id} has both prompt and promptFile`, "keep one");
  if (file.agent !== undefined && file.agents !== undefined)
    error(["agent"], `node ${id} has both agent and agents`, "keep one");
  if (file.timeout !== undefined) checkDuration(file.timeout, ["timeout"], error);
}

function readAgent(file: NodeFile, policy: PolicyFile) {
  const pools = [listOf(file.agents ?? file.agent), listOf(policy.agents)];
  return {
    prompt: optionalText(file.prompt),
    instructions: optionalText(file.instructions ?? policy.instructions),
    agents: pools.find((pool) => pool.length > 0),
    model: file.model ?? policy.model,
    thinking: file.thinking ?? policy.thinking,
  };
}

function checkDuration(value: string | number, path: string[], error: ReportProblem): void {
  if (parseDuration(String(value)) === undefined)
    error(path, `"${value}" is not a length of time`, "write it as 90s, 30m or 1h30m");
}

function readRevise({ revise }: NodeFile, exhausted: Revise["exhausted"]): Revise | undefined {
  if (revise === undefined) return undefined;
  const given = typeof revise === "string" ? { node: revise } : revise;
  return { max: 3, context: "keep", exhausted, ...given, node: String(given.node) };
}

function readDeclaredInputs(
  declared: NonNullable<NodeFile["inputs"]>,
  inputNames: readonly string[],
): Record<string, string> {
  if (typeof declared === "object" && !Array.isArray(declared)) return textsOf(declared);
  const reference = (name: string) =>
    inputNames.includes(name) ? `\${{ inputs['${name}'] }}` : `\${{ nodes['${name}'].output }}`;
  return Object.fromEntries(listOf(declared).map((name) => [name, reference(name)]));
}
