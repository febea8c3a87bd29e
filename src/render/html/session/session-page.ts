import { groupBy } from "../../../model/base/collections.js";
import { oneLine, plural } from "../../../model/base/text.js";
import { conversationsOf, type Entry, turnsOf } from "../../../model/session/entry.js";
import { CLOSED_STATES } from "../../../model/session/session.js";
import { formatSpent, meterReadings } from "../../text/quantities.js";
import { changesView, diffStat, type Remark } from "../parts/diff.js";
import type { Page } from "../parts/document.js";
import { type Content, type Html, html, type Links, link, separated } from "../parts/html.js";
import { badge, capitalized, chip, commit, facts, notice, section, time, UNPRICED } from "../parts/labels.js";
import { sessionTable } from "../parts/session-table.js";
import { type EntryContext, entryContextOf, entryView, type SessionReport } from "./entries.js";

/** From this many entries on, the browser lays out only those near the screen. */
const LONG = 60;
const WRITERS_LINKED = 30;

export function sessionPage(report: SessionReport, links: Links): Page {
  const { header, entries } = report;
  const context = entryContextOf(report, links);
  const { changes = { files: [] } } = report;
  const hasChanges = changes.files.length + context.changes.size > 0;
  const children = report.relatives.filter(({ origin }) => origin?.session === header.id);
  const places: Page["places"] = [["Transcript", links.id("top")]];
  if (children.length > 0) places.push(["Related", links.id("related")]);
  if (hasChanges)
    places.push([html`Changes <span class="wide">${diffStat(changes.files)}</span>`, links.id("changes")]);
  const body = html`<div class="session" data-session="${header.id}">
    ${sessionHeader(report, context)}
    <div class="transcript${entries.length >= LONG && " long"}">${conversations(entries, context)}</div>
    ${children.length > 0 && section(links.id("related"), "Forks, replays and subagents", sessionTable(children, links))}
    ${hasChanges && changesView(changes, links, { remark: writersOf(context) })}
    ${rail(entries, context)}
  </div>`;
  return { title: header.title, body, places };
}

function conversations(entries: readonly Entry[], context: EntryContext): Content {
  if (entries.length === 0) return html`<p class="empty">No messages yet.</p>`;
  const all = conversationsOf(entries);
  return all.map((conversation, index) => {
    const mode =
      conversation.flatMap((entry) => ("mode" in entry && entry.mode !== "plan" && entry.mode) || [])[0] ??
      "chat";
    return html`<p class="conversation"><b>Conversation${all.length > 1 && ` ${index + 1}`}</b>${chip(`${capitalized(mode)} mode`)}</p>
      ${conversation.map((entry) => entryView(entry, context))}`;
  });
}

function rail(entries: readonly Entry[], { idOf, running }: EntryContext): Content {
  const turns = turnsOf(entries);
  const pills = turns.map(
    (turn, index) =>
      html`<a href="#${idOf(turn.id)}" title="${index + 1}. ${oneLine(turn.user, 140)}"${turn.id === running && html` class="live"`}></a>`,
  );
  return turns.length >= 2 && html`<nav class="rail" aria-label="Turns">${pills}</nav>`;
}

function writersOf(context: EntryContext): Remark {
  const touches = [...context.changes].flatMap(([{ id }, files]) => files.map(({ path }) => ({ path, id })));
  const writers = groupBy(touches, ({ path }) => path);
  return ({ path }) => {
    const all = writers.get(path) ?? [];
    const latest = all.slice(-WRITERS_LINKED).map(({ id }) => context.linkTo(id));
    const earlier = all.length > WRITERS_LINKED && `${all.length - WRITERS_LINKED} earlier ones`;
    if (all.length > 0)
      return html`<p class="writers">Changed by ${separated([earlier, ...latest], ", ")}</p>`;
    return html`<p class="writers">Not changed by this session's turns</p>`;
  };
}

function sessionHeader(report: SessionReport, context: EntryContext): Html {
  const { header, entries, row, agents } = report;
  const turns = turnsOf(entries);
  const { name, branch } = header.worktree;
  return html`<header class="head">
    <p class="kicker">Session <code>${header.id}</code> · ${plural(turns.length, "turn")}</p>
    <h1>${header.title}</h1>
    <p class="badges">${badge(header.status)}${badge(row.liveness)}${CLOSED_STATES.map((state) => header[state] && badge(state))}${header.tags.map(chip)}</p>
    <div class="card">
      ${facts({
        Agents: agents.join(", ") || row.agent,
        Models: [...new Set(turns.map((turn) => turn.model))].join(", "),
        Worktree: html`<code>${branch ?? name}</code>${header.folder !== "." && html` in <code>${header.folder}</code>`}`,
        "Start commit": commit(header.start),
        Origin: origin(report, context),
        "Merged as": commit(header.merged?.commit),
        "Pull request": link(header.pullRequest, header.pullRequest?.replace(/^https?:\/\//, "")),
        Started: time(header.created),
      })}
      ${turns.some((turn) => !turn.run) && meter(report)}
    </div>
    ${report.warnings.map((warning) => notice("warning", warning))}
  </header>`;
}

function origin({ header: { origin } }: SessionReport, { links, titleOf }: EntryContext): Content {
  const parent = origin?.session && link(links.to("sessions", origin.session), titleOf(origin.session));
  switch (origin?.kind) {
    case undefined:
      return false;
    case "fork":
      return html`Fork of ${parent}${!!origin.turn && ` at turn ${origin.turn}`}`;
    case "replay":
      return html`Replay of ${parent}`;
    case "subagent":
      return html`Subagent of ${parent}`;
    case "workflow":
      return html`Node <code>${origin.node}</code> of ${link(links.to("runs", origin.run ?? ""), `run ${origin.run}`)}`;
    case "import":
      return `Imported from ${origin.tool ?? "another tool"}`;
  }
}

function meter({ meter: reading, header, relatives }: SessionReport): Html {
  const delegated = relatives.some(
    ({ origin }) => origin?.kind === "subagent" && origin.session === header.id,
  );
  const { tokens, window } = reading.context;
  const fill = window ? Math.min(1, tokens / window).toFixed(3) : undefined;
  return html`<div class="meter">
    <b>Context</b>
    ${fill && html`<meter aria-label="Context window in use" value="${fill}" low="0.6" high="0.8" optimum="0"></meter>`}
    <span>${separated(meterReadings({ ...reading, cost: undefined }))}</span>
    ${reading.cost && html`<b>Cost</b><span>${formatSpent(reading.cost)}${delegated && ", subagents included"}</span>`}
    ${reading.cost?.partial && html`<span>${UNPRICED}</span>`}
    ${reading.cacheExpires && html`<span data-cache-expires="${reading.cacheExpires}"></span>`}
  </div>`;
}
