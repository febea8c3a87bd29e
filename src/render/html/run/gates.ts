import type { Attempt, Run } from "../../../model/run/run.js";
import { attemptLabel } from "../../../model/run/run-queries.js";
import { panelId } from "../graph/explorer.js";
import { type Content, type Html, html } from "../html.js";
import { badge, commandLine, section, time, verbatim } from "../labels.js";
import type { Links } from "../links.js";

export function gates({ header, state }: Run, links: Links): Content {
  const asked = state.attempts
    .filter(({ gate }) => gate)
    .sort((a, b) => Number(b.status === "waiting") - Number(a.status === "waiting"));
  return (
    asked.length > 0 &&
    section(
      links.id("gates"),
      "Approval gates",
      html`<div class="stack">${asked.map((attempt) => gate(attempt, header.id, links))}</div>`,
    )
  );
}

export const decisionCommands = (run: string, node: string) =>
  ["approve", "reject"].map((verb) => commandLine(`skein run ${verb} ${run} ${node}`));

function gate(attempt: Attempt, run: string, links: Links): Html {
  const { node, status, gate } = attempt;
  const decision = attempt.end?.decision;
  return html`<div class="gate card">
    <div>
      <p class="byline">
        ${badge(decision?.verdict ?? status)}<b><a href="#${panelId(links, node)}">${attemptLabel(attempt)}</a></b>
        ${decision ? html`<span>by <b>${decision.by}</b></span>${time(decision.at)}` : gate && html`<span>asked ${time(gate.at)}</span>`}
      </p>
      ${gate?.message && html`<p class="said-text">${gate.message}</p>`}
      ${decision?.comment && html`<p class="said-text meta">“${decision.comment}”</p>`}
      ${!!gate?.stale.length && html`<p>${badge("warning", "Stale")} These checks ran on other files: ${gate.stale.join(", ")}</p>`}
      ${status === "waiting" && decisionCommands(run, node)}
    </div>
    ${gate?.diffstat && verbatim(gate.diffstat, "output plain")}
  </div>`;
}
