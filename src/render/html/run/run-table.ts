import type { RunSummary } from "../../../model/run/run.js";
import { formatCost, statusCounts } from "../../quantities.js";
import { type Html, html, separated } from "../html.js";
import { badge, table, time } from "../labels.js";
import { type Links, link } from "../links.js";

export function runTable(runs: readonly RunSummary[], links: Links): Html {
  const rows = runs.map(
    ({ header, status, counts, usage, updated }) => html`<tr>
      <td class="name">${link(links.to("runs", header.id), header.title)}</td>
      <td class="wide meta"><code>${header.id}</code></td>
      <td>${badge(status)}</td>
      <td class="wide meta counts">${separated(statusCounts(counts))}</td>
      <td class="number wide">${usage.cost !== undefined && formatCost(usage.cost)}</td>
      <td class="number wide meta">${time(updated)}</td>
    </tr>`,
  );
  return table(["Run", "Id?", "Status", "Nodes?", "Cost#?", "Updated#?"], rows);
}
