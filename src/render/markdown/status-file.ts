import { nameSome, oneLine, plural } from "../../model/base/text.js";
import type { OpenChange } from "../../model/changes/change-status.js";
import type { ProjectStatus, StatusItem } from "../../model/run/overview.js";
import type { RunSummary } from "../../model/run/run.js";
import type { FileProblem } from "../../model/session/chat-text.js";
import { statusCounts } from "../text/quantities.js";
import {
  conflictTexts,
  detailText,
  HEADINGS,
  moreUnread,
  positionText,
  queueLines,
  sizeText,
  stateText,
} from "../text/status.js";
import { printable, toPlain } from "../text/styled.js";
import { inert } from "./inert.js";

const ENDED_RUNS_SHOWN = 5;

export interface DeskStatus {
  pid: number;
  now: Date;
  status: ProjectStatus;
  /** The chat files, by name, with their sessions. */
  chats: readonly { name: string; session?: string; queued: number }[];
  /** Most recent first. */
  runs: readonly RunSummary[];
  findings: readonly FileProblem[];
  /** The address of the report's index. */
  site?: string;
}

export const STOPPED_STATUS =
  "# skein status\n\nNo watcher is running, so saved chat files wait. Start one with `skein watch`.\n";

const section = (title: string, items: readonly string[], intro = "") =>
  items.length > 0
    ? `## ${title}\n\n${intro}${items.map((item) => `${inert(printable(`- ${item}`))}\n`).join("")}\n`
    : "";

export function statusText({ pid, now, status, chats, runs, findings, site }: DeskStatus): string {
  const time = now.toLocaleString("sv-SE", { dateStyle: "short", timeStyle: "short" });
  const { waiting, running, unread, changes, queue } = status;
  const texts = (items: readonly StatusItem[]) => items.map((item) => itemText(item, chats));
  const ended = runs
    .filter(({ status }) => ["succeeded", "failed", "cancelled"].includes(status))
    .slice(0, ENDED_RUNS_SHOWN)
    .map(
      ({ header, status, counts, tolerated }) =>
        `Run ${header.id} "${oneLine(header.title)}" ${status}: ${statusCounts(counts, tolerated).join(", ")}`,
    );
  const [address, ...workers] = queue ? toPlain(queueLines(queue)).trimEnd().split(/\n */) : [];
  return printable(
    [
      "# skein status\n\n",
      `The watcher is running (process ${pid}) as of ${time}. It renews this line each minute, so an older time means that it died.\n\n`,
      section(
        HEADINGS.waiting,
        texts(waiting),
        "Type a line that starts with `/` in any chat file, then `/send`.\n\n",
      ),
      section(HEADINGS.running, texts(running)),
      waiting.length + running.length === 0 ? "Nothing is running or waiting.\n\n" : "",
      section("Problems", findings.map(findingText)),
      section(HEADINGS.unread, [...texts(unread), moreUnread(status)].filter(Boolean)),
      section(HEADINGS.changes, changes.map(changeText)),
      section("Queue", address ? [address.replace(/^Queue /, ""), ...workers] : []),
      section("Latest runs", ended),
      site ? `Report: <${site}>\n` : "",
    ].join(""),
  );
}

const KINDS = { session: "Session", run: "Run", schedule: "Schedule" };

function itemText(item: StatusItem, chats: DeskStatus["chats"]): string {
  const { kind, id, title, state, commands } = item;
  const chat = chats.find(({ session }) => session === id);
  const name = `${KINDS[kind]} ${id}${kind === "schedule" ? "" : ` "${oneLine(title)}"`}`;
  const place = chat ? ` in [${chat.name}](chat/${encodeURIComponent(chat.name)})` : "";
  const queued = chat?.queued ? `, with ${plural(chat.queued, "message")} queued,` : "";
  const detail = oneLine(detailText(item), 300);
  // Chat files have no command for schedules.
  const typed = commands.map((line) => `\`${kind === "schedule" ? line : line.replace(/^skein /, "/")}\``);
  const next = state === "running" ? "" : `\n  - ${typed.join(" or ")}`;
  return `${name}${place}${queued} ${stateText(item)}${detail && `: ${detail}`}${next}`;
}

function changeText(change: OpenChange): string {
  const { name, title, branch, sessions, pullRequest } = change;
  // The title is its first session's, and deleting a session removes the lines that name it.
  const owners = branch && sessions.length > 0 ? ` (${nameSome(sessions.toReversed(), 3)})` : "";
  const facts = [sizeText(change), positionText(change)].filter(Boolean).join(", ");
  const first = `${name}${title === name ? "" : ` "${oneLine(title)}"`}${owners}: ${facts}`;
  return [first, ...conflictTexts(change), ...(pullRequest ? [pullRequest] : [])].join("\n  - ");
}

function findingText({ severity, message, hint }: FileProblem): string {
  return `${severity}: ${message.replaceAll("\n", "\n  ")}${hint ? `\n  - ${hint}` : ""}`;
}
