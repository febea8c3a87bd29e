import { groupBy } from "../../../model/base/collections.js";
import { capText } from "../../../model/base/limits.js";
import { asTerminalShows } from "../../../model/base/terminal-text.js";
import { attemptStatus } from "../../../model/run/checks.js";
import type { Attempt, NodeState } from "../../../model/run/run.js";
import { attemptLabel, queueWait, ranOtherwise } from "../../../model/run/run-queries.js";
import type { Run, RunState } from "../../../model/run/run-state.js";
import { costOf } from "../../../model/session/spending.js";
import { formatDuration, formatSpent } from "../../text/quantities.js";
import { definition, panelId } from "../graph/explorer.js";
import { type Content, type Html, html, type Links, separated } from "../parts/html.js";
import { commit, lookOf, section, stateSign, verbatim } from "../parts/labels.js";

const MOST_ATTEMPTS = 200;
const LONGEST_OUTPUT = 4000;

/** What attempts printed, by their number; those that printed nothing are absent. */
export type Logs = ReadonlyMap<number, string>;

/** The turn of its session at which each attempt began, by the attempt's number. */
export type FirstTurns = ReadonlyMap<number, number>;

interface Traces {
  logs: Logs;
  turns: FirstTurns;
  state: RunState;
}

export const durationOf = ({ started, end }: Attempt) =>
  end && formatDuration(Date.parse(end.at) - Date.parse(started));

export const logId = (links: Links, { number }: Attempt) => links.id(`log-${number}`);

const wentWrong = (attempt: Attempt) =>
  lookOf(attempt.status).tone === "bad" || attemptStatus(attempt) === "tolerated";

/** Such as `try 2`, for each attempt at work that was tried more than once. */
function retriesAmong(attempts: readonly Attempt[]): Map<Attempt, string> {
  const work = attempts.filter(({ opensGate }) => !opensGate);
  const tries = [...groupBy(work, ({ node, item, generation }) => `${node} ${item} ${generation}`).values()];
  return new Map(
    tries.flatMap((same) =>
      same.length > 1 ? same.map((attempt, at) => [attempt, `try ${at + 1}`] as const) : [],
    ),
  );
}

/** An item goes by its name, where the run still has it. */
function nameOf(state: RunState, attempt: Attempt): string {
  const item = state.isCurrent(attempt) && state.node(attempt.node).units?.[attempt.item ?? -1]?.label;
  return item ? `${attempt.node} (${item})` : attemptLabel(attempt);
}

export function nodeAttempts({ attempts, reason, units }: NodeState, traces: Traces, links: Links): Content {
  const retries = retriesAmong(attempts);
  const isStuck = ({ item }: Attempt) =>
    Number(["failed", "blocked"].includes(units?.[item ?? -1]?.status ?? ""));
  // Of a long list, those that went wrong matter most.
  const shown = attempts
    .toSorted(
      (a, b) =>
        isStuck(b) - isStuck(a) || Number(a.status === "succeeded") - Number(b.status === "succeeded"),
    )
    .slice(0, MOST_ATTEMPTS)
    .sort((a, b) => isStuck(b) - isStuck(a) || a.number - b.number);
  const items = shown.map((attempt) =>
    attemptView(attempt, [units?.[attempt.item ?? -1]?.label, retries.get(attempt)], traces, links),
  );
  return [
    reason !== attempts.at(-1)?.end?.reason && reason && html`<p class="meta">${reason}</p>`,
    items.length > 0 && html`<ol class="attempts">${items}</ol>`,
    shown.length < attempts.length &&
      html`<p class="meta">${shown.length} of ${attempts.length} attempts are shown.</p>`,
  ];
}

function attemptView(
  attempt: Attempt,
  [item, retry]: (string | undefined)[],
  { logs, turns, state }: Traces,
  links: Links,
): Html {
  const { assigned, end } = attempt;
  const turn = turns.get(attempt.number) ?? 1;
  // A first turn is best read with the session's header above it.
  const transcript =
    assigned && links.to("sessions", assigned.session, turn > 1 ? `turn-${turn}` : undefined);
  const about = [
    attempt.round > 1 && `round ${attempt.round}`,
    retry,
    attempt.dispatch?.worker && `worker ${attempt.dispatch.worker}`,
    queueWait(state, attempt),
    assigned?.agent,
    assigned?.model,
    assigned?.thinking && `${assigned.thinking} thinking`,
    end?.usage && formatSpent(costOf([end.usage])),
    end?.decision
      ? `${end.decision.verdict} by ${end.decision.by}${end.decision.signature ? ", signed" : ""}`
      : end?.reason,
    commit(end?.commit),
  ];
  const output =
    typeof end?.output === "string" ? end.output : JSON.stringify(end?.output ?? undefined, null, 2);
  const fold = (label: string, text: string | undefined) =>
    text &&
    html`<details class="fold"><summary>${label}</summary>${verbatim(capText(asTerminalShows(text), LONGEST_OUTPUT))}</details>`;
  return html`<li>
    ${item && html`<p class="item">${item}</p>`}
    <p class="attempt">
      ${stateSign(attemptStatus(attempt))}<b>${attemptStatus(attempt)}</b>
      ${transcript && html`<a href="${transcript}">Transcript</a>`}
      ${logs.has(attempt.number) && html`<a href="#${logId(links, attempt)}">Log</a>`}
      <span class="took">${durationOf(attempt)}</span>
    </p>
    ${about.some(Boolean) && html`<p class="meta">${separated(about)}</p>`}
    ${fold("Findings", end?.findings)}${fold("Output", output)}
    ${ranOtherwise(state, attempt) && html`<details class="fold"><summary>What it ran, before update ${attempt.amendments + 1}</summary>${attempt.definition.message && verbatim(attempt.definition.message)}${definition(attempt.definition)}</details>`}
  </li>`;
}

export function logsView({ state }: Run, logs: Logs, links: Links): Content {
  const retries = retriesAmong(state.attempts);
  const items = state.attempts.map((attempt) => {
    const log = logs.get(attempt.number);
    const about = [
      retries.get(attempt),
      attempt.round > 1 && `round ${attempt.round}`,
      attempt.end?.exitCode !== undefined && `exit ${attempt.end.exitCode}`,
    ];
    return (
      log &&
      html`<details class="fold" id="${logId(links, attempt)}"${!attempt.end && html` open`}>
        <summary>${stateSign(attemptStatus(attempt))}<b>${nameOf(state, attempt)}</b><span class="meta">${separated(about)}</span><span class="took">${durationOf(attempt)}</span></summary>
        ${verbatim(log)}
      </details>`
    );
  });
  return logs.size > 0 && section(links.id("logs"), "Logs", html`<div class="logs card">${items}</div>`);
}

const MOST_ROWS = 200;

export function timeline({ header, state }: Run, links: Links): Content {
  if (state.attempts.length === 0) return false;
  const critical = criticalPath(state);
  const start = Date.parse(header.created);
  const whole = Math.max(
    1,
    state.attempts.reduce((last, attempt) => Math.max(last, endOf(attempt, state)), start) - start,
  );
  const length = (attempt: Attempt) => endOf(attempt, state) - Date.parse(attempt.started);
  const shown = state.attempts
    .toSorted((a, b) => Number(critical.has(b)) - Number(critical.has(a)) || length(b) - length(a))
    .filter((attempt, rank) => rank < MOST_ROWS || wentWrong(attempt))
    .sort((a, b) => a.number - b.number);
  const retries = retriesAmong(state.attempts);
  const percent = (ms: number) => `${(99.4 * (ms / whole)).toFixed(2)}%`;
  const rows = shown.map(
    (
      attempt,
    ) => html`<li class="${lookOf(attemptStatus(attempt)).tone}${critical.has(attempt) && " critical"}">
      ${stateSign(attemptStatus(attempt))}
      <a href="#${panelId(links, attempt.node)}" title="${nameOf(state, attempt)}">${nameOf(state, attempt)}${retries.has(attempt) && html`<span class="meta"> ${retries.get(attempt)}</span>`}${attempt.round > 1 && html`<span class="meta"> round ${attempt.round}</span>`}</a>
      <svg role="img" aria-label="${critical.has(attempt) ? "On" : "Off"} the critical path">
        <rect x="${percent(Date.parse(attempt.started) - start)}" width="${percent(Math.max(length(attempt), whole / 170))}" y="1" height="10" rx="3"/>
      </svg>
      <span class="took">${attempt.end ? formatDuration(length(attempt)) : attempt.status}</span>
    </li>`,
  );
  const remarks = [
    formatDuration(whole),
    "solid bars are the critical path",
    shown.length < state.attempts.length &&
      `${shown.length} of ${state.attempts.length} attempts: all that failed, the critical and the longest`,
  ];
  return section(
    links.id("timeline"),
    "Timeline",
    html`<ol class="timeline card">${rows}</ol>`,
    separated(remarks),
  );
}

/** An attempt that has not ended has lasted until the run's latest event. */
const endOf = (attempt: Attempt, state: RunState) => Date.parse(attempt.end?.at ?? state.updated);

/** The attempts that set the run's length: the last to end, whichever it waited for longest, and so on. */
export function criticalPath(state: RunState): Set<Attempt> {
  const byEnd = (a: Attempt, b: Attempt) => endOf(a, state) - endOf(b, state) || a.number - b.number;
  const earlier = new Map(Array.from(state.nodes, ([id, { attempts }]) => [id, attempts.toSorted(byEnd)]));
  const checks = groupBy(state.nodes.keys(), (id) => state.node(id).node.revise?.node);
  const path = new Set<Attempt>();
  for (let attempt = state.attempts.toSorted(byEnd).at(-1); attempt; ) {
    path.add(attempt);
    const { node, number, started } = attempt;
    const candidates = new Set([node, ...state.node(node).node.needs, ...(checks.get(node) ?? [])]);
    attempt = undefined;
    for (const id of candidates) {
      // A skipped node took no time, but passed on the wait for its own needs.
      if (state.node(id).attempts.length === 0)
        for (const need of state.node(id).node.needs) candidates.add(need);
      // The path only goes back in time, so what is too late now is dropped for good.
      const attempts = earlier.get(id) ?? [];
      const inTime = (other: Attempt) => other.number < number && endOf(other, state) <= Date.parse(started);
      attempts.length = attempts.findLastIndex(inTime) + 1;
      const last = attempts.at(-1);
      if (last && (!attempt || byEnd(last, attempt) > 0)) attempt = last;
    }
  }
  return path;
}
