import { parsePatch } from "../../../model/parse-patch.js";
import type { NodeStatus, Run } from "../../../model/run/run.js";
import type { SessionRow } from "../../../model/session/session-row.js";
import type { WorkflowNode } from "../../../model/workflow/workflow.js";
import { formatCost, formatTokens, statusCounts } from "../../quantities.js";
import { changeSetOf, changeSetView } from "../change-set.js";
import { type Page, placesIn } from "../document.js";
import { explorer } from "../graph/explorer.js";
import { type Content, type Html, html, separated } from "../html.js";
import { sessionTable } from "../index/session-table.js";
import { badge, commandLine, commit, facts, notice, section, time } from "../labels.js";
import { type Links, link } from "../links.js";
import { type Artifact, artifactsView } from "./artifacts.js";
import { durationOf, type FirstTurns, type Logs, logsView, nodeAttempts } from "./attempts.js";
import { decisionCommands, gates } from "./gates.js";
import { timeline } from "./timeline.js";

/** All that a run's page shows. */
export interface RunReport extends Run {
  logs: Logs;
  sessions: SessionRow[];
  turns: FirstTurns;
  artifacts: Artifact[];
  /** The whole change set, where this clone can work it out. */
  patch?: string;
  /** Those of its agents' turns, oldest first. */
  turnPatches: string[];
}

/** The node shown first is the one that most needs a look. */
const URGENCY: NodeStatus[] = ["failed", "blocked", "waiting", "running", "interrupted"];

export async function runPage(run: RunReport, links: Links): Promise<Page> {
  const { header, workflow, state, logs, sessions } = run;
  const nodes = [...state.nodes.values()];
  const graph = await explorer(workflow, links, {
    first: URGENCY.flatMap((wanted) => nodes.find(({ status }) => status === wanted)?.node.id ?? [])[0],
    details: ({ id }) => [
      nodeAttempts(state.node(id), run, links),
      state.node(id).status === "waiting" && decisionCommands(header.id, id),
    ],
    look({ id }: WorkflowNode) {
      const { status, attempts } = state.node(id);
      return {
        status,
        remark:
          attempts.length > 1
            ? `×${attempts.length}`
            : attempts.map(durationOf)[0]?.replace(/ (\d+ s|\d+ min)$/, ""),
      };
    },
  });
  const changes = changeSetOf(run.patch, run.patch ? [] : run.turnPatches.flatMap(parsePatch));
  const parts = {
    Graph: graph,
    Gates: gates(run, links),
    Timeline: timeline(run, links),
    Sessions: sessions.length > 0 && section(links.id("sessions"), "Sessions", sessionTable(sessions, links)),
    Changes: changeSetView(changes, links),
    Artifacts: artifactsView(run.artifacts, links),
    Logs: logsView(run, logs, links),
  };
  return {
    title: `Run of ${header.title}`,
    body: html`${runHeader(run, links)}${Object.values(parts)}`,
    places: placesIn(parts, links),
  };
}

function runHeader(run: RunReport, links: Links): Html {
  const { header, workflow, state } = run;
  const { input, output, cost } = state.usage;
  const inputs = Object.entries(header.inputs).map(([name, value]) => [
    name,
    typeof value === "string" ? value : JSON.stringify(value),
  ]);
  return html`<header class="head">
    <p class="kicker">Run <code>${header.id}</code> · workflow ${link(links.to("workflows", header.workflow), header.workflow)}</p>
    <h1>${header.title}</h1>
    <p class="badges">${badge(state.status)}<span class="meta">${separated(statusCounts(state.counts))}</span></p>
    <div class="card">
      ${facts({
        Started: time(header.created),
        By: header.author,
        From: header.session && link(links.to("sessions", header.session), `session ${header.session}`),
        Worktree: html`<code>${header.worktree.branch ?? header.worktree.name}</code>`,
        "Start commit": commit(header.start),
        Tokens: input + output > 0 && formatTokens(input + output),
        Cost: cost !== undefined && formatCost(cost),
      })}
      ${(workflow.spec || inputs.length > 0) && facts({ Spec: workflow.spec, ...Object.fromEntries(inputs.map(([name, value]) => [`Input ${name}`, value])) })}
    </div>
    ${nextStep(run)}
  </header>`;
}

function nextStep({ header, state }: Run): Content {
  const { status, paused } = state;
  if (!["paused", "interrupted", "blocked", "failed"].includes(status)) return false;
  const stuck = [...state.nodes.values()].filter((node) => node.status === status && node.reason).slice(0, 3);
  const reasons =
    status === "paused" ? [paused] : stuck.map(({ node, reason }) => html`<b>${node.id}</b>: ${reason}`);
  return notice(status, [
    separated(reasons, "\n") || "",
    stuck.length === 0 && status !== "paused" && `The run is ${status}.`,
    commandLine(`skein run resume ${header.id}`),
  ]);
}
