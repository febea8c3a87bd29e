import type { Project } from "../../../gitstore/record/project.js";
import { artifactsFolder, readRawValue } from "../../../gitstore/runs/artifacts.js";
import type { Worktree } from "../../../gitstore/worktrees/worktree.js";
import { UserError } from "../../../model/base/errors.js";
import { fieldsOf } from "../../../model/base/json.js";
import { nameSome } from "../../../model/base/text.js";
import { callsAround } from "../../../model/run/node-states.js";
import { type NodeState, RUN_LIMITS } from "../../../model/run/run.js";
import { outputOf, recordedOutput } from "../../../model/run/run-queries.js";
import type { Run } from "../../../model/run/run-state.js";
import { callersOf } from "../../../model/workflow/calls.js";
import { traitsOf } from "../../../model/workflow/node-kinds.js";
import { asItems, asText, readInput } from "../../../model/workflow/values.js";
import {
  type ExpressionScope,
  hasExpression,
  inputVariable,
  SLICE_FIELDS,
  templatesOf,
  usesExpressions,
  WORKFLOW_LIMITS,
  type Workflow,
} from "../../../model/workflow/workflow.js";

type Expressions = typeof import("../../../model/workflow/expressions.js");

/** A command needs real values. What a model or person reads is redacted anyway, so the record's will do. */
type ValueReader = "command" | "reader";

/** The call whose workflow a node was written in. An item's copy of a call stands where the call does. */
const frameOf = ({ node, caller }: NodeState) => (node.item === undefined ? caller : caller?.caller);

const idIn = (frame: NodeState | undefined, name: string) => (frame ? `${frame.node.id}/${name}` : name);

export const readsDiff = (text = "") => /\bslices\b/i.test(text) && /\bdiff\b/.test(text);

/** Works out a run's `${{ }}`, `if` and `foreach`. */
export class RunValues {
  readonly #project: Project;
  #artifacts: string | undefined;
  readonly #run: Run;
  readonly #diffOf: (slice: string) => Promise<string>;
  #expressions: Expressions | undefined;
  readonly #items = new WeakMap<object, unknown[]>();
  /** By slice, as last read. */
  readonly #diffs = new Map<string, string>();

  constructor(project: Project, run: Run, diffOf: (slice: string) => Promise<string>) {
    this.#project = project;
    this.#run = run;
    this.#diffOf = diffOf;
  }

  /** Call it before a run follows this graph. */
  async loadFor(workflow: Workflow): Promise<void> {
    if (usesExpressions(workflow))
      this.#expressions ??= await import("../../../model/workflow/expressions.js");
  }

  /** Expressions cannot wait, so the diffs that a node may read are fetched first. Undefined if there are none. */
  readDiffs(state: NodeState): Promise<unknown> | undefined {
    const { worktrees } = this.#run.state;
    if (worktrees.size === 0) return undefined;
    const revised = state.node.revise && this.#run.state.node(state.node.revise.node);
    const readers = [state, ...(revised ? [revised] : [])].flatMap((one) => [...callsAround(one), one]);
    const texts = readers.flatMap(({ node }) => [
      node.if,
      ...templatesOf(node).map(([, text]) => text),
      ...Object.values(node.outputs ?? {}),
    ]);
    if (!texts.some(readsDiff)) return undefined;
    const isInReach = (id: string) =>
      callersOf(id)
        .map((caller) => this.#run.state.node(caller))
        .every((call) => call.node.item === undefined || readers.includes(call));
    return Promise.all(
      [...worktrees.keys()].filter(isInReach).map(async (id) => this.#diffs.set(id, await this.#diffOf(id))),
    );
  }

  /** Turns the templates of one node, or one item of it, into text. */
  filler(state: NodeState, item: number | undefined, reader: ValueReader): (template: string) => string {
    return (template) => asText(this.#evaluate(template, () => this.#scope(state, reader, item)));
  }

  /** What the whole job is for, by the nearest workflow around the node that says. */
  spec(state: NodeState): string {
    let frame = frameOf(state);
    while (frame && !frame.node.spec) frame = frameOf(frame);
    const spec = frame?.node.spec ?? this.#run.state.definition.spec;
    return asText(this.#evaluate(spec, () => this.#scopeIn(frame, state, "reader")));
  }

  /** A call's `outputs` or, with `foreach`, a list of them. */
  result(call: NodeState, reader: ValueReader): unknown {
    const { foreach, outputs } = call.node;
    if (foreach !== undefined) return call.members.map((item) => this.#outputOf(item, reader));
    const values = Object.entries(outputs ?? {}).map(([name, template]) => [
      name,
      this.#evaluate(template, () => this.#scopeIn(call, call, reader)),
    ]);
    return outputs && Object.fromEntries(values);
  }

  /** The `outputs` of the run's own workflow, once its nodes have ended. */
  async outputs(): Promise<[name: string, value: unknown][]> {
    const { workflow, worktrees } = this.#run.state;
    const templates = Object.entries(workflow.outputs ?? {});
    if (templates.some(([, text]) => readsDiff(text)))
      for (const id of worktrees.keys()) this.#diffs.set(id, await this.#diffOf(id));
    const scope = () => this.#scopeIn(undefined, undefined, "reader");
    return templates.map(([name, template]) => [name, this.#evaluate(template, scope)]);
  }

  holds(state: NodeState): boolean {
    const condition = state.node.if;
    return (
      condition === undefined || this.#expressions?.holds(condition, this.#scope(state, "command")) === true
    );
  }

  /** The same for as long as the node's units last, since its needs do not change under them. */
  items(state: NodeState): unknown[] {
    const round = state.called ?? state.units;
    const known = round && this.#items.get(round);
    if (known) return known;
    const { foreach } = state.node;
    const { shell, calls } = traitsOf(state.node);
    const scope = () => this.#scope(state, shell || calls ? "command" : "reader");
    const evaluate = (value: unknown) => (typeof value === "string" ? this.#evaluate(value, scope) : value);
    const items = asItems(Array.isArray(foreach) ? foreach.map(evaluate) : evaluate(foreach));
    if (!items)
      throw new UserError(
        "expression",
        "foreach is not a list",
        "give it a list, JSON text of one, or lines",
      );
    if (items.length > WORKFLOW_LIMITS.items)
      throw new UserError(
        "expression",
        `foreach has ${items.length} items, and the limit is ${WORKFLOW_LIMITS.items}`,
        "group them",
      );
    if (round) this.#items.set(round, items);
    return items;
  }

  /** The variables of a command or an agent's shell. */
  environment(state: NodeState, item: number | undefined, worktree: Worktree): Record<string, string> {
    const { id, base, branch, start, artifacts } = this.#facts(state);
    const { env = {}, inputs = {} } = state.node;
    const variables: Record<string, string> = {
      SKEIN_RUN: id,
      SKEIN_NODE: state.node.id,
      SKEIN_BASE: base,
      SKEIN_BRANCH: worktree.branch ?? branch,
      SKEIN_START: start,
      SKEIN_ARTIFACTS: artifacts,
    };
    const declared = Object.entries(traitsOf(state.node).shell ? inputs : {}).map(
      ([name, value]) => [inputVariable(name), value] as const,
    );
    const filled = (owner: NodeState, at: number | undefined, given: (readonly [string, string])[]) =>
      given.map(([name, template]) => [name, this.filler(owner, at, "command")(template)] as const);
    // Each item of a repeated call has the call's `env` itself.
    const inherited = callsAround(state)
      .filter(({ node }) => node.foreach === undefined)
      .flatMap((call) => filled(call, undefined, Object.entries(call.node.env ?? {})));
    for (const [name, value] of [
      ...inherited,
      ...filled(state, item, [...declared, ...Object.entries(env)]),
    ]) {
      if (Buffer.byteLength(value) > RUN_LIMITS.variableBytes || value.includes("\0"))
        throw new UserError(
          "expression",
          `${name} holds a NUL or over ${RUN_LIMITS.variableBytes} bytes, which no variable can`,
          "pass it through `stdin`",
        );
      variables[name] = value;
    }
    return variables;
  }

  #facts(node: NodeState | undefined): ExpressionScope["run"] {
    const place = node?.place;
    const { header, state } = this.#run;
    const { id, start = "", base = start } = header;
    const branch = (place === undefined ? header.branch : state.worktrees.get(place)?.branch) ?? "";
    this.#artifacts ??= artifactsFolder(id);
    return { id, base, branch, start, artifacts: this.#artifacts };
  }

  #evaluate(template: string, scope: () => ExpressionScope): unknown {
    return hasExpression(template) ? this.#expressions?.evaluate(template, scope()) : template;
  }

  #scope(state: NodeState, reader: ValueReader, item = state.node.item): ExpressionScope {
    const scope = this.#scopeIn(frameOf(state), state, reader);
    if (item === undefined) return scope;
    const repeated = (state.node.item !== undefined && state.caller) || state;
    return { ...scope, item: this.items(repeated)[item], index: item };
  }

  /** The names of one call's workflow, or of the run's own. */
  #scopeIn(frame: NodeState | undefined, state: NodeState | undefined, reader: ValueReader): ExpressionScope {
    const run = this.#run.state;
    return {
      run: this.#facts(state),
      params: state?.node.params ?? {},
      input: (name) => (frame ? this.#given(frame, name, reader) : this.#input(name, reader)),
      slice: (name, field) => this.#slice(idIn(frame, name), field),
      schemaOf: (name) => {
        const { node } = run.node(idIn(frame, name));
        const schema = traitsOf(node).outputSchema ?? node.output;
        return node.foreach === undefined ? schema : { items: schema };
      },
      node: (name, field) => {
        const source = run.node(idIn(frame, name));
        return field === "status" ? source.status : this.#outputOf(source, reader);
      },
    };
  }

  #outputOf(source: NodeState, reader: ValueReader): unknown {
    const { id } = this.#run.header;
    return outputOf(source, (attempt) => {
      if (!attempt.end?.withheld) return recordedOutput(attempt);
      const raw = readRawValue(this.#project.repo, id, attempt);
      if (raw !== undefined || reader === "reader") return raw ?? attempt.end.output;
      const hint = `pass it in a file, or run \`skein run rerun ${id} ${attempt.node}\``;
      throw withheld(`the output of ${attempt.node}`, hint);
    });
  }

  #input(name: string, reader: ValueReader): unknown {
    const { header, state } = this.#run;
    const recorded = state.inputs[name];
    if (!header.withheld?.includes(name) || recorded !== header.inputs[name]) return recorded;
    const raw = fieldsOf(readRawValue(this.#project.repo, header.id, "inputs"))[name];
    if (raw !== undefined || reader === "reader") return raw ?? recorded;
    throw withheld(`the input ${name}`, "start a new run");
  }

  /** An input of a called workflow. A null, as from a skipped node, counts as left out. */
  #given(call: NodeState, name: string, reader: ValueReader): unknown {
    const { uses, accepts, with: given } = call.node;
    const input = accepts?.find((candidate) => candidate.name === name);
    const template = given?.[name];
    const value = template === undefined ? null : this.#evaluate(template, () => this.#scope(call, reader));
    if (!input || value === null) return input?.default ?? null;
    // An item or a field that is plain text is a JSON value already.
    const read = readInput(input, value);
    if ("value" in read) return read.value;
    if (input.type === "json" && !input.options) return value;
    throw new UserError(
      "expression",
      `the input "${name}" of ${uses} ${read.problem}`,
      `correct the \`with\` of ${call.node.id}`,
    );
  }

  /** Null for a slice in which no node has run. */
  #slice(id: string, field: string): unknown {
    const { workflow, worktrees } = this.#run.state;
    const known = workflow.slices.flatMap((slice) => (slice.worktree ? slice.id : []));
    if (!known.includes(id))
      throw new UserError(
        "expression",
        `there is no isolated slice "${id}"`,
        `choose from ${nameSome(known)}`,
      );
    if (field === "branch") return worktrees.get(id)?.branch ?? null;
    if (field === "diff") return this.#diffs.get(id) ?? null;
    throw new UserError(
      "expression",
      `slices.${id} has no field "${field}"`,
      `choose from ${SLICE_FIELDS.join(", ")}`,
    );
  }
}

function withheld(what: string, hint: string): UserError {
  return new UserError("withheld", `${what} is known only redacted or cut short in this clone`, hint);
}
