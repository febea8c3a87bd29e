import { fence, nameSome, plural } from "../../model/base/text.js";
import { withoutComposerLines } from "../../model/session/chat-text.js";
import { resultsOf } from "../../model/session/context.js";
import { taskLine } from "../../model/session/describe-call.js";
import { clearingText, markerText, numberTurns, steerLabel } from "../../model/session/describe-entries.js";
import {
  type Entry,
  isPlanning,
  type ShellRun,
  type ToolResult,
  type Turn,
} from "../../model/session/entry.js";
import { abridgeDiff } from "../../model/session/hunks.js";
import type { EntryProgress } from "../../model/session/live-entry.js";
import type { Session } from "../../model/session/session.js";
import { meterOf } from "../../model/session/spending.js";
import { todoLine, todosOf } from "../../model/session/todos.js";
import { meterReadings } from "../text/quantities.js";
import { stepLine } from "../text/step-line.js";
import { printable, toPlain } from "../text/styled.js";
import { inert, withFenceClosed } from "./inert.js";

/** Editors reload the whole file with each piece of a reply. */
const TRANSCRIPT_CHARACTERS = 1_000_000;
const FILES_NAMED = 20;
const DIFF_LINES = 40;

/** Something that is in no record: what a slash command printed, or why a message was not sent. */
export interface ChatFileNotice {
  title: string;
  text: string;
  running?: boolean;
}

export interface ChatHistory {
  text: string;
  /** The session's particulars and meter. */
  footer: string;
  lastEntry?: string;
}

export interface ChatView {
  transcript?: ChatHistory;
  live?: EntryProgress;
  notices?: readonly ChatFileNotice[];
  queued?: readonly string[];
}

function block(text: string): string {
  const shown = withoutComposerLines(printable(text)).trimEnd();
  return shown && `${withFenceClosed(inert(shown))}\n\n`;
}

const quoted = (text: string) => text.trim().replace(/^/gm, "> ");

/** The part of a chat file that changes only with the record. */
export function chatHistory({ header, entries }: Session): ChatHistory {
  const shown: string[] = [];
  const numbers = numberTurns(entries);
  let room = TRANSCRIPT_CHARACTERS;
  for (const entry of entries.toReversed()) {
    if (room < 0) break;
    shown.push(entryText(entry, false, numbers));
    room -= shown.at(-1)?.length ?? 0;
  }
  const hidden = entries.length - shown.length;
  const note =
    hidden > 0 ? `*The first ${hidden} entries are left out; see \`skein session show ${header.id}\`.*` : "";
  const facts = [`worktree ${header.worktree.name}`, ...meterReadings(meterOf(entries))];
  if (isPlanning(entries)) facts.unshift("plan mode: `/accept` carries the plan out");
  if (header.status !== "active") facts.unshift(header.status);
  return {
    text: block(`# ${header.title}`) + block(note) + shown.reverse().join(""),
    footer: block(`*${facts.join(" · ")}*`),
    lastEntry: entries.at(-1)?.id,
  };
}

/** All that stands between a chat file's front matter and its composer line. */
export function chatView({ transcript, live, notices = [], queued = [] }: ChatView): string {
  const parts = [transcript?.text ?? ""];
  if (live && live.entry.id !== transcript?.lastEntry) {
    const how = live.choices ? "`/answer` and your answer" : "`/allow` or `/block`";
    const asking = `**Waiting for you:** ${live.question}\n\nSend ${how}.`;
    parts.push(
      entryText(live.entry, true),
      block(live.latestOutput?.trim() ? fence(live.latestOutput.trimEnd()) : ""),
      block(live.question ? asking : "*Working… send `/stop` to stop.*"),
    );
  } else parts.push(transcript?.footer ?? "");
  for (const { title, text, running } of notices)
    parts.push(
      block(`### ${title}${running ? " (running)" : ""}`),
      block(text.trim() && fence(text.trimEnd())),
    );
  const steering = Array.from(live?.steering.values() ?? [], ({ text }) => text);
  for (const text of [...steering, ...queued]) parts.push(block("### Queued"), block(text));
  return `\n${parts.join("")}`;
}

function entryText(entry: Entry, live: boolean, turnNumbers = new Map<string, number>()): string {
  switch (entry.kind) {
    case "turn":
      return turnText(entry, live) + (live ? "" : ending(entry));
    case "shell": {
      const heading = entry.private ? "## Shell (not sent to AI)" : "## Shell";
      const text = block(heading) + block(fence(`$ ${entry.command}\n${entry.output}`.trimEnd(), "console"));
      return text + (live ? "" : ending(entry));
    }
    case "run":
      return block("## You") + block(entry.user) + block(`## Run ${entry.run}`) + block(entry.text);
    case "reset":
    case "switch":
    case "compaction":
    case "rewind":
      return block(`${entry.kind === "reset" ? "---\n\n" : ""}*${markerText(entry, turnNumbers)}*`);
  }
}

function turnText(turn: Turn, live: boolean): string {
  const speaker = block(`## ${turn.agent} (${turn.model})${turn.mode === "plan" ? ", planning" : ""}`);
  const parts = [block("## You"), block(turn.user), speaker];
  turn.steps.forEach((step, index) => {
    if (step.kind === "clearing") parts.push(block(`*${clearingText(step)}*`));
    if (step.kind === "steer")
      parts.push(block(`## You (${steerLabel(step)})`), block(step.text), step.withheld ? "" : speaker);
    if (step.kind !== "reply" || step.cut === "retried") return;
    const results = resultsOf(turn, index);
    const calls = step.calls.map((call, at) => {
      const running = live && results[at]?.status === "unknown";
      const result = running ? undefined : results[at];
      return [`- ${toPlain(stepLine(call, result))}`, ...detailsOf(result)].join("\n  ");
    });
    parts.push(
      block(step.reasoning.trim() && quoted(step.reasoning)),
      // Indented, it would continue the list of calls above it.
      block(step.text.trimStart()),
      block(calls.join("\n")),
    );
  });
  const plan = todosOf([turn]).map((todo) => `- ${todoLine(todo)}`);
  if (plan.length > 0) parts.push(block(`**Plan**\n\n${plan.join("\n")}`));
  return parts.join("");
}

/** The lines that go under a call: what an overwrite changed, or what became of its subagents. */
function detailsOf({ diff, tasks = [] }: Partial<ToolResult> = {}): string[] {
  if (diff) return fence(abridgeDiff(diff, DIFF_LINES).join("\n"), "diff").split("\n");
  return tasks.map((task) => `- ${taskLine(task)}`);
}

function ending(entry: Turn | ShellRun): string {
  const { files = [], status, error } = entry;
  return [
    entry.kind === "shell" && entry.exitCode ? `*Exited with ${entry.exitCode}.*` : "",
    files.length > 0 ? `*Changed ${plural(files.length, "file")}:* ${nameSome(files, FILES_NAMED)}` : "",
    status === "completed" ? "" : `**${status}**${error ? `: ${error}` : ""}`,
  ]
    .map(block)
    .join("");
}
