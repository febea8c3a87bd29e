import { groupBy } from "../../../model/group-by.js";
import { oneLine } from "../../../model/one-line.js";
import { conversationsOf } from "../../../model/session/conversations.js";
import { type Entry, turnsOf } from "../../../model/session/entry.js";
import { type ChangeSet, changeSetOf, changeSetView } from "../change-set.js";
import { diffStat } from "../diff.js";
import type { Page } from "../document.js";
import { type Content, html, separated } from "../html.js";
import { sessionTable } from "../index/session-table.js";
import { capitalized, chip, section } from "../labels.js";
import type { Links } from "../links.js";
import { entryView } from "./entries.js";
import { sessionHeader } from "./header.js";
import { type SessionReport, type Transcript, transcriptOf } from "./transcript.js";

/** From this many entries on, the browser lays out only those near the screen. */
const LONG = 60;
const WRITERS_LINKED = 30;

export function sessionPage(report: SessionReport, links: Links): Page {
  const { header, entries } = report;
  const transcript = transcriptOf(report, links);
  const turnChanges = [...transcript.changes.values()].flat();
  const changes = changeSetOf(report.patch, turnChanges);
  const children = report.relatives.filter(({ origin }) => origin?.session === header.id);
  const places: Page["places"] = [["Transcript", links.id("top")]];
  if (children.length > 0) places.push(["Related", links.id("related")]);
  if (changes.files.length > 0)
    places.push([html`Changes <span class="wide">${diffStat(changes.files)}</span>`, links.id("changes")]);
  const body = html`<div class="session">
    ${sessionHeader(report, transcript)}
    <div class="transcript${entries.length >= LONG && " long"}">${conversations(entries, transcript)}</div>
    ${children.length > 0 && section(links.id("related"), "Forks and subagents", sessionTable(children, links))}
    ${changesView(changes, transcript)}
    ${rail(entries, transcript)}
  </div>`;
  return { title: header.title, body, places };
}

function conversations(entries: readonly Entry[], transcript: Transcript): Content {
  if (entries.length === 0) return html`<p class="empty">No messages yet.</p>`;
  const all = conversationsOf(entries);
  return all.map((conversation, index) => {
    const mode = conversation.flatMap((entry) => ("mode" in entry && entry.mode) || [])[0] ?? "chat";
    return html`<p class="conversation"><b>Conversation${all.length > 1 && ` ${index + 1}`}</b>${chip(`${capitalized(mode)} mode`)}</p>
      ${conversation.map((entry) => entryView(entry, transcript))}`;
  });
}

function rail(entries: readonly Entry[], { idOf, running }: Transcript): Content {
  const turns = turnsOf(entries);
  const pills = turns.map(
    (turn, index) =>
      html`<a href="#${idOf(turn.id)}" title="${index + 1}. ${oneLine(turn.user, 140)}"${turn.id === running && html` class="live"`}></a>`,
  );
  return turns.length >= 2 && html`<nav class="rail" aria-label="Turns">${pills}</nav>`;
}

function changesView(changes: ChangeSet, transcript: Transcript): Content {
  const touches = [...transcript.changes].flatMap(([{ id }, files]) =>
    files.map(({ path }) => ({ path, id })),
  );
  const writers = groupBy(touches, ({ path }) => path);
  return changeSetView(changes, transcript.links, ({ path }) => {
    const all = writers.get(path) ?? [];
    const latest = all.slice(-WRITERS_LINKED).map(({ id }) => transcript.linkTo(id));
    const earlier = all.length > WRITERS_LINKED && `${all.length - WRITERS_LINKED} earlier ones`;
    return all.length > 0 && html`<p class="writers">Changed by ${separated([earlier, ...latest], ", ")}</p>`;
  });
}
