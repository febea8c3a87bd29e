import { oneLine, shellWord } from "../../../model/base/text.js";
import type { StatusItem } from "../../../model/run/overview.js";
import type { Decision, RunSummary } from "../../../model/run/run.js";
import { describeCall } from "../../../model/session/describe-call.js";
import { answerOf, isPlanning } from "../../../model/session/entry.js";
import type { EntryProgress } from "../../../model/session/live-entry.js";
import type { Session } from "../../../model/session/session.js";
import { statusCounts } from "../../../render/text/quantities.js";
import type { ScheduleRow } from "../schedules/schedules.js";

const DETAIL = 300;

/** A command line that a shell reads as these words. */
const line = (...words: string[]) =>
  ["skein", ...words].map((word) => (/^[\p{L}\p{N}_./-]+$/u.test(word) ? word : shellWord(word))).join(" ");

/** What a running turn is doing at this moment. */
export function currentStep({ entry }: EntryProgress): string {
  if (entry.kind === "shell") return oneLine(`!${entry.command}`, DETAIL);
  if (entry.run) return `workflow run ${entry.run}`;
  const last = entry.steps.findLastIndex(({ kind }) => kind === "reply");
  const reply = entry.steps[last];
  if (reply?.kind !== "reply") return "waiting for the model";
  if (reply.cut && last === entry.steps.length - 1) return reply.text ? "writing" : "thinking";
  const answered = new Set(entry.steps.slice(last).map((step) => step.kind === "result" && step.call));
  const call = reply.calls.find(({ id }) => !answered.has(id));
  return call ? describeCall(call, DETAIL) : "waiting for the model";
}

export function liveSessionItem(id: string, title: string, progress: EntryProgress): StatusItem {
  const { question, choices, entry } = progress;
  const item = { kind: "session", id, title, since: entry.started } as const;
  if (!question)
    return {
      ...item,
      state: "running",
      detail: currentStep(progress),
      commands: [line("session", "attach", id)],
    };
  const answers = choices ? ['"TEXT"'] : ["allow", "block"];
  const commands = answers.map((answer) => `${line("session", "answer", id)} ${answer}`);
  return { ...item, state: "asks", detail: question, choices, commands };
}

export function endedSessionItem({ header: { id, title }, entries }: Session): StatusItem {
  const last = entries.findLast((entry) => entry.kind === "turn" || entry.kind === "shell");
  const commands = [line("session", "show", id)];
  const run = entries.at(-1);
  if (run?.kind === "run") {
    const detail = oneLine(run.text, DETAIL);
    return { kind: "session", id, title, state: `ran ${run.workflow}`, detail, since: run.started, commands };
  }
  const planned = last?.status === "completed" && isPlanning(entries);
  const said = last?.kind === "turn" ? answerOf(last) : last && `!${last.command}`;
  return {
    kind: "session",
    id,
    title,
    state: planned ? "planned" : (last?.status ?? "completed"),
    detail: oneLine(last?.error ?? said ?? "", DETAIL),
    since: last?.ended ?? last?.started,
    commands: [...commands, ...(planned ? [line("session", "accept", id)] : [])],
  };
}

export function runItem({
  header: { id, title },
  status,
  updated,
  counts,
  tolerated,
}: RunSummary): StatusItem {
  const commands = [line("run", status === "failed" ? "logs" : "show", id)];
  return {
    kind: "run",
    id,
    title,
    state: status,
    detail: statusCounts(counts, tolerated).join(", "),
    ...(tolerated > 0 && { tolerated }),
    since: updated,
    commands,
  };
}

/** `steps` has the current step of each running session. */
export function runningRunItem(run: RunSummary, steps: ReadonlyMap<string, string>): StatusItem {
  const item = runItem(run);
  const nodes = (run.active ?? []).map(({ label, session, wait }) => {
    const step = wait ?? steps.get(session ?? "");
    return step ? `${label}: ${step}` : label;
  });
  const doing = run.live ? oneLine(nodes.join("; "), DETAIL) : "in another clone";
  return {
    ...item,
    detail: doing ? `${doing} (${item.detail})` : item.detail,
    since: run.header.created,
    commands: [line("run", "logs", item.id, "--follow")],
  };
}

/** Its open gates and, if it has stopped short in this clone, the run itself. `decided` is by node. */
export function waitingRunItems(
  run: RunSummary,
  isOwn: boolean,
  decided: ReadonlyMap<string, Decision>,
): StatusItem[] {
  const item = runItem(run);
  const { id } = item;
  const asks = ["running", "waiting", "blocked"].includes(run.status);
  // The items of one `foreach` ask under one name.
  const gates = new Map(asks ? run.gates.toReversed().map((gate) => [gate.node, gate]) : []);
  const items = [...gates].reverse().map(([node, { message, since = item.since }]): StatusItem => {
    const gate = { ...item, state: "asks", node, since, detail: message.trim() || "Approve?" };
    const commands = [line("run", "approve", id, node), line("run", "reject", id, node)];
    const decision = decided.get(node);
    if (!decision) return { ...gate, commands };
    // Only the owner can tell whether it counts, so the gate can still be decided.
    const detail = `${decision.by} has ${decision.verdict} it, and ${isOwn ? "resuming acts on that" : "the run's owner has yet to act"}. ${gate.detail}`;
    return { ...gate, detail, commands: [isOwn ? line("run", "resume", id) : line("sync"), ...commands] };
  });
  if (!isOwn || !["paused", "blocked", "interrupted"].includes(run.status)) return items;
  return [...items, { ...item, commands: [line("run", "resume", id), line("run", "cancel", id)] }];
}

/** Nothing for a schedule that is well. */
export function scheduleItems({ workflow, enabled, off, last }: ScheduleRow): StatusItem[] {
  const item = { kind: "schedule", id: workflow, title: workflow } as const;
  const [enable, disable] = [line("schedule", "enable", workflow), line("schedule", "disable", workflow)];
  if (off) return [{ ...item, state: "off", detail: off, commands: [enable, disable] }];
  if (!enabled || !last?.problem) return [];
  const commands = [line("run", "start", workflow), disable];
  return [{ ...item, state: "missed", detail: oneLine(last.problem, DETAIL), since: last.due, commands }];
}
