import type { NodeFile, PolicyFile } from "../generated/workflow.js";
import { parseDuration } from "./amounts.js";
import { hasExpression, type NodeKind, type Report, type Revise, type WorkflowNode } from "./workflow.js";

const AGENT_KINDS: NodeKind[] = ["agent", "review", "merge"];
const WORKING_KINDS: NodeKind[] = ["agent", "review", "command"];
/** Keys that only some kinds of node use. On another they would be silently ignored. */
const KINDS_BY_KEY: Partial<Record<string, NodeKind[]>> = {
  prompt: AGENT_KINDS,
  promptFile: AGENT_KINDS,
  agent: AGENT_KINDS,
  agents: AGENT_KINDS,
  model: AGENT_KINDS,
  thinking: AGENT_KINDS,
  instructions: AGENT_KINDS,
  run: ["command"],
  stdin: ["command"],
  output: ["agent", "command"],
  foreach: WORKING_KINDS,
  parallel: WORKING_KINDS,
  "working-directory": WORKING_KINDS,
  revise: ["command", "review", "approval"],
  message: ["approval"],
  gate: ["review"],
  from: ["merge"],
};

export const optionalText = (value: unknown) => (value === undefined ? undefined : String(value));
const listOf = (value: NodeFile["needs"]) => [...new Set([value ?? []].flat().map(String))];
const textsOf = (values: object) =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [name, String(value)]));
/** GitHub's `if` may leave out the braces. */
const braced = (text: string) => (hasExpression(text) ? text.trim() : `\${{ ${text} }}`);

/** One node as a run uses it: one spelling for each thing, and the policy's defaults filled in. */
export function readNode(
  id: string,
  file: NodeFile,
  policy: PolicyFile,
  inputNames: readonly string[],
  report: Report,
): WorkflowNode {
  const error: Report = (path, message, hint) => report(["nodes", id, ...path], message, hint);
  const prompted = file.prompt !== undefined || file.promptFile !== undefined;
  const kind = file.kind ?? (file.run === undefined ? "agent" : "command");
  for (const key of Object.keys(file)) {
    const kinds = KINDS_BY_KEY[key];
    if (kinds && !kinds.includes(kind))
      error([key], `"${key}" does nothing on the ${kind} node ${id}`, `it is for ${kinds.join(", ")} nodes`);
  }
  if (kind === "agent" && !file.promptFile && !optionalText(file.prompt)?.trim())
    error([], `node ${id} has nothing to do`, "give it `prompt`, `promptFile`, `run` or a `kind`");
  if (kind === "command" && !optionalText(file.run)?.trim())
    error([], `node ${id} has no command`, "give it `run`");
  if (file.prompt !== undefined && file.promptFile !== undefined)
    error(["promptFile"], `node ${id} has both prompt and promptFile`, "keep one");
  if (file.agent !== undefined && file.agents !== undefined)
    error(["agent"], `node ${id} has both agent and agents`, "keep one");
  if (file.timeout !== undefined) checkDuration(file.timeout, ["timeout"], error);

  const named = listOf(file.agents ?? file.agent);
  if (kind === "merge" && prompted && named.length === 0)
    error([], `the merge node ${id} has a prompt but no agent`, "name the `agent` that resolves conflicts");
  const asksAgent = kind === "agent" || kind === "review" || (kind === "merge" && named.length > 0);
  const pool = named.length > 0 ? named : listOf(policy.agents);
  const timeout = file.timeout ?? (kind === "approval" ? undefined : policy.timeout);
  const revise = readRevise(file, kind);
  const node: WorkflowNode = {
    id,
    kind,
    needs: listOf(file.needs),
    title: optionalText(file.title),
    slice: optionalText(file.slice),
    join: file.join,
    if: file.if === undefined ? undefined : braced(String(file.if)),
    disabled: file.disabled,
    foreach: typeof file.foreach === "string" ? braced(file.foreach) : file.foreach,
    parallel: file.parallel,
    prompt: optionalText(file.prompt),
    run: optionalText(file.run),
    stdin: optionalText(file.stdin),
    folder: optionalText(file["working-directory"]),
    env: (policy.env ?? file.env) && textsOf({ ...policy.env, ...file.env }),
    inputs: file.inputs === undefined ? undefined : readDeclaredInputs(file.inputs, inputNames),
    params: (policy.params ?? file.params) && { ...policy.params, ...file.params },
    output: file.output,
    message: optionalText(file.message),
    gate: file.gate,
    from: optionalText(file.from),
    revise,
    timeoutMs: timeout === undefined ? undefined : parseDuration(String(timeout)),
    // A failing test goes back for revision; running it again first is only for a node that asks.
    retries:
      file.retries ?? (kind === "approval" || (kind === "command" && revise) ? undefined : policy.retries),
  };
  if (!asksAgent) return node;
  return {
    ...node,
    agents: pool.length > 0 ? pool : kind === "review" ? ["reviewer"] : undefined,
    model: file.model ?? policy.model,
    thinking: file.thinking ?? policy.thinking,
    instructions: optionalText(file.instructions ?? policy.instructions),
  };
}

export function checkDuration(value: string | number, path: string[], error: Report): void {
  if (parseDuration(String(value)) === undefined)
    error(path, `"${value}" is not a length of time`, "write it as 90s, 30m or 1h30m");
}

function readRevise({ revise }: NodeFile, kind: NodeKind): Revise | undefined {
  if (revise === undefined) return undefined;
  const given = typeof revise === "string" ? { node: revise } : revise;
  const exhausted = kind === "approval" ? "ask" : "fail";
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
