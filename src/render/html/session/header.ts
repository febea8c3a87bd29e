import { plural } from "../../../model/plural.js";
import { turnsOf } from "../../../model/session/entry.js";
import { FATES } from "../../../model/session/session-row.js";
import { meterReadings } from "../../quantities.js";
import { type Content, type Html, html, separated } from "../html.js";
import { badge, chip, commit, facts, notice, time } from "../labels.js";
import { link } from "../links.js";
import type { SessionReport, Transcript } from "./transcript.js";

export function sessionHeader(report: SessionReport, transcript: Transcript): Html {
  const { header, entries, row, agents } = report;
  const turns = turnsOf(entries);
  const { name, branch } = header.worktree;
  return html`<header class="head">
    <p class="kicker">Session <code>${header.id}</code> · ${plural(turns.length, "turn")}</p>
    <h1>${header.title}</h1>
    <p class="badges">${badge(header.status)}${badge(row.liveness)}${FATES.map((fate) => header[fate] && badge(fate))}${header.tags.map(chip)}</p>
    <div class="card">
      ${facts({
        Agents: agents.join(", ") || row.agent,
        Models: [...new Set(turns.map((turn) => turn.model))].join(", "),
        Worktree: html`<code>${branch ?? name}</code>${header.folder !== "." && html` in <code>${header.folder}</code>`}`,
        "Start commit": commit(header.start),
        Origin: origin(report, transcript),
        "Merged as": commit(header.merged?.commit),
        "Pull request": link(header.pullRequest, header.pullRequest?.replace(/^https?:\/\//, "")),
        Started: time(header.created),
      })}
      ${turns.some((turn) => !turn.run) && meter(report)}
    </div>
    ${report.warnings.map((warning) => notice("warning", warning))}
  </header>`;
}

function origin({ header: { origin } }: SessionReport, { links, titleOf }: Transcript): Content {
  const parent = origin?.session && link(links.to("sessions", origin.session), titleOf(origin.session));
  switch (origin?.kind) {
    case undefined:
      return false;
    case "fork":
      return html`Fork of ${parent}${!!origin.turn && ` at turn ${origin.turn}`}`;
    case "subagent":
      return html`Subagent of ${parent}`;
    case "workflow":
      return html`Node <code>${origin.node}</code> of ${link(links.to("runs", origin.run ?? ""), `run ${origin.run}`)}`;
    case "import":
      return `Imported from ${origin.tool ?? "another tool"}`;
  }
}

function meter({ meter: reading }: SessionReport): Html {
  const { tokens, window } = reading.context;
  const fill = window ? Math.min(1, tokens / window).toFixed(3) : undefined;
  return html`<div class="meter">
    <b>Context</b>
    ${fill && html`<meter aria-label="Context window in use" value="${fill}" low="0.6" high="0.8" optimum="0"></meter>`}
    <span>${separated([...meterReadings(reading), reading.cost?.partial && "* some models had no price"])}</span>
    ${reading.cacheExpires && html`<span data-cache-expires="${reading.cacheExpires}"></span>`}
  </div>`;
}
