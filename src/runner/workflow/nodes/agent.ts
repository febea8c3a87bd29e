import { idsStartingWith } from "../../../gitstore/live/find-id.js";
import { capText } from "../../../model/base/limits.js";
import { plural } from "../../../model/base/text.js";
import { LOOKING_TOOLS } from "../../../model/extensions/tools.js";
import {
  answerFormat,
  earlierResults,
  findingsText,
  gateComments,
  paragraphs,
  quoted,
  REVIEW_FORMAT,
  type ReviewOutput,
  revisionRequest,
  section,
  taskPrompt,
} from "../../../model/run/prompts.js";
import { type Attempt, RUN_LIMITS } from "../../../model/run/run.js";
import { alreadyRedacted } from "../../../model/secrets/redacted.js";
import { REVIEW_SCHEMA } from "../../../model/workflow/node-kinds.js";
import type { AgentNode, ReviewNode } from "../../../model/workflow/workflow.js";
import type { ActiveAttempt, Assignment, AttemptEnding } from "./active-run.js";
import { converse } from "./converse.js";

const CARRY_ON =
  "You were interrupted. Check what is already done, then finish your step and give your answer.";

const AGAIN =
  "This step is being done again. Its earlier edits are still in the files, and what is above counts now.";

export async function runAgentNode(
  active: ActiveAttempt,
  { output: schema }: AgentNode,
): Promise<AttemptEnding> {
  const { state, places, signal } = active;
  const worktree = await places.enter(state, signal);
  await places.saveCommands(worktree);
  return converse(active, { worktree, schema, ...(active.assignment ?? (await agentAssignment(active))) });
}

export async function agentAssignment(active: ActiveAttempt): Promise<Assignment> {
  const { state, attempt } = active;
  const { output: schema } = state.node;
  const previous = state.attempts.findLast(
    (other) => other !== attempt && other.item === attempt.item && other.assigned,
  );
  const sameRound = previous?.generation === attempt.generation;
  const session = await sessionToCarryOn(active, previous);
  const failure = sameRound && previous.end?.outcome !== "unavailable" ? previous.end?.reason : undefined;
  const inherited = session || state.revision?.fresh ? undefined : await continuedSession(active);
  const again = previous && !sameRound && inherited ? AGAIN : undefined;
  const opening = session
    ? undefined
    : paragraphs(
        inherited ? followingPrompt(active) : openingPrompt(active),
        again,
        section("An earlier attempt, whose edits may still be in the files, ended so", failure),
      );
  const reminder = session && sameRound ? CARRY_ON : undefined;
  const findings = state.revision && revisionRequest(state.revision.objections);
  return {
    session: session ?? inherited,
    message: paragraphs(opening, reminder, findings, schema && answerFormat(schema)),
  };
}

export function openingPrompt({ state, attempt, values }: ActiveAttempt): string {
  const fill = values.filler(state, attempt.item, "reader");
  return taskPrompt(state.node, values.spec(state), earlierResults(state), fill);
}

/** The session has the answer of the node that began it and, within one workflow, the spec. */
function followingPrompt({ owned, state, attempt, values }: ActiveAttempt): string {
  const { node } = state;
  const source = owned.run.state.node(node.continues ?? "");
  const spec = values.spec(state) === values.spec(source) ? "" : values.spec(state);
  return taskPrompt(
    node,
    spec,
    earlierResults(state, source.node.id),
    values.filler(state, attempt.item, "reader"),
  );
}

/** Undefined if the node that it continues did not run: it then starts a session of its own. */
async function continuedSession({ owned, state }: ActiveAttempt): Promise<string | undefined> {
  const { state: run } = owned.run;
  for (
    let { continues } = state.node;
    continues !== undefined;
    continues = run.node(continues).node.continues
  ) {
    const source = run
      .node(continues)
      .attempts.findLast((attempt) => attempt.assigned && run.isCurrent(attempt));
    if (source?.assigned)
      return (await idsStartingWith(owned.project, "sessions", source.assigned.session))[0];
  }
  return undefined;
}

/** An interrupted attempt is picked up, and a revision goes to whoever did the work. A retry starts afresh. */
async function sessionToCarryOn(
  { owned, state, attempt }: ActiveAttempt,
  previous: Attempt | undefined,
): Promise<string | undefined> {
  if (!previous?.assigned) return undefined;
  const carriesOn =
    previous.generation === attempt.generation
      ? previous.status === "interrupted"
      : state.revision?.fresh === false;
  // A crash can come before the first word, so in a continued session only the whole task is safe to send.
  if (!carriesOn || (state.node.continues !== undefined && !state.revision)) return undefined;
  // For the same reason the session may not exist, and a session can be deleted.
  return (await idsStartingWith(owned.project, "sessions", previous.assigned.session))[0];
}

export function reviewAssignment(active: ActiveAttempt): Assignment {
  const { state, attempt } = active;
  const last = state.attempts.findLast(({ item, end }) => item === attempt.item && end?.findings);
  const message = paragraphs(
    openingPrompt(active),
    section("The task that this work was done for", revisedTask(active)),
    section("What people said at the approvals", gateComments(state, active.owned.run.state.attempts)),
  );
  return { message, earlier: last?.end?.findings };
}

/** What the node that a review revises was asked, for each of its items. */
function revisedTask({ owned, state, values }: ActiveAttempt): string | undefined {
  const target = state.node.revise && owned.run.state.node(state.node.revise.node);
  const tasks = target?.units?.map(({ item }) =>
    taskPrompt(target.node, "", "", values.filler(target, item, "reader")),
  );
  return tasks?.length ? quoted(capText(paragraphs(...tasks), RUN_LIMITS.reviewDiff)) : undefined;
}

export async function runReviewNode(active: ActiveAttempt, node: ReviewNode): Promise<AttemptEnding> {
  const { state, places, signal, redactor } = active;
  const worktree = await places.enter(state, signal);
  await places.saveCommands(worktree);
  const tree = await places.treeOf(state);
  const { diff } = await places.changesSoFar(worktree, tree, ["--stat", "--patch"], RUN_LIMITS.reviewDiff);
  const { message: task, earlier } = active.assignment ?? reviewAssignment(active);
  const message = paragraphs(
    task,
    section("The changes", diff ? quoted(diff) : "No file has changed."),
    section("What this review found in the last round", earlier),
    REVIEW_FORMAT,
  );
  const ending = await converse(active, { worktree, message, tools: LOOKING_TOOLS, schema: REVIEW_SCHEMA });
  if (ending.outcome !== "succeeded") return { ...ending, tree };
  const review = { summary: "", ...(ending.value as ReviewOutput) };
  const findings = redactor.redact(capText(findingsText(review), RUN_LIMITS.findings)) || undefined;
  const reported = { ...ending, value: review, findings, tree };
  if (review.verdict === "pass" || node.gate === false) return reported;
  return {
    ...reported,
    outcome: "rejected",
    reason: alreadyRedacted(plural(review.findings.length, "finding")),
  };
}
