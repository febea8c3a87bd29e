import { didYouMean } from "../base/did-you-mean.js";
import { messageOf, UserError, usageError } from "../base/errors.js";
import { parseYamlFile, type YamlFile } from "../files/yaml-file.js";
import type { WorkflowFile } from "../generated/workflow.js";
import type { Redactor } from "../secrets/redactor.js";
import { callersOf } from "./calls.js";
import { type FindCalled, inlineCalls } from "./check-calls.js";
import { checkGraph } from "./check-graph.js";
import { checkCutProse, checkShape, type Shape } from "./check-shape.js";
import { usesAgent } from "./node-kinds.js";
import { readCallDefaults, readWorkflow } from "./read-workflow.js";
import type { Timetable } from "./timetable.js";
import {
  hasExpression,
  WORKFLOW_LIMITS as LIMITS,
  type Problem,
  type Reporter,
  type ReportProblem,
  usesExpressions,
  type Workflow,
  type WorkflowState,
} from "./workflow.js";

export interface WorkflowSource {
  name: string;
  /** How problems name the file. */
  file: string;
  text: string;
  /** Where it is, if it has a file of its own. */
  diskPath?: string;
  /** The text of a `promptFile`, or undefined if there is none. It may throw a UserError. */
  readPrompt?(path: string): Promise<string | undefined>;
  /** The workflow that a `uses` names. It may throw a UserError. One file must always get the same `file`. */
  findWorkflow?(uses: string): Promise<WorkflowSource | undefined>;
  /** Called only if the workflow names an agent. Without it, names are not checked. */
  knownAgents?(): Promise<readonly string[]>;
}

export interface WorkflowCheck {
  /** Absent when there is an error. */
  workflow?: Workflow;
  title: string;
  state: WorkflowState;
  timetable?: Timetable;
  problems: Problem[];
}

/** Thrown to stop checking a file that has more errors than anyone would read. */
class Enough extends Error {}

/** Everything that can be known about a workflow without running it. Bad input is reported, never thrown. */
export async function checkWorkflow(source: WorkflowSource): Promise<WorkflowCheck> {
  const result = await checkCalled(source, [], new Map());
  for (const node of result.workflow?.nodes ?? [])
    if (node.runsOn === "") Reflect.deleteProperty(node, "runsOn");
  return result;
}

/** `callers` led here, outermost first. `checked` has each file that was met, which is checked only once. */
async function checkCalled(
  source: WorkflowSource,
  callers: readonly WorkflowSource[],
  checked: Map<string, WorkflowCheck>,
): Promise<WorkflowCheck> {
  const result: WorkflowCheck = { title: source.name, state: "draft", problems: [] };
  const problems = new Map<string, Problem>();
  const counts = { error: 0, warning: 0 };
  const add = (problem: Problem) => {
    const key = `${problem.at} ${problem.message}`;
    if (problems.has(key)) return;
    if (++counts[problem.severity] <= LIMITS.problems) problems.set(key, problem);
    else if (problem.severity === "error") throw new Enough();
  };
  const findCalled: FindCalled = async (uses) => {
    const chain = [...callers, source];
    const found = await findSource(chain, uses);
    const called = checked.get(found.file) ?? (await checkCalled(found, chain, checked));
    checked.set(found.file, called);
    for (const problem of called.problems) if (problem.severity === "error") add(problem);
    // A file that was met before may have been nearer the top then.
    if (called.workflow?.nodes.some(({ id }) => chain.length + callersOf(id).length >= LIMITS.depth))
      throw tooDeep(chain, uses);
    return called.workflow;
  };
  try {
    const yaml = parse(source, (error) => add(asProblem(source.file, error)));
    let shape: Shape | undefined;
    const reportAs =
      (severity: Problem["severity"]): ReportProblem =>
      (path, message, hint) => {
        if (counts[severity] > LIMITS.problems || shape?.isDoubtful(path)) return;
        add({ severity, at: yaml.locate(path), message, hint });
      };
    const report = { error: reportAs("error"), warning: reportAs("warning") };
    shape = checkShape(yaml, report.error);
    if (shape) {
      const workflow = readWorkflow(source.name, shape.file, report.error);
      result.title = workflow.title;
      result.state = workflow.state;
      const { on } = shape.file;
      result.timetable = on;
      if (on?.schedule) (await import("./timetable.js")).checkTimetable(on, report.error);
      checkCutProse(source.text, shape.file, report.error);
      await checkMeaning(workflow, shape.file, { ...source, findCalled }, report);
      if (counts.error === 0) result.workflow = workflow;
    }
  } catch (error) {
    if (error instanceof UserError) problems.set("", asProblem(source.file, error));
    else if (!(error instanceof Enough)) throw error;
  }
  const isOwn = ({ at }: Problem) => Number(at.startsWith(`${source.file}:`));
  result.problems = [...problems.values()].sort(
    (a, b) => isOwn(b) - isOwn(a) || a.at.localeCompare(b.at, "en", { numeric: true }),
  );
  return result;
}

const chainOf = (chain: readonly WorkflowSource[], last: string) =>
  [...chain.map(({ name }) => name), last].join(" -> ");

function tooDeep(chain: readonly WorkflowSource[], uses: string): UserError {
  const message = `workflows may use one another ${LIMITS.depth} deep, and this goes deeper: ${chainOf(chain, uses)}`;
  return usageError("invalid-workflow", message, "move the nodes of one into its caller");
}

async function findSource(chain: readonly WorkflowSource[], uses: string): Promise<WorkflowSource> {
  const found = await chain.at(-1)?.findWorkflow?.(uses);
  if (!found)
    throw usageError("unknown-workflow", `there is no workflow "${uses}"`, "see `skein workflow list`");
  const repeated = chain.findIndex(({ file }) => file === found.file);
  if (repeated >= 0)
    throw usageError(
      "invalid-workflow",
      `workflows use each other: ${chainOf(chain.slice(repeated), found.name)}`,
      "remove one of these `uses`; to repeat work, use `revise` or `foreach`",
    );
  if (chain.length >= LIMITS.depth) throw tooDeep(chain, found.name);
  return { knownAgents: chain[0]?.knownAgents, ...found };
}

function parse({ file, text }: WorkflowSource, onMistake: (error: UserError) => void): YamlFile {
  if (text.length > LIMITS.text)
    throw usageError(
      "workflow-too-large",
      `a workflow may hold ${LIMITS.text} characters, and this has ${text.length}`,
      "split it, or use `foreach`",
    );
  // `env: { VERSION: 1.10 }` means the text 1.10; a schema's numbers stay numbers.
  return parseYamlFile(file, text, 1, {
    numberText: (path) => path[2] !== "output" || path[0] !== "nodes",
    onMistake,
  });
}

function asProblem(file: string, { message, hint }: UserError): Problem {
  const [place = "", position] = message.startsWith(file)
    ? (/^(:\d+:\d+)?: /.exec(message.slice(file.length)) ?? [])
    : [];
  const text = place ? message.slice(file.length + place.length) : message;
  return { severity: "error", at: file + (position ?? ":1:1"), message: text, hint };
}

async function checkMeaning(
  workflow: Workflow,
  file: WorkflowFile,
  source: WorkflowSource & { findCalled: FindCalled },
  report: Reporter,
): Promise<void> {
  const { error } = report;
  let agents: readonly string[] | undefined;
  let room = LIMITS.text;
  for (const node of workflow.nodes) {
    const at = ["nodes", node.id];
    const written = file.nodes?.[node.id];
    if (written?.promptFile && usesAgent(node)) {
      node.prompt = await readPrompt(source, written.promptFile, (...problem) =>
        error([...at, "promptFile"], ...problem),
      );
      room -= node.prompt.length;
      if (room < 0)
        return error(at, `prompt files may hold ${LIMITS.text} characters in all`, "shorten them");
    }
    const pool = node.uses && written ? readCallDefaults(written, file).agents : node.agents;
    for (const name of (!node.disabled && pool?.filter((name) => !hasExpression(name))) || []) {
      agents ??= await source.knownAgents?.();
      const key = (["agent", "agents"] as const).find((key) => written?.[key]);
      const path = key ? [...at, key] : ["policy", "agents"];
      if (agents && !agents.includes(name))
        error(
          path,
          `${node.id} uses "${name}", which is not an agent`,
          didYouMean(name, agents) ?? "see `skein agent list`",
        );
    }
    if (!node.output) continue;
    const { outputCheck } = await import("./output-schema.js");
    try {
      outputCheck(node.output);
    } catch (cause) {
      error(
        [...at, "output"],
        `output is not a JSON Schema: ${messageOf(cause)}`,
        "start from `{ type: object, properties: { NAME: { type: string } } }`",
      );
    }
  }
  if (workflow.nodes.some(({ uses }) => uses)) await inlineCalls(workflow, file, source.findCalled, report);
  if (workflow.nodes.reduce((edges, { needs }) => edges + needs.length, 0) > LIMITS.edges)
    return error(
      ["nodes"],
      `a workflow may have ${LIMITS.edges} edges`,
      "route them through one joining node",
    );
  workflow.nodes = checkGraph(workflow, report);
  for (const [name, text] of Object.entries(workflow.outputs ?? {}))
    if (/^(nodes|inputs|slices)[.[]\S+$/.test(text))
      report.warning(
        ["outputs", name],
        `the output ${name} is this very text`,
        `write it as \${{ ${text} }}`,
      );
  if (usesExpressions(workflow)) (await import("./check-expressions.js")).checkExpressions(workflow, report);
}

async function readPrompt(
  source: WorkflowSource,
  path: string,
  error: (message: string, hint: string) => void,
): Promise<string> {
  try {
    const text = await source.readPrompt?.(path);
    if (!text?.trim())
      error(`the prompt file ${path} is missing or empty`, "its path is relative to the workflow's folder");
    return (text ?? "").replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
  } catch (cause) {
    if (!(cause instanceof UserError)) throw cause;
    error(cause.message, cause.hint);
    return "";
  }
}

/** The workflow, or an error that lists what is wrong with it. */
export function validWorkflow({ workflow, problems, file }: WorkflowCheck & { file: string }): Workflow {
  if (workflow) return workflow;
  const errors = problems.filter(({ severity }) => severity === "error");
  const last = errors.at(-1);
  const lines = errors.map(
    (error) =>
      `${error.at}: ${error.message}${error.hint && error !== last ? `\n  hint: ${error.hint}` : ""}`,
  );
  throw usageError("invalid-workflow", lines.join("\n"), last?.hint ?? `correct ${file} and try again`);
}

/** A run puts its workflow in the record as it is, so that must hold no secret. */
export function secretProblem(
  redactor: Redactor,
  { file, text }: { file: string; text: string },
  workflow: Workflow | undefined,
): Problem | undefined {
  // The graph is checked as well, since prompt files and YAML's escapes are not in the text.
  const texts = [
    text,
    ...(workflow?.nodes.flatMap(({ prompt }) => prompt ?? []) ?? []),
    ...(workflow && text.includes("\\") ? [JSON.stringify(workflow)] : []),
  ];
  const [secret] = texts.flatMap((part) => [...redactor.secretsIn(part).values()]);
  if (secret === undefined) return undefined;
  const lines = text.slice(0, Math.max(0, text.indexOf(secret))).split("\n");
  return {
    severity: "error",
    at: `${file}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}`,
    message: `${text.includes(secret) ? "this" : "a prompt file or escaped value"} holds a secret, which a run would put in the record`,
    hint: "put the secret in an environment variable and use that instead",
  };
}
