import type { RunSummary } from "../../../model/run/run.js";
import { costOf } from "../../../model/session/meter.js";
import { isStartedByPerson, type SessionRow } from "../../../model/session/session-row.js";
import type { Spending } from "../../../model/session/totals.js";
import { formatSpent, formatTokens } from "../../quantities.js";
import { type Page, placesIn } from "../document.js";
import { type Content, type Html, html } from "../html.js";
import { capitalized, commandLine, facts, section } from "../labels.js";
import type { Links } from "../links.js";
import { runTable } from "../run/run-table.js";
import { isActive, type WorkflowReport, workflowTable } from "../run/workflow-table.js";
import { costChart } from "./cost-chart.js";
import { pager } from "./list-page.js";
import { ROWS_SHOWN, sessionTable } from "./session-table.js";

export interface Overview {
  project: string;
  /** Most recently active first. */
  sessions: readonly SessionRow[];
  runs: readonly RunSummary[];
  workflows: readonly WorkflowReport[];
  spending: readonly Spending[];
}

/** Besides those that are still going. */
const RECENT_RUNS = 5;

export function indexPage(overview: Overview, links: Links): Page {
  const { project, sessions, runs, workflows, spending } = overview;
  const recent = runs.filter((run, index) => index < RECENT_RUNS || isActive(run));
  const parts = {
    Runs:
      runs.length > 0 &&
      section(
        "runs",
        "Runs",
        runTable(recent, links),
        recent.length < runs.length && html`<span class="pager">${pager("runs", runs.length, "")}</span>`,
      ),
    Workflows: workflows.length > 0 && section("workflows", "Workflows", workflowTable(workflows, links)),
    Sessions: section("sessions", "Sessions", sessionsPart(sessions, links)),
  };
  const tokens = spending.reduce((sum, { input, output }) => sum + input + output, 0);
  const body = html`<header class="head overview">
      <div>
        <p class="kicker">Project</p>
        <h1>${project}</h1>
        ${facts({
          Sessions: String(sessions.length),
          Runs: String(runs.length),
          Tokens: formatTokens(tokens),
          Cost: formatSpent(costOf(spending)),
        })}
      </div>
      ${costChart(spending)}
    </header>
    ${Object.values(parts)}`;
  return { title: project, body, places: placesIn(parts, links) };
}

function sessionsPart(sessions: readonly SessionRow[], links: Links): Content {
  if (sessions.length === 0)
    return html`<div class="empty">No sessions yet. Start one:${commandLine('skein chat "your message"')}</div>`;
  // A workflow's sessions are reached through its run, unless there are no others.
  const own = sessions.filter((row) => isStartedByPerson(row) || row.origin?.kind === "subagent");
  const shown = (own.length > 0 ? own : sessions).slice(0, ROWS_SHOWN);
  const values = (of: (row: SessionRow) => string) => [...new Set(sessions.map(of))].filter(Boolean).sort();
  return html`<form class="filters" role="search" data-sessions="${sessions.length}">
      <input type="search" name="text" placeholder="Search titles and transcripts" aria-label="Search titles and transcripts" autocomplete="off">
      ${choice("status", ["active", "inactive", "archived"])}
      ${choice("liveness", ["running", "blocked", "idle"])}
      ${choice(
        "agent",
        values((row) => row.agent),
      )}
      ${choice(
        "worktree",
        values((row) => row.worktree),
      )}
      ${choice(
        "origin",
        values((row) => row.origin?.kind ?? "chat"),
      )}
    </form>
    <div id="found">${sessionTable(shown, links)}</div>
    <p class="pager"><span id="found-count" role="status"></span>${shown.length < sessions.length && pager("sessions", sessions.length, "")}</p>`;
}

function choice(name: string, values: readonly string[]): Html {
  return html`<select name="${name}" aria-label="${capitalized(name)}">
    <option value="">Any ${name}</option>${values.map((value) => html`<option value="${value}">${value}</option>`)}
  </select>`;
}
