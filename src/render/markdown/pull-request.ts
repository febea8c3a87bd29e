import { fence, oneLine, plural, scanFences } from "../../model/base/text.js";
import { type ChangedFile, SYNC_TO_READ, TRAILERS } from "../../model/changes/change-status.js";
import type { Description } from "../../model/publish/description.js";
import { type Approval, type Check, checksOn } from "../../model/publish/evidence.js";
import { inert } from "./inert.js";

/** Together they stay under GitHub's 65,536 characters. */
const MOST = { quotes: 6, request: 600, account: 1500, files: 100, checks: 30, units: 20 };

function code(text: string, width = 100): string {
  const line = oneLine(text, width);
  const ticks = "`".repeat(Math.max(0, ...(line.match(/`+/g) ?? []).map(({ length }) => length)) + 1);
  return ticks.length > 1 ? `${ticks} ${line} ${ticks}` : `\`${line}\``;
}

/** Prose that notifies nobody and closes no issue. Code spans stay as they are. */
function muted(line: string): string {
  return line.replace(
    /(?<![`\\])(`+)[^`]+\1(?!`)|(?<![\w`])@[\w/.-]*\w|(?<=\b(?:clos|fix|resolv)\w{0,3}:? {1,9})(?:[\w./-]*#\d+|https?:\/\/[^\s`]+)/gi,
    (found) => (found.startsWith("`") ? found : code(found, 300)),
  );
}

function quote(text: string, limit: number): string {
  const cut =
    text.length > limit ? `${text.slice(0, limit).replace(/\s\S{0,40}$|[\ud800-\udbff]$/, "")} …` : text;
  let open = "";
  const lines = cut.split(/\r\n?|\n/).map((line) => {
    const wasOpen = open;
    open = scanFences(`${open}\n${line}`).open;
    return wasOpen || open ? line : muted(line);
  });
  return [...lines, ...(open ? [open] : [])].map((line) => `> ${line}`.trimEnd()).join("\n");
}

/** The first, and then the latest. */
function quotes(texts: readonly string[], limit: number): string[] {
  const left = texts.length - MOST.quotes;
  const quoted = (left > 0 ? texts.toSpliced(1, left) : texts).map((text) => quote(text, limit));
  return left > 0 ? quoted.toSpliced(1, 0, `(${left} more are in the record.)`) : quoted;
}

function list<Item>(items: readonly Item[], most: number, line: (item: Item) => string): string {
  const more = items.length > most ? [`and ${items.length - most} more`] : [];
  return [...items.slice(0, most).map(line), ...more].map((text) => `- ${text}`).join("\n");
}

function fileLine({ path, status, from, added, removed }: ChangedFile): string {
  const size = added === undefined ? "binary" : `+${added} −${removed}`;
  return `${code(path, 150)} ${from ? `renamed from ${code(from, 150)}` : status}, ${size}`;
}

const OUTCOMES = {
  passed: "✅ Passed",
  failed: "❌ Failed",
  unknown: "❔ Ran, but its command line hides how it ended",
};
const RUNNERS = {
  agent: "run by the agent",
  person: "run by hand",
  workflow: "a workflow's command",
  review: "a model's review",
};

function checkLine({ name, command = "", by, outcome }: Check): string {
  const ran = command.trim() && !command.trim().includes("\n") ? `, ${code(command)}` : "";
  return `${OUTCOMES[outcome]}: ${code(name)} (${RUNNERS[by]}${ran})`;
}

function checkParts({ checks, commit, tree }: Description): string[] {
  const { current, stale } = checksOn(tree, checks);
  const failuresFirst = current.toSorted(
    (a, b) => Number(a.outcome === "passed") - Number(b.outcome === "passed"),
  );
  const files = `the files of ${commit.slice(0, 10)}`;
  const others = stale.slice(-5).map(({ name }) => code(name));
  return [
    current.length > 0 ? `On exactly ${files}:` : `The record shows no check that ran on ${files}.`,
    list(failuresFirst, MOST.checks, checkLine),
    stale.length > 0
      ? `Not counted, since the record does not show that they ran on these files: ${others.join(", ")}${stale.length > 5 ? " and more" : ""}.`
      : "",
  ];
}

function approvalLine({ node, by, at, approved, signed, tree }: Approval, published: string): string {
  const files = tree === published ? "these files" : "an earlier state of the files, not this one";
  return `${muted(oneLine(by))} ${approved ? "approved" : "rejected"} ${files}, at ${code(node)} on ${at.slice(0, 10)}${signed ? " (signed)" : ""}`;
}

function recordParts({ sharing, authors }: Description): string[] {
  const units = sharing.slice(0, MOST.units);
  const having = (state: string) => units.filter((unit) => unit.state === state);
  const sync = (state: string) =>
    code(
      `skein sync ${having(state)
        .map(({ id }) => id)
        .join(" ")}`,
      400,
    );
  const names = (state: string) =>
    having(state)
      .map(({ kind, id }) => `${kind} ${id}`)
      .join(", ");
  const commands = [
    SYNC_TO_READ,
    ...units.map(({ kind, id }) => `skein ${kind} show ${id}`),
    ...authors.slice(0, 3).map((id) => `skein session ask ${id} "Why?"`),
  ];
  // A forge may make this text the message of its squash, where blame then finds them.
  const trailers = authors.slice(0, MOST.units).map((id) => `${TRAILERS.sessions}: ${id}`);
  const facts = [
    names("shared") && `Shared: ${names("shared")}.`,
    names("behind") &&
      `Shared without the latest work: ${names("behind")}. The author can send that with ${sync("behind")}.`,
    names("private") && `Not shared: ${names("private")}. The author can share that with ${sync("private")}.`,
  ];
  return [
    `${facts.filter(Boolean).join(" ")} To open what is shared, in a checkout of this branch:`,
    fence(commands.join("\n"), "sh"),
    trailers.length > 0 ? fence(trailers.join("\n")) : "",
  ];
}

export function pullRequestBody(description: Description): string {
  const { asked, accounts, files, approvals, sharing, tree } = description;
  const section = (title: string, parts: string[]) => (parts.length > 0 ? [`## ${title}`, ...parts] : []);
  const parts = [
    ...section("What was asked", quotes(asked, MOST.request)),
    "## What changed",
    accounts.length > 0 ? "In the agent's own words, which skein has not checked:" : "",
    ...quotes(accounts, MOST.account),
    `${plural(files.length, "file")}:`,
    list(files, MOST.files, fileLine),
    ...section("Checks", checkParts(description)),
    ...section(
      "Approvals",
      approvals.length > 0 ? [list(approvals, MOST.checks, (one) => approvalLine(one, tree))] : [],
    ),
    ...section("The record", sharing.length > 0 ? recordParts(description) : []),
  ];
  return `${parts.filter(Boolean).map(inert).join("\n\n")}\n`;
}
