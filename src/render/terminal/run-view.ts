import { reachable } from "../../model/base/collections.js";
import { nameSome } from "../../model/base/text.js";
import { attemptStatus, nodeStatus, toleratedFailure, toleratedIn } from "../../model/run/checks.js";
import type { NodeState, NodeStatus, RunSummary } from "../../model/run/run.js";
import {
  attemptLabel,
  openGates,
  outputOf,
  queueWait,
  ranOtherwise,
  waitsFor,
} from "../../model/run/run-queries.js";
import type { Run, RunState } from "../../model/run/run-state.js";
import type { Usage } from "../../model/session/entry.js";
import { costOf } from "../../model/session/spending.js";
import { traitsOf } from "../../model/workflow/node-kinds.js";
import { asText, isSpent } from "../../model/workflow/values.js";
import { formatAge, formatDuration, formatSpent, formatTokens, statusCounts } from "../text/quantities.js";
import { bold, dim, joined, type Printable, type Styled, styled } from "../text/styled.js";
import {
  amendmentLine,
  attemptFacts,
  attemptMs,
  brief,
  gateDetails,
  runWord,
  statusSign,
  statusWord,
} from "./run-lines.js";
import { table } from "./table.js";

const NAMED = 5;

const tally = (counts: RunSummary["counts"], tolerated: number) => statusCounts(counts, tolerated).join(", ");

function spent(usage: Usage): string {
  const cost = formatSpent(costOf([usage]));
  return usage.total > 0
    ? `${usage.estimated ? "~" : ""}${formatTokens(usage.total)} tokens${cost && `, ${cost}`}`
    : "";
}

/** What a node waits for, or how it ended. */
function detailOf(node: NodeState, state: RunState, now: number): string {
  const { units, status, tally } = node;
  const all = traitsOf(node.node).calls ? node.called?.items : units;
  const done = node.called
    ? node.members.filter((item) => item.status === "succeeded").length
    : tally.succeeded;
  const items = node.node.foreach !== undefined && all ? `${done ?? 0} of ${all.length} items` : "";
  const retryMs = (units?.[node.cursor]?.notBefore ?? 0) - now;
  const unpaused = state.released ? "waits for the run to be resumed" : "waits for its turn";
  const turn = state.paused ? "the run is paused" : unpaused;
  const detail = {
    pending: `waits for ${nameSome(waitsFor(node), NAMED)}`,
    queued: retryMs > 0 ? `tries again in ${formatDuration(retryMs)}` : turn,
    waiting: "waits for a decision",
    running: status === "running" ? whereabouts(node, state) : "",
  }[status as string];
  const round = node.round > 1 ? `round ${node.round}` : "";
  return [items, round, detail ?? brief(node.reason ?? toleratedFailure(node))].filter(Boolean).join("; ");
}

function whereabouts({ attempts }: NodeState, state: RunState): string {
  const running = attempts.filter(({ status }) => status === "running");
  const workers = [...new Set(running.flatMap(({ dispatch }) => dispatch?.worker ?? []))];
  const waits = running.map((attempt) => queueWait(state, attempt));
  return [workers.length > 0 && `on ${nameSome(workers, NAMED)}`, waits.findLast(Boolean)]
    .filter(Boolean)
    .join("; ");
}

/** The block that is redrawn while a run works: what runs, what is next, and what is held up. */
export function liveLines(
  { state }: Run,
  latest: ReadonlyMap<number, string>,
  now: number,
  rows: number,
): Printable[] {
  const lines: Printable[] = [...state.running].map((attempt) => {
    const seconds = `${Math.floor(attemptMs(attempt, now) / 1000)} s`;
    const where = attempt.dispatch?.worker ? ` on ${attempt.dispatch.worker}` : "";
    const doing = queueWait(state, attempt) ?? brief(latest.get(attempt.number));
    return styled`${statusSign("running")} ${attemptLabel(attempt)} ${dim(`${seconds}${where}  ${doing}`)}`;
  });
  const room = Math.max(1, Math.min(rows - 2, 20));
  for (const status of ["waiting", "blocked", "revising", "queued", "pending"] as const) {
    for (const node of state.counts[status] ? state.nodes.values() : []) {
      if (lines.length >= room) break;
      if (node.status === status)
        lines.push(styled`${statusSign(status)} ${node.node.id} ${dim(detailOf(node, state, now))}`);
    }
  }
  return [
    ...lines.slice(0, room),
    dim([tally(state.counts, toleratedIn(state).length), spent(state.usage)].filter(Boolean).join(" · ")),
  ];
}

/** The workflow's `outputs`, or else what the run's last nodes came to. */
export function finalOutputs({ state }: Run): Styled {
  const isSilentCall = ({ node }: NodeState) => traitsOf(node).calls && !node.outputs;
  const ends = [...state.nodes.values()].filter(({ dependents }) => dependents.length === 0);
  const last = [...reachable(ends, (end) => (isSilentCall(end) ? end.needs : []))].filter(
    (end) => end.status === "succeeded" && !traitsOf(end.node).opensGate && !isSilentCall(end),
  );
  const values = state.outputs
    ? Object.entries(state.outputs)
    : last.map((node) => [node.node.id, outputOf(node)] as const);
  const outputs = values
    .map(([name, value]) => [name, [value].flat().map(asText).join("\n").trimEnd()] as const)
    .filter(([, text]) => text.trim());
  return joined(outputs.map(([id, text]) => styled`${outputs.length > 1 ? bold(`${id}:\n`) : ""}${text}\n`));
}

/** Where this clone has each worktree, by id. */
export type WorktreePaths = ReadonlyMap<string, string>;

/** How the run stands, and the commands that move it on. */
export function runOutcome(run: Run, paths: WorktreePaths = new Map()): Styled {
  const { state, header } = run;
  const tolerated = toleratedIn(state);
  const failures = tolerated
    .slice(0, NAMED)
    .map(
      (one) =>
        styled`  ${statusSign("tolerated")} ${one.node.id} failed, and the run went on: ${brief(toleratedFailure(one))}\n`,
    );
  const facts = [
    tally(state.counts, tolerated.length),
    spent(state.usage),
    (state.status === "paused" || state.status === "running") && state.paused,
  ]
    .filter(Boolean)
    .join("; ");
  return styled`Run ${header.id} ${runWord(state.status, tolerated.length)}: ${facts}\n${joined(failures)}${joined(nextSteps(run, paths).map((step) => `  ${step}\n`))}`;
}

function nextSteps({ state, header }: Run, paths: WorktreePaths): string[] {
  const { id, worktree } = header;
  const resume = `skein run resume ${id}`;
  const decisions = openGates(state).flatMap(({ node, gate }) => [
    ...(gate.diffstat ? [`skein run show ${id} ${node} --diff`] : []),
    `skein run approve ${id} ${node}`,
    `skein run reject ${id} ${node} --comment TEXT`,
  ]);
  const having = (status: NodeStatus) =>
    [...state.nodes.values()].filter((node) => node.status === status).slice(0, NAMED);
  const conflicts = having("blocked").flatMap(({ node }) => {
    const path = paths.get(state.worktrees.get(node.from ?? "")?.id ?? "");
    return path ? `The files of ${node.id} are in ${path}` : [];
  });
  switch (state.status) {
    case "succeeded":
      if (!worktree.branch) return [];
      return state.heads[worktree.id] === header.start
        ? [`It committed nothing in the worktree ${worktree.name}.`]
        : [`The work is on ${worktree.branch}: skein change diff ${id}`];
    case "failed":
      return [
        ...having("failed")
          .filter(({ attempts }) => attempts.length > 0)
          .map(({ node }) => `skein run logs ${id} ${node.id}`),
        resume,
      ];
    case "paused":
      return [...decisions, isSpent(state.budget, state.usage) ? `${resume} --budget AMOUNT` : resume];
    case "blocked":
    case "interrupted":
      return [...decisions, ...conflicts, resume];
    default:
      return [...decisions, ...conflicts];
  }
}

/** All of a run: nodes, attempts, sessions by worktree, and gates. */
export function runSummary(run: Run, now = Date.now(), paths?: WorktreePaths): Styled {
  const { header, state } = run;
  const inputs = Object.entries(state.inputs).map(([name, value]) => `${name}: ${brief(asText(value))}\n`);
  const head = styled`${bold(header.title)}\n${dim(`${header.workflow}, started ${formatAge(header.created, now)} by ${header.author} in the worktree ${header.worktree.name}`)}\n${inputs.join("")}`;
  const nodes = [...state.nodes.values()].map((node) => [
    styled`${statusSign(nodeStatus(node))} ${node.node.id}`,
    node.node.kind,
    statusWord(nodeStatus(node)),
    detailOf(node, state, now),
  ]);
  const attempts = state.attempts.map((attempt) => [
    attempt.number,
    attemptLabel(attempt),
    statusWord(attemptStatus(attempt)),
    [attemptFacts(attempt, now), attempt.end?.reason].filter(Boolean).join(": ") +
      (ranOtherwise(state, attempt) ? ` (before update ${attempt.amendments + 1})` : ""),
  ]);
  const gates = openGates(state).map(
    (attempt) => styled`${statusSign("waiting")} ${bold(attempt.node)}\n${gateDetails(state, attempt)}`,
  );
  const sections = [
    head,
    table(["NODE", "KIND", "STATUS", "DETAIL"], nodes),
    ...(attempts.length > 0 ? [table(["ATTEMPT", "NODE", "STATE", "DETAIL"], attempts)] : []),
    ...state.amendments.map(
      (event, index) =>
        styled`${dim(`Update ${index + 1}, ${formatAge(event.at, now)}:`)} ${amendmentLine(event)}\n`,
    ),
    ...sessionsByWorktree(run),
    ...gates,
    runOutcome(run, paths),
  ];
  return joined(sections, "\n");
}

function sessionsByWorktree({ header, state }: Run): Styled[] {
  const groups = new Map<string, Map<string, string>>();
  for (const attempt of state.attempts) {
    if (!attempt.assigned) continue;
    const { node, place } = state.node(attempt.node);
    const { name } = state.worktrees.get(node.from ?? place ?? "") ?? header.worktree;
    groups.set(name, (groups.get(name) ?? new Map()).set(attempt.assigned.session, attemptLabel(attempt)));
  }
  return [...groups].map(
    ([name, sessions]) =>
      styled`${dim(`Sessions in ${name}`)}\n${[...sessions].map(([id, label]) => `  ${id}  ${label}\n`).join("")}`,
  );
}

export function runTable(runs: readonly RunSummary[], now: number): Styled {
  const rows = runs.map(({ header, status, updated, counts, tolerated, usage, gates }) => [
    header.id,
    runWord(status, tolerated),
    header.workflow,
    header.worktree.name,
    formatAge(updated, now),
    [
      gates.length > 0
        ? `decide ${nameSome(
            gates.map(({ node }) => node),
            NAMED,
          )}`
        : tally(counts, tolerated),
      spent(usage),
    ]
      .filter(Boolean)
      .join("; "),
  ]);
  return table(["ID", "STATUS", "WORKFLOW", "WORKTREE", "UPDATED", "NODES"], rows);
}
