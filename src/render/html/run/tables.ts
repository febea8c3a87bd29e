import { plural } from "../../../model/base/text.js";
import type { RunSummary } from "../../../model/run/run.js";
import { costOf } from "../../../model/session/spending.js";
import type { WorkflowCheck } from "../../../model/workflow/check-workflow.js";
import { formatSpent, statusCounts } from "../../text/quantities.js";
import { type Content, type Html, html, type Links, link, separated } from "../parts/html.js";
import { badge, runBadge, table, time, UNPRICED } from "../parts/labels.js";

export function runTable(runs: readonly RunSummary[], links: Links): Html {
  const rows = runs.map(
    ({ header, status, counts, tolerated, usage, updated }) => html`<tr>
      <td class="name">${link(links.to("runs", header.id), header.title)}</td>
      <td class="wide meta"><code>${header.id}</code></td>
      <td>${runBadge(status, tolerated)}</td>
      <td class="wide meta counts">${separated(statusCounts(counts, tolerated))}</td>
      <td class="number wide">${formatSpent(costOf([usage]))}</td>
      <td class="number wide meta">${time(updated)}</td>
    </tr>`,
  );
  return html`${table(["Run", "Id?", "Status", "Nodes?", "Cost#?", "Updated#?"], rows)}
    ${runs.some(({ usage }) => usage.unpriced) && html`<p class="footnote wide">${UNPRICED}</p>`}`;
}

export interface WorkflowReport extends WorkflowCheck {
  name: string;
  text: string;
  /** Most recently active first. */
  runs: RunSummary[];
}

export const isActive = ({ status }: RunSummary) => ["running", "waiting", "paused"].includes(status);

export function workflowBadges({ state, problems }: WorkflowCheck): Content {
  const errors = problems.filter(({ severity }) => severity === "error").length;
  const warnings = problems.length - errors;
  // Ready would be a false promise beside an error.
  return [
    !(errors > 0 && state === "ready") && badge(state),
    errors > 0
      ? badge("error", plural(errors, "error"))
      : warnings > 0 && badge("warning", plural(warnings, "warning")),
  ];
}

export function workflowTable(workflows: readonly WorkflowReport[], links: Links): Html {
  const rows = workflows.map((item) => {
    const active = item.runs.find(isActive);
    return html`<tr>
      <td class="name">${link(links.to("workflows", item.name), item.title)}</td>
      <td class="wide meta"><code>${item.name}</code></td>
      <td><span class="badges">${workflowBadges(item)}</span></td>
      <td class="wide">${item.workflow?.worktree && html`<code>${item.workflow.worktree.name}</code>`}</td>
      <td class="wide">${active && link(links.to("runs", active.header.id), badge(active.status))}</td>
      <td class="number wide">${item.workflow?.nodes.length}</td>
      <td class="number wide">${item.runs.length}</td>
    </tr>`;
  });
  return table(["Workflow", "Name?", "State", "Root worktree?", "Active run?", "Nodes#?", "Runs#?"], rows);
}
