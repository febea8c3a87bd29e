import { setTimeout as sleep } from "node:timers/promises";
import { holderOf } from "../../../gitstore/system/lock.js";
import { activeWriters } from "../../../gitstore/worktrees/registry.js";
import { capText } from "../../../model/base/limits.js";
import { oneLine } from "../../../model/base/text.js";
import { staleChecks } from "../../../model/run/checks.js";
import { resultsAtGate } from "../../../model/run/prompts.js";
import { type Attempt, type Decision, RUN_LIMITS } from "../../../model/run/run.js";
import { type Redacted, safe } from "../../../model/secrets/redacted.js";
import { traitsOf } from "../../../model/workflow/node-kinds.js";
import { parentProcesses } from "../../shell/parents.js";
import type { ActiveAttempt, ActiveRun } from "./active-run.js";

const WRITER_POLL_MS = 100;

/** Asks a person to decide, once nobody is changing the files that it is about. */
export async function openGate(active: ActiveAttempt): Promise<undefined> {
  const { owned, state, attempt, unit, places, redactor, signal } = active;
  const { node } = state;
  const worktree = await places.enter(state, signal);
  await places.save(worktree);
  // The command or turn that started this run is waiting for it, and so will not finish first.
  const parents = parentProcesses();
  const isOthers = (writer: string) => !parents.includes(holderOf(writer)?.pid ?? 0);
  while (activeWriters(owned.project.repo, worktree.id).some(isOthers))
    await sleep(WRITER_POLL_MS, undefined, { signal });
  const tree = await places.treeOf(state);
  const { from, diff: diffstat } = await places.changesSoFar(
    worktree,
    tree,
    ["--stat=100", "--stat-count=40"],
    RUN_LIMITS.findings,
  );
  const secretInCode = (diffstat !== "" && (await places.holdsSecret(worktree, tree))) || undefined;
  const message = traitsOf(node).opensGate
    ? active.values.filler(state, undefined, "reader")(node.message ?? node.title ?? "")
    : `${node.id} still says no, and has no revisions left. Go on anyway?\n\n${unit.last?.end?.findings ?? ""}`;
  signal.throwIfAborted();
  owned.emit({
    kind: "asked",
    attempt: attempt.number,
    message: redactor.redact(capText(message.trim(), RUN_LIMITS.findings)),
    results: redactor.redact(resultsAtGate(state, message)) || undefined,
    from,
    tree,
    diffstat: redactor.redact(diffstat),
    stale: staleChecks(state, tree),
    secretInCode,
  });
}

/** Withdraws a gate on files that have since changed, so that it is asked again. */
export async function withdrawIfChanged(active: ActiveRun, attempt: Attempt): Promise<void> {
  const tree = await active.places.treeOf(active.owned.run.state.node(attempt.node));
  if (attempt.status !== "waiting" || tree === attempt.gate?.tree) return;
  active.owned.emit({
    kind: "ended",
    attempt: attempt.number,
    outcome: "superseded",
    reason: safe`the files changed after it asked`,
  });
}

/** An approval is given to one exact tree; a rejection holds whatever has changed. */
export async function closeGate(active: ActiveRun, attempt: Attempt, decision: Decision): Promise<void> {
  const { verdict, by, comment = safe`` } = decision;
  const signed = await signatureOf(active, attempt, decision);
  if (signed === undefined) return;
  if (verdict === "approved") await withdrawIfChanged(active, attempt);
  if (attempt.status !== "waiting" || decision.tree !== attempt.gate?.tree) return;
  const said = comment ? safe`: ${oneLine(comment, 200)}` : safe``;
  const ending =
    verdict === "approved"
      ? ({ outcome: "succeeded", reason: safe`approved by ${by}${signed}${said}` } as const)
      : ({
          outcome: "rejected",
          reason: safe`rejected by ${by}${signed}${said}`,
          findings: safe`${by} rejected the work. ${comment}`,
        } as const);
  active.owned.emit({
    kind: "ended",
    attempt: attempt.number,
    ...ending,
    output: { verdict, by, comment },
    decision,
  });
}

/** The words for who signed, which are none where the gate has no approvers. Undefined if the decision does not count. */
async function signatureOf(
  { owned, redactor }: ActiveRun,
  attempt: Attempt,
  decision: Decision,
): Promise<Redacted | undefined> {
  if (!attempt.definition.approvers) return safe``;
  const { verifyApprover } = await import("../../../gitstore/runs/signatures.js");
  const verified = await verifyApprover(owned.project, owned.run.header.id, attempt, decision);
  if (verified?.kind === "signed") return redactor.redact(` (signed by ${verified.signer})`);
  owned.project.warn(
    `a decision on ${attempt.node} in the name of ${oneLine(decision.by)} does not count: ${verified?.problem}`,
  );
  return undefined;
}
