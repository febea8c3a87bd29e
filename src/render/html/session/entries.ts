import { asTerminalShows } from "../../../model/base/terminal-text.js";
import { plural } from "../../../model/base/text.js";
import type { FileChange } from "../../../model/changes/patch.js";
import { changesIn, patchOf, type ShownDiff } from "../../../model/changes/shown-diff.js";
import { COMPACTED, markerParts } from "../../../model/session/describe-entries.js";
import {
  type Entry,
  effectiveEntries,
  type ShellRun,
  sumUsage,
  type Turn,
  turnsOf,
  usagesOf,
} from "../../../model/session/entry.js";
import { longResults } from "../../../model/session/passages.js";
import type { SessionDetails, SessionRow } from "../../../model/session/session.js";
import { costOf } from "../../../model/session/spending.js";
import { formatDuration, formatSpent, formatTokens } from "../../text/quantities.js";
import { diffFiles, diffStat } from "../parts/diff.js";
import { type Content, type Html, html, type Links, link, separated } from "../parts/html.js";
import { badge, capitalized, chip, commandLine, commit, notice, time, verbatim } from "../parts/labels.js";
import { markdown } from "../parts/markdown.js";
import { closingReply, messageBody, plan, replyBody, type StepContext, steps } from "./steps.js";

export function entryView(entry: Entry, context: EntryContext): Html {
  const rewound = !context.effective.has(entry) && entry.kind !== "rewind";
  return html`<article class="entry ${entry.kind}${rewound && " rewound"}" id="${context.idOf(entry.id)}">
    ${rewound && badge("skipped", "Rewound: no longer in the context")}
    ${entryBody(entry, context)}${entryChanges(entry, context)}
  </article>`;
}

function entryBody(entry: Entry, context: EntryContext): Content {
  switch (entry.kind) {
    case "turn":
      return [userMessage(entry, context), response(entry, context)];
    case "shell":
      return shellRun(entry, context);
    case "switch":
    case "reset":
    case "rewind": {
      const words = markerParts(entry, { agent: (name) => html`<b>${name}</b>`, entry: context.linkTo });
      return html`<p class="marker"><span>${words} · ${time(entry.started)}</span></p>`;
    }
    case "compaction":
      return compaction(entry.text, COMPACTED);
    case "run":
      return html`<div class="user"><div class="byline"><b>${entry.author ?? "User"}</b>${time(entry.started)}</div>${markdown(entry.user)}</div>
        <div class="response">
          <div class="byline"><b>${link(context.links.to("runs", entry.run), `Run of ${entry.workflow}`)}</b><code>${entry.run}</code></div>
          ${markdown(entry.text)}
        </div>`;
  }
}

function compaction(summary: string, label: string): Html {
  return html`<details class="compacted"><summary class="marker"><span>${label} · <u>summary</u></span></summary>${markdown(summary)}</details>`;
}

function userMessage(turn: Turn, context: EntryContext): Html {
  return html`<div class="user">
    <div class="byline">
      <b>${turn.author ?? "User"}</b>${time(turn.started)}
      ${turn.annotates && chip(html`Annotation of ${context.linkTo(turn.annotates)}`)}
      <h2>${context.linkTo(turn.id)}</h2>
    </div>
    ${messageBody(turn.user, turn.attachments)}
  </div>`;
}

const elapsed = ({ started, ended }: Turn | ShellRun) =>
  ended && formatDuration(Date.parse(ended) - Date.parse(started));

function response(turn: Turn, context: EntryContext): Html {
  const { links, titleOf } = context;
  const running = context.running === turn.id;
  const closing = closingReply(turn);
  const usages = usagesOf(turn);
  const { input, output, cost, estimated } = sumUsage(usages);
  const about = turn.run
    ? [link(links.to("runs", turn.run), `run ${turn.run}`)]
    : [
        turn.model,
        turn.mode === "plan" && "plan mode",
        turn.reasoning && turn.reasoning !== "off" && `${turn.reasoning} reasoning`,
        turn.sandbox && (turn.sandbox === "unavailable" ? "no sandbox" : `sandbox ${turn.sandbox}`),
      ];
  const delegated = turn.steps.some((step) => step.kind === "result" && step.sessions);
  const figures = [
    elapsed(turn),
    usages.length > 0 && `${estimated ? "~" : ""}${formatTokens(input)} in, ${formatTokens(output)} out`,
    cost !== undefined && `${formatSpent(costOf(usages))}${delegated ? " without subagents" : ""}`,
  ];
  return html`<div class="response">
    <div class="byline">
      <b class="agent">${turn.run ? `${capitalized(turn.mode ?? "workflow")} mode` : turn.agent}</b>
      <span>${separated(about)}</span>
      <span class="took">${separated(figures)}</span>
    </div>
    ${steps(turn, { links, titleOf, running, packed: context.packed, id: context.idOf(turn.id) })}
    ${turn.steps.map((step) => step.kind === "summary" && compaction(step.text, `${COMPACTED} during this turn`))}
    ${plan(turn)}
    ${closing && replyBody(closing)}
    ${ending(turn, context)}
  </div>`;
}

function ending(entry: Turn | ShellRun, { running, question, choices, session }: EntryContext): Content {
  if (entry.id === running && question) {
    const [label, answer] = choices ? ["The agent asks.", "TEXT"] : ["Waiting for permission.", "allow"];
    return notice(
      "waiting",
      html`<b>${label}</b> ${question}${commandLine(`skein session answer ${session} ${answer}`)}`,
    );
  }
  if (entry.id === running)
    return html`<p>${badge("running")} <span class="meta" data-since="${entry.started}"></span></p>`;
  if (entry.status === "completed") return false;
  const label = { interrupted: "Interrupted", failed: "Failed", blocked: "Blocked" }[entry.status];
  return notice(entry.status, html`<b>${label}.</b> ${entry.error}`);
}

function shellRun(run: ShellRun, context: EntryContext): Html {
  const exit =
    run.exitCode !== undefined && badge(run.exitCode === 0 ? "ok" : "error", `Exit ${run.exitCode}`);
  return html`<div class="byline">
      <b>${run.author ?? "User"}</b><span>ran a command</span>
      ${run.private && badge("blocked", "Not sent to AI")}${exit}<a class="took" href="#${context.idOf(run.id)}">${separated([time(run.started), elapsed(run)])}</a>
    </div>
    <div class="terminal">${commandLine(run.command)}${run.output && verbatim(asTerminalShows(run.output))}</div>
    ${ending(run, context)}`;
}

function entryChanges(entry: Entry, { changes }: EntryContext): Content {
  const files = changes.get(entry);
  if (!files) return false;
  const overlapped = "overlapped" in entry && entry.overlapped;
  return html`<details class="changed">
    <summary>
      <b>Changed ${plural(files.length, "file")}</b>${diffStat(files)}
      ${overlapped && badge("warning", "Another writer was active")}
      <span class="took">${"commit" in entry && commit(entry.commit)}</span>
    </summary>
    ${diffFiles(files)}
  </details>`;
}

/** All that a session's page shows. */
export interface SessionReport extends SessionDetails {
  warnings: string[];
  /** The session that it came from, and its forks and subagents. */
  relatives: SessionRow[];
  changes?: ShownDiff;
  /** The entries whose long outputs are in the site's search text, and need not be in the page too. */
  searchable?: readonly Entry[];
}

/** A place name for each entry: turns go by number, as they do in commands. */
function placesOf(entries: readonly Entry[]): Map<string, string> {
  const places = new Map(entries.map((entry) => [entry.id, `${entry.kind}-${entry.id}`]));
  for (const [index, turn] of turnsOf(entries).entries()) places.set(turn.id, `turn-${index + 1}`);
  return places;
}

/** What each entry's view needs to know of the rest of its session. */
export interface EntryContext
  extends Pick<SessionReport, "running" | "question" | "choices">,
    Pick<StepContext, "packed"> {
  session: string;
  links: Links;
  effective: ReadonlySet<Entry>;
  changes: ReadonlyMap<Entry, FileChange[]>;
  idOf(entry: string): string;
  linkTo(entry: string): Content;
  titleOf(session: string): string;
}

export function entryContextOf(report: SessionReport, links: Links): EntryContext {
  const places = placesOf(report.entries);
  const titles = new Map(report.relatives.map(({ id, title }) => [id, title]));
  const idOf = (entry: string) => links.id(places.get(entry) ?? "top");
  return {
    session: report.header.id,
    running: report.running,
    question: report.question,
    choices: report.choices,
    links,
    packed: new Map(longResults(report.searchable ?? []).map(({ result }, number) => [result, number])),
    effective: new Set(effectiveEntries(report.entries)),
    changes: new Map(report.entries.filter(patchOf).map((entry) => [entry, changesIn(entry)])),
    idOf,
    linkTo(entry) {
      const [kind, number] = places.get(entry)?.split("-") ?? [];
      const unnumbered = kind === "shell" ? "a shell run" : "an earlier entry";
      const label = kind === "turn" ? `Turn ${number}` : unnumbered;
      return html`<a href="#${idOf(entry)}">${label}</a>`;
    },
    titleOf: (session) => titles.get(session) ?? session,
  };
}
