import type { Worktree } from "../../../gitstore/worktrees/worktree.js";
import { UserError } from "../../../model/base/errors.js";
import { newId } from "../../../model/base/ids.js";
import { capText } from "../../../model/base/limits.js";
import { nameSome } from "../../../model/base/text.js";
import { RUN_LIMITS } from "../../../model/run/run.js";
import { attemptLabel } from "../../../model/run/run-queries.js";
import { alreadyRedacted, holdsMarker, safe } from "../../../model/secrets/redacted.js";
import { describeCall } from "../../../model/session/describe-call.js";
import { sumUsage } from "../../../model/session/entry.js";
import type { EntryEvent } from "../../../model/session/live-entry.js";
import { budgetReason, isSpent } from "../../../model/workflow/values.js";
import { addMessage, type MessageOptions } from "../../turn/add-message.js";
import { chooseSpeaker } from "../../turn/agents/speaker.js";
import { runTurn } from "../../turn/run-turn.js";
import { type ActiveAttempt, type AttemptEnding, endingFor, explain, sandboxWishes } from "./active-run.js";
import { workingFolder } from "./places.js";

const CORRECTIONS = 3;

export interface AgentBrief {
  worktree: Worktree;
  message: string;
  /** A session to carry on, instead of a new one. */
  session?: string;
  /** For one that only looks. Its shell can write nothing. */
  tools?: readonly string[];
  /** The agent is asked again until its answer fits this. */
  schema?: object;
}

/** One attempt's turns with the agent whose turn it is in the pool. */
export async function converse(active: ActiveAttempt, conversation: AgentBrief): Promise<AttemptEnding> {
  const { owned, attempt, state, unit, values, signal } = active;
  const { project, run } = owned;
  const { node } = state;
  const { worktree, tools, schema } = conversation;
  const choice = { agent: node.agents?.[unit.agent], model: node.model };
  const { agent, model } = await chooseSpeaker({ project, entries: [] }, choice);
  const reasoning = node.thinking ?? agent.reasoning;
  const id = conversation.session ?? newId();
  const folder = values.filler(state, attempt.item, "command")(node.folder ?? run.header.folder);
  workingFolder(worktree, folder);
  const env = values.environment(state, attempt.item, worktree);
  if (run.state.budget?.dollars && model.kind === "served" && !model.price && !model.isLocal)
    throw new UserError(
      "no-price",
      `${model.ref} has no price, so a budget in money could not stop it`,
      "give it a `price` in config.yaml, which may be 0, or resume with a `--budget` in tokens",
    );
  owned.emit({
    kind: "assigned",
    attempt: attempt.number,
    agent: agent.name,
    model: model.ref,
    thinking: reasoning,
    session: id,
  });

  const check = schema && (await import("../../../model/workflow/output-schema.js")).outputCheck(schema);
  const title = `${run.header.title}: ${node.title ?? attemptLabel(attempt)}`;
  const origin = { kind: "workflow", run: run.header.id, node: node.id } as const;
  let session: MessageOptions["session"] = conversation.session ?? {
    id,
    title,
    worktree: worktree.id,
    folder,
    origin,
  };
  let { message } = conversation;
  let log = "";
  const onEvent = (event: EntryEvent) => {
    const lines = progressLines(event, id);
    log += lines;
    owned.log(attempt, alreadyRedacted(lines), event.kind === "question");
    countSpending(active, event);
    // A run inside another run's command has nobody to show a question to.
    if (event.kind === "question" && event.question && process.env.SKEIN_RUN) active.stop("blocked");
  };
  for (let corrections = 0; ; corrections++) {
    const options = {
      session,
      literal: true,
      agent: agent.name,
      model: model.ref,
      reasoning,
      tools,
      readOnly: tools !== undefined,
      ...sandboxWishes(active),
      env,
      signal,
      onEvent,
      onSubagentEvent: (event: EntryEvent) => countSpending(active, event),
      workflowTools: () => import("../authoring-tools.js"),
    };
    const { status, error, text, entry } = await addMessage(project, message, options, (opened, prompt) =>
      runTurn(opened, prompt, options),
    );
    const ending = {
      log: alreadyRedacted(capText(log, RUN_LIMITS.log)) || undefined,
      commit: "commit" in entry ? entry.commit : undefined,
    };
    if (status === "interrupted")
      return { ...ending, outcome: "interrupted", reason: safe`its session was stopped` };
    if (status === "blocked") return { ...ending, outcome: "blocked", reason: explain(active, error) };
    if (error) return { ...ending, ...endingFor(active, error) };
    // An outside agent has tools of its own, so only its files show whether it kept to reading.
    if (tools && model.kind === "outside" && entry.kind === "turn" && entry.files?.length) {
      const why = `${nameSome(entry.files)} changed while ${model.ref} was reviewing, so its verdict does not count`;
      return { ...ending, outcome: "failed", fault: "bad-node", reason: active.redactor.redact(why) };
    }
    const checked = check?.(text) ?? { value: text };
    // The real value behind a marker is not known here, so no command may be given this answer.
    if ("value" in checked)
      return {
        ...ending,
        outcome: "succeeded",
        value: checked.value,
        withheld: holdsMarker(text) || undefined,
      };
    if (corrections === CORRECTIONS) {
      const why = `the answer still does not fit after ${CORRECTIONS} corrections: ${checked.problem}`;
      return { ...ending, outcome: "failed", fault: "invalid-output", reason: active.redactor.redact(why) };
    }
    message = `That answer cannot be used: ${checked.problem}. Answer again with only the JSON that was asked for.`;
    session = id;
  }
}

/** The transcript has everything; the log is enough to follow along. */
function progressLines(event: EntryEvent, session: string): string {
  if (event.kind === "question" && event.question)
    return `${event.question}\nAnswer with: skein session answer ${session} allow|block|session\n`;
  if (event.kind !== "step" || event.step.kind !== "reply") return "";
  const { text, calls } = event.step;
  return [text, ...calls.map((call) => `› ${describeCall(call)}`)]
    .filter(Boolean)
    .map((line) => `${line}\n`)
    .join("");
}

/**
 * Counts a step of the attempt's agent, or of a subagent below it. A turn that would go on past the
 * budget is stopped, and picks up again when the run is resumed.
 */
function countSpending({ owned, spending, attempt, stop }: ActiveAttempt, event: EntryEvent): void {
  if (event.kind !== "step" || !("usage" in event.step) || !event.step.usage) return;
  const before = spending.get(attempt);
  spending.set(attempt, before ? sumUsage([before, event.step.usage]) : event.step.usage);
  const { budget, usage, paused } = owned.run.state;
  const goesOn = event.step.kind === "reply" && event.step.calls.length > 0;
  if (!goesOn || !isSpent(budget, sumUsage([usage, ...spending.values()]))) return;
  if (!paused) owned.emit({ kind: "paused", reason: budgetReason(budget) });
  stop("interrupted");
}
