import { groupBy } from "../base/collections.js";
import { didYouMean } from "../base/did-you-mean.js";
import { UserError } from "../base/errors.js";
import { isRecord } from "../base/json.js";
import { callersOf, entryNeeds } from "./calls.js";
import { isBrokenCall, outOfReach } from "./check-graph.js";
import { expressionsIn, isOneExpression, type Reference, referencesIn } from "./expressions.js";
import { traitsOf } from "./node-kinds.js";
import {
  isolatedSlices,
  type Reporter,
  RUN_FIELDS,
  SLICE_FIELDS,
  templatesOf,
  upstreamTest,
  type Workflow,
  type WorkflowNode,
  type YamlPath,
} from "./workflow.js";

/** A comparison with any other word, such as GitHub's `success`, would silently be false. */
const ENDINGS = ["succeeded", "failed", "skipped"];

const invalid = (message: string, hint: string) => new UserError("expression", message, hint);

function assertAmong(name: string | undefined, names: readonly string[], what: string): void {
  if (name === undefined || !names.includes(name)) throw notAmong(name, names, what);
}

function notAmong(name: string | undefined, names: readonly string[], what: string): UserError {
  const choices = names.length > 0 ? `choose from ${names.slice(0, 20).join(", ")}` : "none is declared";
  if (name === undefined) return invalid(`the expression does not say which ${what}`, choices);
  return invalid(`there is no ${what} "${name}"`, didYouMean(name, names) ?? choices);
}

/** Finds every misspelling that can be found before a run. The nodes must be sorted. */
export function checkExpressions(workflow: Workflow, { error, warning }: Reporter): void {
  const byId = new Map(workflow.nodes.map((node) => [node.id, node]));
  const inputNames = workflow.inputs.map(({ name }) => name);
  const isolated = [...isolatedSlices(workflow)];
  const bySlice = groupBy(workflow.nodes, ({ slice }) => slice);
  const isUpstream = upstreamTest(workflow.nodes);
  // A call's own expressions are worked out before its nodes run, and `outputs` after all of them.
  const waitsFor = (node: WorkflowNode | undefined, id: string) =>
    !node || (isUpstream(id, node.id) && !id.startsWith(`${node.id}/`));

  /** Without a node, it is one of the workflow's `outputs`. */
  function checkReference(reference: Reference, path: YamlPath, node?: WorkflowNode): void {
    const [context, name, field] = reference.names;
    if (context === "inputs") assertAmong(name, inputNames, "input");
    else if (!node && path[0] !== "outputs")
      throw invalid(
        `${path[2] ?? path[0]} cannot read ${context}`,
        "only inputs are known when a run starts",
      );
    else if (context === "params") assertAmong(name, Object.keys(node?.params ?? {}), "param");
    else if (context === "run") assertAmong(name, RUN_FIELDS, "field of run");
    else if (context === "nodes") checkNodeReference(reference, path, node);
    else if (context === "slices") {
      // As in `slices[item].diff`, which only the run can check.
      if (name === undefined) return;
      assertAmong(name, isolated, "slice with a worktree of its own named");
      assertAmong(field, SLICE_FIELDS, `field of slices.${name}`);
      if (node && node.slice !== name && !bySlice.get(name)?.some(({ id }) => waitsFor(node, id)))
        throw invalid(
          `${node.id} reads the slice ${name} but waits for none of its nodes`,
          "add the last of them to its `needs`",
        );
    } else if (node?.foreach === undefined)
      throw invalid(`${node?.id ?? "outputs"} has no \`foreach\`, so it has no ${context}`, "add one");
    else if (path[2] === "if" || path[2] === "foreach")
      throw invalid(
        `\`${path[2]}\` is worked out before there is an ${context}`,
        "filter the list in an earlier node",
      );
  }

  function checkNodeReference({ names, comparedWith }: Reference, path: YamlPath, node?: WorkflowNode): void {
    const [, name, ...fields] = names;
    if (isBrokenCall(name ?? "", byId)) return;
    const source = byId.get(name ?? "");
    if (!source) throw notAmong(name, [...byId.keys()], "node");
    const hidden = outOfReach(source.id, node?.id ?? "", byId);
    if (hidden) throw invalid(...hidden);
    const needs = node ? entryNeeds(node) : [];
    // A misspelt need is one mistake, not two.
    if (node && !waitsFor(node, source.id) && needs.every((need) => byId.has(need)))
      throw invalid(
        `${node.id} reads ${source.id} but does not wait for it`,
        `add ${source.id} to its \`needs\``,
      );
    assertAmong(fields[0], ["output", "status"], `field of nodes.${source.id}`);
    const skippedFirst = node?.join !== "settled" && needs.includes(source.id);
    if (path[2] === "if" && fields[0] === "status" && skippedFirst && /==\s*'failed'/.test(node?.if ?? ""))
      warning(
        path,
        `if ${source.id} fails, ${node?.id} is skipped before its \`if\` is read`,
        "add `join: settled`",
      );
    const verdicts = fields[1] === "verdict" ? traitsOf(source).verdicts : undefined;
    const words = fields[0] === "status" ? ENDINGS : verdicts;
    if (words && comparedWith !== undefined)
      assertAmong(comparedWith.toLowerCase(), words, `${fields.at(-1)} of ${source.id} named`);
    if (fields[0] === "output" && source.foreach === undefined) checkFields(source, fields.slice(1));
  }

  /** Undefined once its error is reported. */
  function tried<T>(path: YamlPath, step: () => T): T | undefined {
    try {
      return step();
    } catch (cause) {
      if (!(cause instanceof UserError)) throw cause;
      error(path, cause.message, cause.hint);
      return undefined;
    }
  }

  function check(path: YamlPath, template: string, node?: WorkflowNode): void {
    for (const expression of expressionsIn(template))
      for (const reference of tried(path, () => referencesIn(expression)) ?? [])
        tried(path, () => checkReference(reference, path, node));
    if (path[2] === "if" && tried(path, () => isOneExpression(template)) === false)
      error(
        path,
        "text around ${{ }} would make this always true",
        "put the whole condition in one expression",
      );
  }

  check(["spec"], workflow.spec);
  for (const [key, text] of Object.entries(workflow.worktree ?? {})) check(["worktree", key], text ?? "");
  for (const [name, text] of Object.entries(workflow.outputs ?? {})) check(["outputs", name], text);
  for (const node of workflow.nodes) {
    const caller = callersOf(node.id).at(-1);
    check(["nodes", caller ?? node.id, "model"], node.model ?? "");
    for (const agent of node.agents ?? []) check(["nodes", caller ?? node.id, "agent"], agent);
    if (caller !== undefined) continue;
    if (node.if !== undefined) check(["nodes", node.id, "if"], node.if, node);
    for (const [path, template] of templatesOf(node)) check(["nodes", node.id, ...path], template, node);
  }
}

function checkFields(node: WorkflowNode, fields: readonly string[]): void {
  const what = `field in the output of ${node.id} named`;
  const fixed = traitsOf(node).outputSchema;
  if (fixed && fields[0]) assertAmong(fields[0], Object.keys(fixed.properties), what);
  if (traitsOf(node).calls && fields[0]) assertAmong(fields[0], Object.keys(node.outputs ?? {}), what);
  let schema: unknown = node.output;
  for (const field of fields) {
    if (!isRecord(schema) || !isRecord(schema.properties) || schema.additionalProperties) return;
    assertAmong(field, Object.keys(schema.properties), what);
    schema = schema.properties[field];
  }
}
