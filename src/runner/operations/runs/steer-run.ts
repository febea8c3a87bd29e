import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { refuseInsideAgentShell } from "../../../gitstore/config/trust-store.js";
import { tryGit } from "../../../gitstore/git/git.js";
import { Claim } from "../../../gitstore/live/claim.js";
import { cloneId, hasFetchedGraph } from "../../../gitstore/live/local-state.js";
import type { Project } from "../../../gitstore/record/project.js";
import { type JournalLine, liveRunFiles } from "../../../gitstore/runs/journal.js";
import { commitDecision, OwnedRun } from "../../../gitstore/runs/owned-run.js";
import { readRun } from "../../../gitstore/runs/read-run.js";
import { readSyncState } from "../../../gitstore/sync/sync-state.js";
import { registrationOf } from "../../../gitstore/worktrees/registry.js";
import { snapshotEnvironment } from "../../../gitstore/worktrees/snapshots/snapshot-store.js";
import { findWorktreeById } from "../../../gitstore/worktrees/worktree.js";
import { UserError, usageError } from "../../../model/base/errors.js";
import { capText } from "../../../model/base/limits.js";
import { withDescendants, withMembers } from "../../../model/run/node-states.js";
import { assertAllowed, findGate, isAnswered, type RunRequest } from "../../../model/run/requests.js";
import { type Attempt, type Decision, RUN_LIMITS, type Verdict } from "../../../model/run/run.js";
import type { Run } from "../../../model/run/run-state.js";
import type { Redacted } from "../../../model/secrets/redacted.js";
import { traitsOf } from "../../../model/workflow/node-kinds.js";
import { BUDGET_HINT, parseBudget } from "../../../model/workflow/values.js";
import { driveRun, type RequestEnvelope, type RunControls } from "../../workflow/drive-run.js";
import { recoverRun } from "../recovery/recover-run.js";
import { treeMissing } from "./read-runs.js";
import type { TakeOptions } from "./take-run.js";
import type { UpdateOptions } from "./update-run.js";

const POLL_MS = 50;
const RESEND_MS = 2000;
const PATIENCE_MS = 60_000;

export interface RerunOptions extends RunControls {
  /** Take the workflow as it is now. Finished nodes that it does not change are kept. */
  update?: boolean | UpdateOptions;
}

export interface ResumeOptions extends RerunOptions, TakeOptions {
  /** Become the owner of a run that another clone owns. */
  take?: boolean;
  /** A new total for the whole run, such as `$10`. */
  budget?: string;
  /** Nobody asked for this: only stand by a waiting run of this clone, and act on no fetched decision. */
  unattended?: boolean;
}

/** Carries on what was interrupted or paused, asks blocked gates again and, if the run is over, retries what failed. */
export async function resumeRun(project: Project, id: string, options: ResumeOptions = {}): Promise<Run> {
  const budget = options.budget === undefined ? undefined : parseBudget(options.budget);
  if (options.budget !== undefined && !budget)
    throw usageError(
      "invalid-budget",
      `"${options.budget}" is not an amount of money or tokens`,
      `${BUDGET_HINT}; quote a $ in the shell`,
    );
  if (options.unattended) return standBy(project, id, options);
  if (options.take) await (await import("./take-run.js")).takeRun(project, id, options);
  const run = await readRun(project, id);
  const { status, paused, counts } = run.state;
  const update = await updateFor(project, run, undefined, options);
  if (status === "succeeded" && !update) return run;
  if (update && budget) update.amendment.budget = budget;
  if (
    run.live &&
    status === "running" &&
    !(update || paused || budget || counts.blocked || counts.interrupted)
  )
    throw new UserError(
      "run-busy",
      `run ${run.header.id} is already running`,
      `follow it with \`skein run logs ${run.header.id} --follow\``,
    );
  return steer(project, run, { kind: "resume", budget, update }, options);
}

/** Without `update`, it only warns if there would be one. */
async function updateFor(project: Project, run: Run, rerun: string | undefined, { update }: RerunOptions) {
  // Nobody is asked to agree to what cannot be done anyway.
  if (update) assertCanSteer(project, run, { kind: "resume", budget: {} });
  const { agreeUpdate, changedWorkflow } = await import("./update-run.js");
  if (update) return agreeUpdate(project, run, rerun, update === true ? {} : update);
  const file = await changedWorkflow(project, run);
  if (file)
    project.warn(
      `${file} has changed, and this run keeps the workflow that it has; --update takes the new one`,
    );
  return undefined;
}

async function standBy(project: Project, prefix: string, controls: RunControls): Promise<Run> {
  const seen = await readRun(project, prefix);
  const isWaiting = (run: Run) => isOwnedHere(project, run) && run.state.status === "waiting";
  if (!isWaiting(seen)) return seen;
  await vetFetched(project, seen);
  const drive = async (owned: OwnedRun) => (isWaiting(owned.run) ? carryOn(owned, controls) : seen);
  return (await asOwner(project, seen.header.id, controls, drive)) ?? seen;
}

/** Does a node, and all that follows it, again. */
export async function rerunNode(
  project: Project,
  id: string,
  node: string,
  options: RerunOptions = {},
): Promise<Run> {
  const run = await readRun(project, id);
  await assertAgentsCanRun(project, run, node);
  const update = await updateFor(project, run, node, options);
  return steer(project, run, { kind: "rerun", node, by: await whoAsks(project), update }, options);
}

/** No agent works in a merged change set, so the rerun would only turn the run into one that failed. */
async function assertAgentsCanRun(project: Project, { header, state }: Run, node: string): Promise<void> {
  const from = state.nodes.get(node);
  const agent =
    from && [...withDescendants(withMembers([from]))].find(({ node }) => traitsOf(node).agent === "always");
  if (!agent || !header.worktree.branch) return;
  await (await import("../../../gitstore/changes/refresh-change-sets.js")).refreshChangeSets(
    project,
    header.worktree.id,
  );
  if (registrationOf(project.repo, header.worktree.id)?.merged)
    throw new UserError(
      "change-merged",
      `the work of run ${header.id} is already merged, so ${agent.node.id} could not run again`,
      "start another run",
    );
}

/** Running attempts finish, and no more start. */
export async function pauseRun(project: Project, id: string): Promise<Run> {
  return steer(project, await readRun(project, id), { kind: "pause", by: await whoAsks(project) }, {});
}

/** Returns once the running attempts have stopped. */
export async function cancelRun(project: Project, id: string): Promise<Run> {
  let run: Run = await readRun(project, id);
  if (!run.state.cancelled)
    run = await steer(project, run, { kind: "cancel", by: await whoAsks(project) }, {});
  for (
    const deadline = Date.now() + PATIENCE_MS;
    run.live && Date.now() < deadline;
    run = await readRun(project, run.header.id)
  )
    await sleep(POLL_MS);
  return run;
}

export interface GateDecision {
  verdict: Verdict;
  comment?: string;
  /** The attempt whose gate was shown. Default: the one that is open now. */
  attempt?: number;
}

/** Decides the gate of this node, or the only open one. On a run owned elsewhere it only records the decision. */
export async function decideGate(
  project: Project,
  id: string,
  node: string | undefined,
  answer: GateDecision,
  controls: RunControls = {},
): Promise<Run> {
  refuseInsideAgentShell("deciding a gate");
  // A program without types could pass anything, and the record would keep it.
  if (answer.verdict !== "approved" && answer.verdict !== "rejected")
    throw usageError(
      "bad-arguments",
      `"${answer.verdict}" is not a verdict`,
      'give "approved" or "rejected"',
    );
  const [run, by, redactor] = await Promise.all([readRun(project, id), whoAsks(project), project.redactor()]);
  const gate = findGate(run, node);
  const { tree } = gate.gate;
  const comment = redactor.redact(capText(answer.comment?.trim() ?? "", RUN_LIMITS.findings)) || undefined;
  const decision: Decision = { verdict: answer.verdict, by, at: new Date().toISOString(), comment, tree };
  const request = { kind: "decide", attempt: answer.attempt ?? gate.number, decision } as const;
  if (gate.definition.approvers) {
    assertAllowed(run, request);
    decision.signature = await signAsApprover(project, run, gate, decision);
  }
  if (isOwnedHere(project, run)) {
    const after = await steer(project, run, request, controls);
    const counted = after.state.attempt(request.attempt).end?.decision;
    if (!counted || counted.verdict === decision.verdict) return after;
    throw new UserError(
      "gate-closed",
      `${gate.node} had just been ${counted.verdict} by ${counted.by}`,
      `see \`skein run show ${run.header.id}\``,
    );
  }
  assertAllowed(run, request);
  const env = snapshotEnvironment(project.repo);
  if ((await tryGit(project.repo.root, ["cat-file", "-e", `${tree}^{tree}`], { env })).status !== 0)
    throw treeMissing(gate);
  await commitDecision(project, run, gate, decision);
  return run;
}

/** Fails now if the signature would not count. The owner may know a key that this clone does not. */
async function signAsApprover(
  project: Project,
  run: Run,
  gate: Attempt,
  decision: Decision,
): Promise<string> {
  const { signDecision, verifyApprover } = await import("../../../gitstore/runs/signatures.js");
  const { id } = run.header;
  const signature = await signDecision(project, { run: id, node: gate.node, number: gate.number }, decision);
  const verified = await verifyApprover(project, id, gate, { ...decision, signature });
  if (!verified || verified.kind === "signed") return signature;
  if (verified.kind === "unknown-key" && !isOwnedHere(project, run)) {
    project.warn(
      `your decision could not be checked here, and counts only if the run's owner knows your key`,
    );
    return signature;
  }
  throw new UserError(
    "unsigned-decision",
    `your decision on ${gate.node} would not count: ${verified.problem}`,
    verified.kind === "unknown-key"
      ? "add the line `ADDRESS PUBLIC-KEY` to a file, and name it with `git config gpg.ssh.allowedSignersFile FILE`"
      : `share the run with \`skein sync ${id} --code\`, so that an approver can decide in their clone; if you are one, your key's first address must be that one`,
  );
}

export const isOwnedHere = (project: Project, run: Run) => run.state.owner === cloneId(project.repo);

async function whoAsks(project: Project): Promise<Redacted> {
  return (await project.redactor()).redact(project.record.identity.name);
}

/** Hands the request to the run's living owner and waits for it to act, or else becomes the owner. */
async function steer(project: Project, seen: Run, request: RunRequest, controls: RunControls): Promise<Run> {
  const { id } = seen.header;
  const envelope: RequestEnvelope = { kind: "request", request, since: seen.state.events.length };
  const isDone = (run: Run) => isAnswered(run.state.events.slice(envelope.since), request);
  if (request.kind !== "pause" && request.kind !== "cancel" && isOwnedHere(project, seen)) {
    await (await import("../../../gitstore/sync/run-lease.js")).assertNotTaken(project, id);
    await vetFetched(project, seen, request.kind === "rerun" ? request.node : undefined);
  }
  const deadline = Date.now() + PATIENCE_MS;
  let sent = 0;
  for (let run = seen; !isDone(run); run = await readRun(project, id)) {
    assertCanSteer(project, run, request);
    const driven = await asOwner(project, id, controls, async (owned) => {
      if (isDone(owned.run)) return { ...owned.run, live: false };
      assertCanSteer(project, owned.run, request);
      return carryOn(owned, controls, request);
    });
    if (driven) return driven;
    const files = liveRunFiles(project.repo, id);
    if (Date.now() > deadline)
      throw new UserError(
        "run-busy",
        `process ${files.owner()?.pid} owns run ${id} and does not answer`,
        "end it, then try again",
      );
    // A new owner starts with an empty inbox.
    if (Date.now() - sent > RESEND_MS && files.send(envelope)) sent = Date.now();
    await sleep(POLL_MS, undefined, { signal: controls.signal });
  }
  return readRun(project, id);
}

/** Before a run goes on from events that another clone may have written. */
async function vetFetched(project: Project, run: Run, askedAgain?: string): Promise<void> {
  if (hasFetchedGraph(project.repo, run.header.id))
    await (await import("./vet-run.js")).assertRunTrusted(project, run);
  if (!run.workflow.nodes.some(({ approvers }) => approvers)) return;
  await (await import("./vet-run.js")).assertApprovalsSigned(project, run, askedAgain);
  await (await import("./vet-values.js")).assertValuesSeen(project, run, {
    reopens: askedAgain !== undefined,
  });
}

/** Only a sync tells the remote how far a shared run has come, and a taker starts from there. */
async function carryOn(owned: OwnedRun, controls: RunControls, request?: RunRequest): Promise<Run> {
  const { project } = owned;
  const before = owned.run.state.attempts.length;
  const run = await driveRun(owned, controls, request);
  const { id } = run.header;
  if (
    run.state.attempts.slice(before).some(({ opensGate }) => !opensGate) &&
    readSyncState(project.repo).shared.includes(id)
  )
    project.warn(
      `run ${id} is shared: \`skein sync\` now, or a clone that takes it over will repeat this work`,
    );
  return run;
}

/** Undefined if the run has a living owner. */
async function asOwner(
  project: Project,
  id: string,
  controls: RunControls,
  action: (owned: OwnedRun) => Promise<Run>,
): Promise<Run | undefined> {
  const claim = await Claim.take<JournalLine>(project.repo, "runs", id);
  if (!claim) return undefined;
  try {
    if (existsSync(claim.journalPath)) await recoverRun(project, id, claim);
    return await action(new OwnedRun(project, claim, await readRun(project, id), controls));
  } finally {
    claim.release();
  }
}

function assertCanSteer(project: Project, run: Run, request: RunRequest): void {
  const { id, worktree } = run.header;
  if (!isOwnedHere(project, run))
    throw new UserError(
      "owned-elsewhere",
      `run ${id} belongs to another clone`,
      `take it over with \`skein run resume ${id} --take\``,
    );
  assertAllowed(run, request);
  if (request.kind !== "pause" && request.kind !== "cancel" && !findWorktreeById(project.repo, worktree.id))
    throw new UserError(
      "worktree-gone",
      `the worktree "${worktree.name}" of run ${id} is gone`,
      `start another run, and end this one with \`skein run cancel ${id}\``,
    );
}
