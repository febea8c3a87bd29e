import { nameSome, oneLine } from "../../model/base/text.js";
import type { AmendmentPlan } from "../../model/run/amendment.js";
import { attemptStatus, checksAtGate } from "../../model/run/checks.js";
import type { Attempt, NodeStatus, RunAmended, RunEvent, RunStatus } from "../../model/run/run.js";
import { attemptLabel, queueWait } from "../../model/run/run-queries.js";
import type { Run, RunState } from "../../model/run/run-state.js";
import { costOf } from "../../model/session/spending.js";
import { traitsOf } from "../../model/workflow/node-kinds.js";
import { asText } from "../../model/workflow/values.js";
import { amendmentFacts } from "../text/amendment.js";
import { formatDuration, formatSpent, formatTokens } from "../text/quantities.js";
import {
  bold,
  cyan,
  dim,
  green,
  indented,
  joined,
  type Printable,
  red,
  type Styled,
  styled,
  yellow,
} from "../text/styled.js";

type ShownStatus = RunStatus | NodeStatus | Attempt["status"] | "tolerated";

const LOOKS: Record<ShownStatus, [string, (text: Printable) => Styled]> = {
  succeeded: ["✓", green],
  failed: ["✗", red],
  rejected: ["✗", red],
  "timed-out": ["✗", red],
  unavailable: ["⊘", red],
  blocked: ["⊘", red],
  running: ["›", cyan],
  revising: ["↻", yellow],
  waiting: ["?", yellow],
  paused: ["‖", yellow],
  interrupted: ["!", yellow],
  tolerated: ["!", yellow],
  cancelled: ["–", dim],
  superseded: ["–", dim],
  skipped: ["–", dim],
  queued: ["·", dim],
  pending: ["·", dim],
};
const LAST_LINES = 10;

export const statusSign = (status: ShownStatus) => LOOKS[status][1](LOOKS[status][0]);
export const statusWord = (status: ShownStatus) => LOOKS[status][1](status);

/** A run that went on past a failure is not green. */
export const runWord = (status: RunStatus, tolerated: number) =>
  status === "succeeded" && tolerated > 0 ? yellow("succeeded with failures") : statusWord(status);

export function attemptMs({ started, end }: Attempt, now: number): number {
  return (end ? Date.parse(end.at) : now) - Date.parse(started);
}

/** Who did it, how long it took and what it cost. */
export function attemptFacts(attempt: Attempt, now: number): string {
  const { assigned, end } = attempt;
  const usage = end?.usage;
  const facts = [
    formatDuration(attemptMs(attempt, now)),
    attempt.dispatch?.worker && `worker ${attempt.dispatch.worker}`,
    assigned && `${assigned.agent} on ${assigned.model}`,
    assigned?.thinking && `thinking ${assigned.thinking}`,
    usage && `${usage.estimated ? "~" : ""}${formatTokens(usage.total)} tokens`,
    usage && formatSpent(costOf([usage])),
  ];
  return facts.filter(Boolean).join(", ");
}

export function gateDetails(state: RunState, attempt: Attempt): Styled {
  const { message, results, diffstat, stale = [] } = attempt.gate ?? {};
  const failures = checksAtGate(state, attempt)
    .filter(({ status }) => status === "failed")
    .map(({ node, words }) => red(`    ${node} ${words}\n`));
  const warning =
    stale.length > 0
      ? yellow(`    Stale, because the files changed while or after they ran: ${stale.join(", ")}\n`)
      : "";
  return styled`${message ? `${indented(message)}\n` : ""}${results ? `${indented(results)}\n` : ""}${dim(indented(diffstat || "No file has changed."))}\n${joined(failures)}${warning}`;
}

/** What a person following the run is told about an event, with its final newline. */
export function runEventLine(event: RunEvent, { state, header }: Run): Styled | undefined {
  switch (event.kind) {
    case "started": {
      const attempt = state.attempt(event.attempt);
      return attempt.opensGate || traitsOf(attempt.definition).calls
        ? undefined
        : styled`${statusSign("running")} ${attemptLabel(attempt)}\n`;
    }
    case "dispatched": {
      const attempt = state.attempt(event.attempt);
      const { runsOn } = attempt.definition;
      const start = `skein worker --label ${runsOn}`;
      // Once for a label, however many nodes wait for it.
      const waiting = event.unserved ? [...state.running].filter(({ dispatch }) => dispatch?.unserved) : [];
      return waiting.filter(({ definition }) => definition.runsOn === runsOn).length === 1
        ? styled`${statusSign("queued")} ${attemptLabel(attempt)} ${queueWait(state, attempt) ?? ""}; start one with \`${start}\`\n`
        : undefined;
    }
    case "asked": {
      const attempt = state.attempt(event.attempt);
      return styled`${statusSign("waiting")} ${bold(attempt.node)} waits for a decision in run ${header.id}\n${gateDetails(state, attempt)}`;
    }
    case "ended":
      return endedLines(
        state.attempt(event.attempt),
        state.node(state.attempt(event.attempt).node).status === "queued",
      );
    case "skipped":
      return styled`${statusSign("skipped")} ${event.node} ${dim(`skipped: ${event.reason}`)}\n`;
    case "refused":
      return styled`${statusSign("failed")} ${event.node}: ${event.reason}\n`;
    case "revised": {
      const checks = state.node(event.node).revision?.objections.map(({ node }) => node) ?? [];
      return styled`${statusSign("revising")} ${event.node} gets the findings of ${checks.join(", ")}\n`;
    }
    case "amended":
      return styled`${statusSign("revising")} ${amendmentLine(event)}\n`;
    case "paused":
      return styled`${statusSign("paused")} ${event.reason}\n`;
    case "cancelled":
      return styled`${statusSign("cancelled")} cancelled by ${event.by}\n`;
    default:
      return undefined;
  }
}

export const amendmentLine = (event: RunAmended) =>
  `${event.by} updated the workflow. ${amendmentFacts(event).join(". ")}`;

/** What an update will do, before it does. */
export function amendmentPlanView(plan: AmendmentPlan): Styled {
  if (!plan.differs) return styled`The workflow has not changed.\n`;
  const groups = {
    Kept: plan.kept,
    Changed: plan.changed,
    New: plan.added,
    Removed: plan.removed,
    "Run again after those": plan.following,
    "New values for": plan.inputs,
  };
  return joined([
    bold("Updating the workflow\n"),
    ...Object.entries(groups).map(([label, ids]) =>
      ids.length > 0 ? `  ${label}: ${nameSome(ids, 20)}\n` : "",
    ),
    ...plan.weakened.map((how) => yellow(`  Weakens a gate: ${how}\n`)),
  ]);
}

function endedLines(attempt: Attempt, again: boolean): Styled {
  const { end } = attempt;
  const status = attemptStatus(attempt);
  const reason = status === "tolerated" ? "its verdict is fail, and the run goes on" : end?.reason;
  const facts = attempt.opensGate ? "" : dim(` (${attemptFacts(attempt, 0)})`);
  const retried = again && ["failed", "rejected", "timed-out", "unavailable"].includes(status);
  const head = styled`${statusSign(status)} ${attemptLabel(attempt)}${facts}${reason ? `: ${reason}` : ""}${retried ? dim("; trying again") : ""}\n`;
  const shows =
    !attempt.opensGate &&
    (status === "rejected" ||
      status === "tolerated" ||
      (!attempt.assigned && (status === "failed" || status === "timed-out")));
  if (!shows) return head;
  const detail = attempt.assigned ? end?.findings : (end?.log ?? asText(end?.output));
  if (!detail?.trim()) return head;
  const lines = detail.slice(-4000).trimEnd().split("\n").slice(-LAST_LINES);
  return joined([head, dim(indented(lines.join("\n"))), "\n"]);
}

export function brief(text: string | undefined): string {
  return oneLine(text ?? "", 100);
}
