import { type Redacted, safe } from "../secrets/redacted.js";
import { sumUsage, type Usage, type WorktreeRef } from "../session/entry.js";
import { expandCalls } from "../workflow/calls.js";
import { traitsOf } from "../workflow/node-kinds.js";
import { type Budget, sortByNeeds, type Workflow } from "../workflow/workflow.js";
import {
  affectedBy,
  linkNodes,
  objectionOf,
  objectorsTo,
  openNeedsOf,
  originOf,
  startAfresh,
  withDescendants,
  withMembers,
} from "./node-states.js";
import type {
  Attempt,
  AttemptEnded,
  AttemptStarted,
  NodeResult,
  NodeState,
  NodeStatus,
  RunAmended,
  RunEvent,
  RunHeader,
  RunResumed,
  RunStatus,
  WorkflowCalled,
} from "./run.js";
import { afterAttempt, createUnits, nextUnit, requeueUnits, setUnitStatus, statusOfUnits } from "./units.js";

export interface Run {
  header: RunHeader;
  /** As of its last event. */
  readonly workflow: Workflow;
  state: RunState;
  /** A process of this clone is working on it. */
  live: boolean;
}

/** A run as its events leave it. Each event costs only as much as the nodes it touches. */
export class RunState {
  /** The graph that it began with, and the same as last amended. */
  readonly frozen: Workflow;
  definition: Workflow;
  inputs: RunHeader["inputs"];
  readonly amendments: RunAmended[] = [];
  readonly events: RunEvent[] = [];
  readonly attempts: Attempt[] = [];
  /** Attempts that are running, and those that wait for a person. */
  readonly running = new Set<Attempt>();
  readonly waiting = new Set<Attempt>();
  /** Nodes whose needs have ended and that have something left to start. */
  readonly ready = new Set<NodeState>();
  /** Agent nodes that a check has sent back, each with all that follows it. */
  readonly disputed = new Map<NodeState, Set<NodeState>>();
  readonly counts: Partial<Record<NodeStatus, number>> = {};
  /** By slice. */
  readonly worktrees = new Map<string, WorktreeRef>();
  heads: Record<string, string> = {};
  /** The workflow's `outputs`, once the run has succeeded and been released. */
  outputs: Record<string, unknown> | undefined;
  usage: Usage = sumUsage([]);
  budget: Budget | undefined;
  owner: string;
  updated: string;
  /** Why it is paused. */
  paused: Redacted | undefined;
  cancelled = false;
  released = false;
  /** Also has the nodes that are no longer in the graph, whose attempts remain. */
  readonly #known = new Map<string, NodeState>();
  readonly #itemCounts = new Map<string, number>();
  #slices: Workflow["slices"] = [];
  /** Worked out when asked for, since a run may expand thousands of calls in between. */
  #expanded: Workflow | undefined;
  #nodes: Map<string, NodeState> | undefined;

  constructor(header: RunHeader, workflow: Workflow) {
    this.frozen = workflow;
    this.definition = workflow;
    this.budget = workflow.budget;
    this.owner = header.clone;
    this.updated = header.created;
    this.inputs = header.inputs;
    this.#relink(workflow, []);
  }

  /** The definition, with a copy of each repeated call for each of its items. */
  get workflow(): Workflow {
    this.#expanded ??= expandCalls(this.definition, this.#itemCounts);
    return this.#expanded;
  }

  get nodes(): Map<string, NodeState> {
    this.#nodes ??= new Map(this.workflow.nodes.map(({ id }) => [id, this.node(id)]));
    return this.#nodes;
  }

  get status(): RunStatus {
    const { counts } = this;
    if (this.running.size > 0) return "running";
    if (this.cancelled) return "cancelled";
    const unfinished = counts.queued || counts.interrupted || counts.revising;
    if (this.paused && (unfinished || counts.waiting)) return "paused";
    if (unfinished) return this.released ? "interrupted" : "running";
    return (["waiting", "blocked", "failed"] as const).find((status) => counts[status]) ?? "succeeded";
  }

  node(id: string): NodeState {
    const state = this.#known.get(id);
    if (!state) throw new Error(`the run has no node ${id}`);
    return state;
  }

  attempt(number: number): Attempt {
    const attempt = this.attempts[number - 1];
    if (!attempt) throw new Error(`the run has no attempt ${number}`);
    return attempt;
  }

  /** False for an attempt whose node has since been sent back or rerun. */
  isCurrent(attempt: Attempt): boolean {
    return attempt.generation === this.node(attempt.node).generation;
  }

  apply(event: RunEvent): void {
    this.#change(event);
    this.events.push(event);
    this.updated = event.at;
  }

  #change(event: RunEvent): unknown {
    if (event.kind !== "taken") {
      this.released = event.kind === "released";
      this.outputs = event.kind === "released" ? event.outputs : undefined;
    }
    switch (event.kind) {
      case "skipped":
        return this.#finish(this.node(event.node), "skipped", event.counts, event.reason);
      case "refused":
        return this.#finish(this.node(event.node), "failed", "failed", event.reason);
      case "admitted":
        createUnits(this.node(event.node), event.items);
        return this.#refresh(this.node(event.node));
      case "called":
        return this.#call(event);
      case "started":
        return this.#start(event);
      case "dispatched":
        return Object.assign(this.attempt(event.attempt), { dispatch: event });
      case "assigned":
        return Object.assign(this.attempt(event.attempt), { assigned: event });
      case "asked":
        this.attempt(event.attempt).gate = event;
        return this.#move(this.attempt(event.attempt), "waiting");
      case "ended":
        return this.#end(event);
      case "isolated":
        return this.worktrees.set(event.slice, event.worktree);
      case "revised":
        return this.#revise(this.node(event.node));
      case "rerun":
        for (const state of this.#restart(withMembers([this.node(event.node)]))) state.rounds = 0;
        return;
      case "amended":
        return this.#amend(event);
      case "paused":
        return Object.assign(this, { paused: event.reason });
      case "resumed":
        return this.#resume(event);
      case "cancelled":
        return this.#cancel();
      case "released":
        return Object.assign(this.heads, event.heads);
      case "taken":
        return Object.assign(this, { owner: event.clone });
    }
  }

  /** Puts the nodes of `part`, with its calls expanded, in place of these. Each that stays keeps its progress. */
  #relink(part: Workflow, replaced: Iterable<NodeState>): void {
    const leaving = new Set(replaced);
    const expanded = expandCalls(part, this.#itemCounts);
    [this.#slices, this.#expanded, this.#nodes] = [expanded.slices, undefined, undefined];
    for (const state of linkNodes(expanded, leaving, this.#known)) {
      if (!leaving.delete(state)) this.counts[state.status] = (this.counts[state.status] ?? 0) + 1;
      state.openNeeds = openNeedsOf(state).length;
      if (!state.result && !state.units) this.#refresh(state);
    }
    for (const state of leaving) {
      this.counts[state.status] = (this.counts[state.status] ?? 1) - 1;
      startAfresh(state);
      Object.assign(state, { status: "skipped", rounds: 0 });
      this.ready.delete(state);
    }
    for (const target of this.disputed.keys()) this.disputed.set(target, withDescendants([target]));
    this.#restart([]);
  }

  #call(event: WorkflowCalled): void {
    const { node, items } = event;
    const call = this.node(node);
    call.called = event;
    if (!items || items.length === this.#itemCounts.get(node)) return;
    // Until its first count, a call's own nodes are as they were written, and no others need change.
    const own = this.#itemCounts.has(node) ? undefined : [...withMembers(call.members), call];
    const replaced = own ?? this.nodes.values();
    const part = own && { nodes: sortByNeeds(own.map((state) => state.node)).sorted, slices: this.#slices };
    this.#itemCounts.set(node, items.length);
    this.#relink({ ...this.definition, ...part }, replaced);
  }

  #amend(event: RunAmended): void {
    const before = this.nodes;
    this.amendments.push(event);
    this.definition = event.graph;
    this.inputs = { ...this.inputs, ...event.inputs };
    if (event.budget) this.budget = Object.keys(event.budget).length > 0 ? event.budget : undefined;
    this.#relink(this.definition, before.values());
    const changed = new Set(event.changed);
    const stale = [...this.nodes.values()].filter(
      (state) => changed.has(originOf(state)) || !before.has(state.node.id),
    );
    for (const state of this.#restart(stale)) state.rounds = 0;
  }

  #start({ node, item, attempt: number, at }: AttemptStarted): void {
    const state = this.node(node);
    if (!state.units) createUnits(state);
    const unit = state.units?.[item ?? 0];
    if (!unit || number !== this.attempts.length + 1) throw new Error(`attempt ${number} is out of place`);
    const { generation, round } = state;
    const attempt: Attempt = {
      number,
      node,
      item,
      generation,
      round,
      definition: state.node,
      amendments: this.amendments.length,
      status: "running",
      started: at,
      opensGate: unit.opensGate,
    };
    this.attempts.push(attempt);
    state.attempts.push(attempt);
    if (!unit.opensGate || traitsOf(state.node).opensGate) unit.last = attempt;
    this.#move(attempt, "running");
  }

  #end(event: AttemptEnded): void {
    const attempt = this.attempt(event.attempt);
    attempt.end = event;
    if (event.usage) this.usage = sumUsage([this.usage, event.usage]);
    this.#move(attempt, event.outcome);
  }

  #move(attempt: Attempt, status: Attempt["status"]): void {
    attempt.status = status;
    this.running.delete(attempt);
    this.waiting.delete(attempt);
    if (status === "running" || status === "waiting") this[status].add(attempt);
    const state = this.node(attempt.node);
    const unit = state.units?.[attempt.item ?? 0];
    if (!unit || !this.isCurrent(attempt)) return;
    const { end } = attempt;
    const open = status === "waiting" ? status : "running";
    setUnitStatus(state, unit, end ? afterAttempt(state.node, unit, end) : open);
    if (!end || status !== "succeeded")
      state.reason = end?.reason ?? (attempt.item ? state.reason : undefined);
    this.#refresh(state);
  }

  /** Derives a node's status from its needs and units. */
  #refresh(state: NodeState): void {
    if (state.openNeeds === 0 && (!state.units || nextUnit(state))) this.ready.add(state);
    else this.ready.delete(state);
    const unstarted = state.openNeeds > 0 ? "pending" : "queued";
    const status = state.units ? statusOfUnits(state) : unstarted;
    if (status === "succeeded") this.#finish(state, status, status, undefined);
    else if (status === "failed") this.#finish(state, status, status, state.reason);
    else if (status === "rejected") this.#object(state);
    else this.#setStatus(state, this.cancelled && status !== "running" ? "cancelled" : status);
  }

  #object(state: NodeState): void {
    const { revise } = state.node;
    const target = revise && this.node(revise.node);
    if (target && target.status !== "skipped" && state.rounds < revise.max) {
      if (!this.disputed.has(target)) this.disputed.set(target, withDescendants([target]));
      this.#setStatus(state, this.cancelled ? "cancelled" : "revising");
      return;
    }
    const said = state.reason ?? safe`said no`;
    const reason = state.rounds > 0 ? safe`${said}; all revisions are used (${state.rounds})` : said;
    if (revise?.exhausted === "continue") this.#finish(state, "succeeded", "succeeded", reason);
    else if (revise?.exhausted !== "ask") this.#finish(state, "failed", "failed", reason);
    else {
      state.reason = reason;
      const rejected = state.units?.filter(({ status }) => status === "rejected") ?? [];
      for (const unit of rejected) {
        unit.opensGate = true;
        setUnitStatus(state, unit, traitsOf(state.node).opensGate ? "blocked" : "queued");
      }
      this.#refresh(state);
    }
  }

  #setStatus(state: NodeState, status: NodeStatus): void {
    this.counts[state.status] = (this.counts[state.status] ?? 1) - 1;
    this.counts[status] = (this.counts[status] ?? 0) + 1;
    state.status = status;
  }

  #finish(state: NodeState, status: NodeStatus, result: NodeResult, reason: Redacted | undefined): void {
    if (state.result) return;
    this.#setStatus(state, status);
    this.ready.delete(state);
    state.result = result;
    state.reason = reason;
    for (const dependent of state.dependents) if (--dependent.openNeeds === 0) this.#refresh(dependent);
    this.#passTurn(state);
  }

  /** An item of a call has ended, or is to be done again. */
  #passTurn({ ahead }: NodeState): void {
    for (const state of ahead) {
      if (state.result || state.units) continue;
      state.openNeeds = openNeedsOf(state).length;
      this.#refresh(state);
    }
  }

  #revise(target: NodeState): void {
    const checks = objectorsTo(target, this.disputed.get(target) ?? []);
    const objections = checks.map(objectionOf);
    for (const check of checks) check.rounds++;
    this.#restart([target]);
    target.revision = { objections, fresh: checks.some(({ node }) => node.revise?.context === "fresh") };
  }

  /** Starts a new generation of these nodes and all that follows them. */
  #restart(nodes: Iterable<NodeState>): Set<NodeState> {
    const affected = affectedBy(nodes);
    const round =
      [...affected].reduce((last, { attempts }) => Math.max(last, attempts.at(-1)?.round ?? 0), 0) + 1;
    for (const state of affected) {
      startAfresh(state);
      state.round = Math.max(state.round, round);
    }
    for (const state of affected) {
      state.openNeeds = openNeedsOf(state).length;
      this.#refresh(state);
    }
    for (const state of affected) this.#passTurn(state);
    for (const attempt of this.waiting) if (!this.isCurrent(attempt)) this.#move(attempt, "superseded");
    for (const [target, following] of this.disputed)
      if (objectorsTo(target, following).length === 0) this.disputed.delete(target);
    return affected;
  }

  #resume({ retry, budget }: RunResumed): void {
    const over = this.status === "failed" || this.status === "blocked";
    this.paused = undefined;
    this.budget = budget ?? this.budget;
    const failed = retry && over ? [...this.nodes.values()].filter(({ status }) => status === "failed") : [];
    // What was decided on the strength of a failure is decided again; a failed node keeps its good items.
    const declined = withMembers(failed.filter(({ called }) => called?.declined));
    const followers = this.#restart([...failed.flatMap(({ dependents }) => dependents), ...declined]);
    for (const state of failed) {
      state.rounds = 0;
      if (followers.has(state)) continue;
      state.result = undefined;
      requeueUnits(state, ["failed", "rejected"]);
    }
    for (const state of this.nodes.values()) {
      if (state.result || state.status === "revising") continue;
      state.openNeeds = openNeedsOf(state).length;
      if (retry && state.tally.blocked) state.rounds = 0;
      requeueUnits(state, retry ? ["interrupted", "blocked"] : ["interrupted"]);
      this.#refresh(state);
    }
  }

  #cancel(): void {
    this.cancelled = true;
    for (const attempt of this.waiting) {
      attempt.status = "cancelled";
      this.waiting.delete(attempt);
    }
    for (const state of this.nodes.values())
      if (!state.result && state.status !== "running") this.#setStatus(state, "cancelled");
  }
}
