import { markUnread } from "../../gitstore/live/local-state.js";
import { forRecord, prepareArtifacts } from "../../gitstore/runs/artifacts.js";
import type { OwnedRun, RunObserver } from "../../gitstore/runs/owned-run.js";
import { messageOf, UserError } from "../../model/base/errors.js";
import { oneLine } from "../../model/base/text.js";
import type { SandboxLevel } from "../../model/extensions/sandbox-level.js";
import { recordedChecks } from "../../model/run/checks.js";
import { originOf, withMembers } from "../../model/run/node-states.js";
import { endNotice } from "../../model/run/notices.js";
import { amendmentOf, assertAllowed, isAnswered, type RunRequest } from "../../model/run/requests.js";
import type { Attempt, AttemptOutcome, NodeState } from "../../model/run/run.js";
import { leftInQueue, openGates } from "../../model/run/run-queries.js";
import type { Run, RunState } from "../../model/run/run-state.js";
import { gateDeadline, nextAction, type RunAction, unwantedAttempts } from "../../model/run/schedule.js";
import { alreadyRedacted, type Redacted, safe } from "../../model/secrets/redacted.js";
import { traitsOf } from "../../model/workflow/node-kinds.js";
import { asText, budgetReason } from "../../model/workflow/values.js";
import { WORKFLOW_LIMITS, type Workflow } from "../../model/workflow/workflow.js";
import { keepMcpConnections } from "../turn/mcp/connection.js";
import { type ActiveRun, explain } from "./nodes/active-run.js";
import { closeGate, withdrawIfChanged } from "./nodes/gate.js";
import { Places } from "./nodes/places.js";
import { runAttempt } from "./nodes/run-attempt.js";
import { RunValues } from "./nodes/run-values.js";
import type { Dispatcher } from "./queue/dispatcher.js";

const LONGEST_SLEEP_MS = 60_000;

export interface RunControls extends RunObserver {
  /** Aborting it stops the running attempts, which are recorded as interrupted. */
  signal?: AbortSignal;
  /** Stay the run's owner while it waits for a decision, and carry on when one comes. */
  waitAtGates?: boolean;
  /** In place of the level in config.yaml, while this process drives the run. */
  sandbox?: SandboxLevel;
  /** Called once this process owns the run, before any node starts. */
  onStart?(run: Run): void;
}

/** A request as it travels through the inbox. `since` is how many events its sender had seen. */
export type RequestEnvelope = { kind: "request"; request: RunRequest; since: number };

/** Does what the scheduler says until the run ends or can only wait, then commits it. */
export async function driveRun(owned: OwnedRun, controls: RunControls, first?: RunRequest): Promise<Run> {
  const { project, run } = owned;
  const places = new Places(owned);
  const values = new RunValues(project, run, (slice) => places.diffOf(slice));
  const [redactor] = await Promise.all([
    project.redactor(),
    values.loadFor(run.workflow),
    prepareArtifacts(project, run.header.id, run.frozen !== undefined),
  ]);
  const checks = new WeakMap<Workflow, Set<string>>();
  const isCheck = (node: NodeState) => {
    const { definition } = run.state;
    if (!checks.has(definition)) checks.set(definition, recordedChecks(run.header, definition));
    return checks.get(definition)?.has(originOf(node)) ?? false;
  };
  const driver = new Driver(
    { owned, values, redactor, places, isCheck, spending: new Map(), sandbox: controls.sandbox },
    controls,
  );
  const seen = run.state.events.length;
  const releaseServers = keepMcpConnections();
  let outputs: Record<string, unknown> | undefined;
  try {
    controls.onStart?.(run);
    await driver.drive(first);
    if (run.state.status === "succeeded" && run.workflow.outputs)
      outputs = await values.outputs().then(
        (all) =>
          Object.fromEntries(all.map(([name, value]) => [name, forRecord(redactor, value ?? null).recorded])),
        (error) =>
          void project.warn(
            `the run's outputs could not be worked out: ${redactor.redact(messageOf(error))}`,
          ),
      );
  } finally {
    releaseServers();
    await driver.leaveQueue();
    const standing = await places.close();
    try {
      owned.emit({ kind: "released", ...standing, outputs });
    } finally {
      await owned.stopCommitting();
    }
  }
  await owned.close();
  // An owner that only stood by has no news.
  const notice = run.state.events.slice(seen).some(({ kind }) => kind !== "released") && endNotice(run);
  // Whoever shows how it ended marks it read.
  if (notice && notice.event !== "waiting") markUnread(project.repo, run.header.id);
  if (notice) project.notify(notice);
  return run;
}

type DrivenRun = ActiveRun & { owned: OwnedRun; values: RunValues };

class Driver {
  readonly #active: DrivenRun;
  readonly #controls: RunControls;
  readonly #stoppers = new Map<Attempt, AbortController>();
  /** Attempts and requests that are under way. */
  #busy = 0;
  #requests = Promise.resolve();
  #failure: { error: unknown } | undefined;
  #fetching: Promise<unknown> | undefined;
  #fetched: NodeState | undefined;
  #wake = () => {};
  readonly #left: Attempt[];
  #dispatcher: Promise<Dispatcher> | undefined;

  constructor(active: DrivenRun, controls: RunControls) {
    this.#active = active;
    this.#controls = controls;
    this.#left = leftInQueue(active.owned.run.state);
  }

  async drive(first: RunRequest | undefined): Promise<void> {
    const { owned } = this.#active;
    const { signal } = this.#controls;
    if (first) await this.#serve({ kind: "request", request: first, since: owned.run.state.events.length });
    const wake = () => this.#wake();
    const stopListening = owned.claim.listen(
      (message) => message.kind === "request" && this.#receive(message as RequestEnvelope),
    );
    signal?.addEventListener("abort", wake);
    try {
      for (let until = this.#step(); this.#busy > 0 || until !== undefined; until = this.#step()) {
        let timer: NodeJS.Timeout | undefined;
        await new Promise<void>((resolve) => {
          this.#wake = resolve;
          if (until !== undefined)
            timer = setTimeout(resolve, Math.max(0, Math.min(until - Date.now(), LONGEST_SLEEP_MS)));
        });
        clearTimeout(timer);
      }
    } finally {
      stopListening();
      signal?.removeEventListener("abort", wake);
    }
    if (this.#failure) throw this.#failure.error;
  }

  /** Does all that can be done now. Returns when to look again, if there is a reason to stay when idle. */
  #step(): number | undefined {
    const { state } = this.#active.owned.run;
    try {
      while (!this.#failure && !this.#controls.signal?.aborted) {
        const action = nextAction(state, Date.now());
        if (action.kind === "admit" && (this.#fetching || !this.#canAdmit(action.node))) return undefined;
        if (action.kind !== "wait") {
          this.#act(action);
          continue;
        }
        for (const attempt of unwantedAttempts(state))
          this.#stop(attempt, state.cancelled ? "cancelled" : "superseded");
        if (!this.#controls.waitAtGates || state.waiting.size === 0 || state.paused) return action.until;
        return Math.min(
          action.until ?? Infinity,
          ...[...state.waiting].map((gate) => gateDeadline(state, gate)),
        );
      }
    } catch (error) {
      this.#failure = { error };
    }
    for (const attempt of state.running) this.#stop(attempt, "interrupted");
    return undefined;
  }

  #act(action: Exclude<RunAction, { kind: "wait" }>): void {
    const { owned } = this.#active;
    switch (action.kind) {
      case "start":
        this.#start(action.node, action.item);
        break;
      case "admit":
        this.#admit(action.node);
        break;
      case "skip":
        owned.emit({
          kind: "skipped",
          node: action.node.node.id,
          counts: action.counts,
          reason: action.reason,
        });
        break;
      case "refuse":
        owned.emit({ kind: "refused", node: action.node.node.id, reason: action.reason });
        break;
      case "revise":
        owned.emit({ kind: "revised", node: action.node.node.id });
        break;
      case "expire":
        owned.emit({
          kind: "ended",
          attempt: action.attempt.number,
          outcome: "timed-out",
          fault: "gate-timeout",
          reason: safe`nobody decided in time`,
        });
        break;
      case "pause":
        owned.emit({ kind: "paused", reason: budgetReason(owned.run.state.budget) });
    }
  }

  /** Whether the diffs that its `if` may read are here. If not, they are fetched, and all else waits. */
  #canAdmit(state: NodeState): boolean {
    if (this.#fetched === state) return true;
    this.#fetching = this.#active.values.readDiffs(state);
    if (!this.#fetching) return true;
    // A diff that cannot be read is null here, and an error in the attempt.
    const done = () => {
      this.#fetching = undefined;
      this.#fetched = state;
    };
    this.#track(this.#fetching.then(done, done));
    return false;
  }

  #admit(state: NodeState): void {
    const { owned, values, redactor } = this.#active;
    const { id: node, foreach } = state.node;
    const { calls } = traitsOf(state.node);
    this.#fetched = undefined;
    let items: Redacted[] | undefined;
    try {
      if (!values.holds(state)) {
        if (calls)
          owned.emit({
            kind: "called",
            node,
            declined: "skipped",
            reason: alreadyRedacted(`the condition of ${node} is false`),
          });
        else owned.emit({ kind: "skipped", node, counts: "skipped", reason: safe`its condition is false` });
        return;
      }
      if (foreach !== undefined)
        items = values.items(state).map((item) => oneLine(redactor.redact(asText(item))));
      if (calls && items) assertRoomFor(owned.run.state, state, items.length);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      const reason = explain(this.#active, error);
      owned.emit(
        calls ? { kind: "called", node, declined: "failed", reason } : { kind: "refused", node, reason },
      );
      return;
    }
    owned.emit({ kind: calls ? "called" : "admitted", node, items });
  }

  #start(state: NodeState, item: number | undefined): void {
    const { owned } = this.#active;
    const number = owned.run.state.attempts.length + 1;
    owned.emit({ kind: "started", node: state.node.id, attempt: number, item });
    const attempt = owned.run.state.attempt(number);
    const unit = state.units?.[item ?? 0];
    if (!unit) throw new Error(`${state.node.id} has no item ${item}`);
    const stopper = new AbortController();
    this.#stoppers.set(attempt, stopper);
    const stop = (outcome: AttemptOutcome) => stopper.abort(outcome);
    const active = { ...this.#active, attempt, state, unit, signal: stopper.signal, stop };
    const isRemote = state.node.runsOn && !attempt.opensGate;
    // After a power cut, a node must not run again once those that need it have begun.
    const work = owned.endingsFlushed.then(() =>
      isRemote ? this.#queue().then((queue) => queue.run(active)) : runAttempt(active),
    );
    this.#track(work.finally(() => this.#stoppers.delete(attempt)));
  }

  #queue(): Promise<Dispatcher> {
    this.#dispatcher ??= import("./queue/dispatcher.js").then(
      ({ Dispatcher }) => new Dispatcher(this.#active),
    );
    return this.#dispatcher;
  }

  async leaveQueue(): Promise<void> {
    if (this.#dispatcher || this.#left.length > 0) await (await this.#queue()).close(this.#left);
  }

  #stop(attempt: Attempt, outcome: AttemptOutcome): void {
    this.#stoppers.get(attempt)?.abort(outcome);
  }

  /** A request that no longer applies is dropped; its sender sees the same and says so. */
  #receive(envelope: RequestEnvelope): void {
    this.#requests = this.#requests
      .then(() => this.#serve(envelope))
      .catch((error) =>
        this.#active.owned.project.warn(`a request was not carried out: ${messageOf(error)}`),
      );
    this.#track(this.#requests);
  }

  async #serve({ request, since }: RequestEnvelope): Promise<void> {
    await serveRequest(this.#active, request, since);
  }

  #track(work: Promise<void>): void {
    this.#busy++;
    const done = () => {
      this.#busy--;
      this.#wake();
    };
    work.then(done, (error) => {
      this.#failure ??= { error };
      done();
    });
  }
}

function assertRoomFor({ counts, definition }: RunState, call: NodeState, count: number): void {
  const each = definition.nodes.filter(({ id }) => id.startsWith(`${originOf(call)}/`)).length + 1;
  const present = Object.values(counts).reduce((sum, some) => sum + some, 0);
  const total = present - withMembers(call.members).size + count * each;
  if (total <= WORKFLOW_LIMITS.nodes) return;
  throw new UserError(
    "expression",
    `its ${count} items would give the run ${total} nodes, and the limit is ${WORKFLOW_LIMITS.nodes}`,
    "group them",
  );
}

/** Turns a person's request into events, unless one of those after `since` has already answered it. */
async function serveRequest(active: DrivenRun, request: RunRequest, since: number): Promise<void> {
  const { owned } = active;
  const { state, header } = owned.run;
  if (isAnswered(state.events.slice(since), request)) return;
  const amendment = amendmentOf(request);
  if (amendment) await active.values.loadFor(amendment.graph);
  assertAllowed(owned.run, request);
  switch (request.kind) {
    case "pause":
      return owned.emit({ kind: "paused", reason: safe`paused by ${request.by}` });
    case "cancel":
      return owned.emit({ kind: "cancelled", by: request.by });
    case "rerun":
      if (amendment) owned.emit({ kind: "amended", ...amendment });
      owned.emit({ kind: "rerun", node: request.node, by: request.by });
      if (state.paused || state.counts.interrupted) owned.emit({ kind: "resumed" });
      return;
    case "decide":
      await closeGate(active, state.attempt(request.attempt), request.decision);
      if (!state.paused && state.counts.interrupted) owned.emit({ kind: "resumed" });
      return;
    case "resume": {
      owned.emit({ kind: "resumed", retry: true, budget: request.budget });
      // It comes second, since only a run that is over retries what failed. Nothing starts in between.
      if (amendment) owned.emit({ kind: "amended", ...amendment });
      const { readDecisions } = await import("../../gitstore/runs/read-run.js");
      const decisions = await readDecisions(owned.project, header.id);
      for (const gate of openGates(state)) {
        for (const [attempt, decision] of decisions)
          if (attempt === gate.number && gate.status === "waiting") await closeGate(active, gate, decision);
        if (gate.status === "waiting") await withdrawIfChanged(active, gate);
      }
    }
  }
}
