import { isUtf8 } from "node:buffer";
import { capText } from "../../../model/base/limits.js";
import { plural } from "../../../model/base/text.js";
import type { ShownDiff } from "../../../model/changes/shown-diff.js";
import { toleratedIn } from "../../../model/run/checks.js";
import type { Run } from "../../../model/run/run-state.js";
import type { SessionRow } from "../../../model/session/session.js";
import { costOf } from "../../../model/session/spending.js";
import { formatDuration, formatSpent, formatTokens, statusCounts } from "../../text/quantities.js";
import { explorer } from "../graph/explorer.js";
import { changesView } from "../parts/diff.js";
import { type Page, placesIn } from "../parts/document.js";
import { type Content, type Html, html, type Links, link, separated } from "../parts/html.js";
import {
  codeBlock,
  commit,
  facts,
  image,
  languageOfPath,
  runBadge,
  section,
  time,
  UNPRICED,
} from "../parts/labels.js";
import { markdown } from "../parts/markdown.js";
import { sessionTable } from "../parts/session-table.js";
import { type FirstTurns, type Logs, logsView, nodeAttempts, timeline } from "./attempts.js";
import { decisionCommands, type GateDiffs, gatesView, toleratedNotice } from "./gates.js";
import { mostUrgent, nextStep, nodeLook } from "./progress.js";
import { filled, gateMessage } from "./templates.js";
import { updatesView } from "./updates.js";

/** All that a run's page shows. */
export interface RunReport extends Run {
  logs: Logs;
  sessions: SessionRow[];
  turns: FirstTurns;
  artifacts: Artifact[];
  changes: ShownDiff;
  /** By slice, what has not been merged. */
  sliceChanges: ReadonlyMap<string, ShownDiff>;
  gateDiffs: GateDiffs;
  /** The site has a page of the workflow that it ran, and not merely of one with that name. */
  isOfStored?: boolean;
}

export async function runPage(run: RunReport, links: Links): Promise<Page> {
  const { header, workflow, state, logs, sessions } = run;
  const graph = await explorer(workflow, links, {
    first: mostUrgent(state),
    message: (node) => gateMessage(node, run),
    details: ({ id }) => [
      nodeAttempts(state.node(id), run, links),
      state.node(id).status === "waiting" && decisionCommands(header.id, id),
    ],
    look: ({ id }) => nodeLook(state.node(id)),
  });
  const parts = {
    Graph: graph,
    Gates: gatesView(run, links),
    Updates: updatesView(run, links),
    Timeline: timeline(run, links),
    Sessions: sessions.length > 0 && section(links.id("sessions"), "Sessions", sessionTable(sessions, links)),
    Changes:
      (run.changes.files.length + run.sliceChanges.size > 0 || run.changes.caveat === "agents-only") &&
      changesView(run.changes, links, { slices: run.sliceChanges }),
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
  const tolerated = toleratedIn(state).length;
  const inputs = Object.entries(state.inputs).map(([name, value]) => [
    name,
    typeof value === "string" ? value : JSON.stringify(value),
  ]);
  return html`<header class="head">
    <p class="kicker">Run <code>${header.id}</code> · workflow ${run.isOfStored ? link(links.to("workflows", header.workflow), header.workflow) : (header.file ?? header.workflow)}</p>
    <h1>${header.title}</h1>
    <p class="badges">${runBadge(state.status, tolerated)}<span class="meta">${separated(statusCounts(state.counts, tolerated))}</span></p>
    <div class="card">
      ${facts({
        Started: time(header.created),
        Elapsed:
          state.status === "running" &&
          html`<span data-since="${header.created}">${formatDuration(Date.parse(state.updated) - Date.parse(header.created))}</span>`,
        By: header.author,
        From: header.session && link(links.to("sessions", header.session), `session ${header.session}`),
        Worktree: html`<code>${header.worktree.branch ?? header.worktree.name}</code>`,
        "Start commit": commit(header.start),
        Tokens: input + output > 0 && formatTokens(input + output),
        Cost: cost !== undefined && `${formatSpent(costOf([state.usage]))}, subagents included`,
      })}
      ${state.usage.unpriced && html`<p class="footnote">${UNPRICED}</p>`}
      ${(workflow.spec || inputs.length > 0) && facts({ Spec: filled(workflow.spec ?? "", run), ...Object.fromEntries(inputs.map(([name, value]) => [`Input ${name}`, value])) })}
    </div>
    ${nextStep(run, links)}${toleratedNotice(run, links)}
  </header>`;
}

const LONGEST_TEXT = 200_000;

export interface Artifact {
  name: string;
  /** Its path in the record. */
  path: string;
  /** Absent once the page has no more room. */
  bytes?: Buffer;
}

function artifactsView(artifacts: readonly Artifact[], links: Links): Content {
  const items = artifacts.map(
    (artifact) => html`<details class="fold">
      <summary><code>${artifact.name}</code><span class="took">${artifact.bytes && sizeOf(artifact.bytes)}</span></summary>
      ${preview(artifact) || html`<p class="meta">Not shown here. The record holds it as <code>${artifact.path}</code>.</p>`}
    </details>`,
  );
  return (
    items.length > 0 &&
    section(links.id("artifacts"), "Artifacts", html`<div class="logs card">${items}</div>`)
  );
}

const sizeOf = ({ length }: Buffer) =>
  length < 1000 ? plural(length, "byte") : `${Math.round(length / 1000)} kB`;

function preview({ name, bytes }: Artifact): Content {
  if (!bytes) return false;
  const ending = languageOfPath(name).toLowerCase();
  if (/^(png|jpe?g|gif|webp)$/.test(ending))
    return image(
      { mediaType: `image/${ending.replace("jpg", "jpeg")}`, base64: bytes.toString("base64") },
      name,
    );
  if (!isUtf8(bytes) || bytes.includes(0)) return false;
  const text = capText(bytes.toString(), LONGEST_TEXT);
  return ending === "md" ? markdown(text) : codeBlock(text, ending);
}
