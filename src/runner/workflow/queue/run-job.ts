import { settleMarks } from "../../../gitstore/config/fetched-marks.js";
import { syncDesk } from "../../../gitstore/desk/sync-desk.js";
import { isAncestor } from "../../../gitstore/git/object-graph.js";
import { withoutLocalPaths } from "../../../gitstore/git/repository.js";
import { cloneId } from "../../../gitstore/live/local-state.js";
import type { Project } from "../../../gitstore/record/project.js";
import { ScratchRecord } from "../../../gitstore/record/scratch-record.js";
import { takeRawValue } from "../../../gitstore/runs/artifacts.js";
import { unsavedRun } from "../../../gitstore/runs/journal.js";
import type { NewEvent } from "../../../gitstore/runs/owned-run.js";
import { settleWorktree } from "../../../gitstore/worktrees/commits/commit-worktree.js";
import { describeWithheld, isLocalOnly } from "../../../gitstore/worktrees/withheld-files.js";
import { refOf, type Worktree } from "../../../gitstore/worktrees/worktree.js";
import { UserError } from "../../../model/base/errors.js";
import { nameSome, oneLine } from "../../../model/base/text.js";
import { runTrailer } from "../../../model/changes/change-status.js";
import { validate as isGraph } from "../../../model/generated/run-graph.js";
import type { JobResult } from "../../../model/generated/worker-message.js";
import type { Attempt, AttemptEnded } from "../../../model/run/run.js";
import { attemptLabel } from "../../../model/run/run-queries.js";
import { createUnits } from "../../../model/run/units.js";
import { alreadyRedacted, safe } from "../../../model/secrets/redacted.js";
import type { Redactor } from "../../../model/secrets/redactor.js";
import type { Usage } from "../../../model/session/entry.js";
import { asText } from "../../../model/workflow/values.js";
import type { Workflow } from "../../../model/workflow/workflow.js";
import { demandSandbox } from "../../tools/sandbox-choice.js";
import { type ActiveAttempt, endingFor } from "../nodes/active-run.js";
import { Places, type RunJournal } from "../nodes/places.js";
import { runAttempt } from "../nodes/run-attempt.js";
import { bundleCommits } from "./commits.js";
import type { HeldJob } from "./held-job.js";
import { type JobGrant, type JobOrder, PROTOCOL, withFolderMoved } from "./protocol.js";
import { lendSession, returnSessions } from "./sessions.js";
import type { Slot } from "./slots.js";

export type JobEnd = Omit<AttemptEnded, "kind" | "at" | "attempt">;

export interface JobSetting {
  /** The worker's own. */
  clone: Project;
  worker: string;
  job: HeldJob;
  grant: JobGrant;
  /** Settles once the grant's commits are in the clone. */
  fetched: Promise<unknown>;
  slot: Slot;
  onQuestion(text: string): void;
}

/** Does a granted job with `runAttempt`, and gathers all that it made. A failure is a result too. */
export async function runJob(setting: JobSetting): Promise<JobResult & { end: JobEnd }> {
  const { clone, job, grant, slot } = setting;
  const { order } = job;
  const redactor = await clone.redactor();
  const result: JobResult = { kind: "result", end: {}, sessions: {}, artifacts: [], warnings: [] };
  const warn = (message: string) =>
    result.warnings.push(redactor.redact(withoutLocalPaths(message, clone.repo)));
  let end: JobEnd | undefined;
  try {
    await setting.fetched;
    const worktree = await slot.checkOut({ ...clone, warn }, grant.commit, job.stopper.signal);
    slot.receiveArtifacts(grant.artifacts);
    // Agents and trust are this clone's, as they are now. Sessions are the owner's, and stay out of its record.
    await settleMarks(clone);
    const project = { ...clone, warn, record: new ScratchRecord(clone, (await syncDesk(clone)).view) };
    demandSandbox(project, "a worker");
    const session = order.assignment?.session;
    if (session) await lendSession(project, session, grant.session, worktree);
    const before = await project.record.view();
    const active = attemptOf(setting, project, worktree, redactor, (event) => {
      if (event.kind === "ended") end = event;
      if (event.kind !== "assigned") return;
      result.assigned = { ...event };
      job.report({ assigned: result.assigned });
    });
    await runAttempt(active);

    const isOwnersClone = order.header.clone === cloneId(clone.repo);
    result.sessions = await returnSessions(clone, await project.record.view(), before, isOwnersClone);
    const whole = takeRawValue(clone.repo, order.header.id, active.attempt);
    if (whole !== undefined && redactor.secretsIn(asText(whole)).size === 0) result.value = whole;
    result.bundle = (await bundleWork(active, worktree, grant.commit))?.toString("base64");
    result.artifacts = slot.returnArtifacts(redactor, warn);
    slot.isReusable = true;
  } catch (error) {
    const { log, usage } = end ?? {};
    end = { log, usage, ...endingFor({ owned: { project: clone }, redactor }, error) };
  }
  const home = <T>(value: T) => withFolderMoved(value, slot.artifactsFolder, order.artifactsFolder);
  return {
    ...result,
    value: home(result.value),
    end: { outcome: "failed", ...end, output: home(end?.output) },
  };
}

/** The job's node as a run of its own, which is all that `runAttempt` looks at. */
function workflowOf({ protocol, header, node }: JobOrder, { budget }: JobGrant): Workflow {
  const workflow = {
    ...{ name: header.workflow, title: header.title, spec: "", state: "ready", inputs: [], slices: [] },
    ...{ concurrency: 1, budget, nodes: [{ ...node, id: "job" }] },
  };
  // A key that this version does not know might be one that restricts the node.
  if (protocol === PROTOCOL && isGraph(workflow)) return workflow;
  throw new UserError(
    "bad-node",
    "this worker does not understand the job",
    "run the owner's version of skein on it",
  );
}

/** Passes on what an attempt has spent each time that grows. */
class ReportedSpending extends Map<Attempt, Usage> {
  readonly #job: HeldJob;

  constructor(job: HeldJob) {
    super();
    this.#job = job;
  }

  override set(attempt: Attempt, usage: Usage): this {
    this.#job.report({ usage: { ...usage } });
    return super.set(attempt, usage);
  }
}

function attemptOf(
  { job, grant, slot, worker, onQuestion }: JobSetting,
  project: Project,
  worktree: Worktree,
  redactor: Redactor,
  emit: (event: NewEvent) => void,
): ActiveAttempt {
  const order = withFolderMoved(job.order, job.order.artifactsFolder, slot.artifactsFolder);
  const { node, assignment } = order;
  const header = { ...order.header, worktree: refOf(worktree) };
  const run = unsavedRun({ header, workflow: workflowOf(order, grant), source: safe`` });
  run.state.usage = grant.spent;
  job.onBudget = (budget) => Object.assign(run.state, { budget });
  // Its dependents are with the owner, and a command words its findings only if it has some.
  const only = run.state.node("job");
  const state = { ...only, node, dependents: order.hasDependents ? [only] : [] };
  createUnits(state);
  const [unit] = state.units ?? [];
  if (!unit) throw new Error("the node has no unit");
  const log: RunJournal["log"] = (_attempt, text, asks) => {
    if (asks) onQuestion(text);
    if (asks)
      job.report({ text: `${text}That is to be typed in the clone of the worker ${worker}.\n`, asks });
    else if (text) job.report({ text });
  };
  const owned = { project, run, emit, log };
  return {
    owned,
    places: new Places(owned),
    values: {
      spec: () => "",
      readDiffs: () => undefined,
      filler: () => (text) => text,
      environment: () => ({ ...node.env, SKEIN_WORKER: worker }),
    },
    redactor,
    isCheck: () => order.isCheck,
    spending: new ReportedSpending(job),
    attempt: {
      ...order.attempt,
      node: node.id,
      definition: node,
      amendments: 0,
      generation: 1,
      round: 1,
      status: "running",
      opensGate: false,
    },
    state,
    unit,
    assignment,
    artifacts: slot.artifactsFolder,
    signal: job.stopper.signal,
    stop: (outcome) => job.stopper.abort(outcome),
  };
}

/** What stays in this worktree is lost, so work that may not be committed fails the attempt. */
async function bundleWork({ owned, attempt }: ActiveAttempt, worktree: Worktree, start: string) {
  const { project, run } = owned;
  const subject = alreadyRedacted(`Run of "${oneLine(run.header.title, 40)}": ${attemptLabel(attempt)}`);
  const settled = await settleWorktree(project, worktree, { subject, trailers: runTrailer(run.header.id) });
  const refuse = (what: string, hint: string) =>
    new UserError("bad-node", `its work cannot leave the worker: ${what}`, hint);
  if (settled.kind === "conflict")
    throw refuse(`conflicts remain in ${nameSome(settled.files)}`, "have it resolve them");
  const stuck = settled.withheld.filter((file) => !isLocalOnly(file) && file.reason !== "uncovered");
  if (stuck.length > 0)
    throw refuse(
      nameSome(stuck.map(describeWithheld)),
      "have git ignore that, or give the node `runs-on: local`",
    );
  const tip = (await project.record.objects.read(`refs/heads/${worktree.branch}`))?.oid ?? "";
  if (tip === start) return undefined;
  if (!(await isAncestor(project.repo, start, tip)))
    throw refuse("it rewrote or dropped commits that it was given", "give the node `runs-on: local`");
  return bundleCommits(project, worktree, {
    tip,
    known: [start],
    start,
    hint: "have git ignore what is that large",
  });
}
