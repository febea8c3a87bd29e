import { oneLine } from "../base/text.js";
import type { ChangedFile } from "../changes/change-status.js";
import { changeNamedIn, changeOfFiles, changeOfTurn } from "../changes/commit-subject.js";
import type { Run } from "../run/run-state.js";
import { answerOf, effectiveEntries, type Turn, turnsOf } from "../session/entry.js";
import { requestsByTurn } from "../session/requests.js";
import { isStartedByPerson, type Session } from "../session/session.js";
import type { Approval, Check } from "./evidence.js";

/** What the record holds of a change set. */
export interface History {
  /** Oldest first. */
  sessions: readonly Session[];
  runs: readonly Run[];
  /** Takes secrets and local paths out of a text. Each text passes it before it is cut. */
  tidy(text: string): string;
}

/** A session or run, and what the record's remote had of it at the last sync. */
export interface Sharing {
  kind: "session" | "run";
  id: string;
  state: "shared" | "behind" | "private";
}

/** All that a pull request says of one commit. */
export interface Description {
  commit: string;
  tree: string;
  asked: string[];
  accounts: string[];
  files: readonly ChangedFile[];
  checks: readonly Check[];
  approvals: readonly Approval[];
  sharing: readonly Sharing[];
  /** The sessions that changed files. */
  authors: string[];
}

const turnsIn = ({ entries }: Session) => turnsOf(effectiveEntries(entries));
const changesFiles = ({ files }: Turn) => Boolean(files?.length);

/** A fork repeats its parent's turns. */
const workOf = (sessions: readonly Session[]) => [
  ...new Map(
    sessions
      .flatMap(turnsIn)
      .filter(changesFiles)
      .map((turn) => [turn.id, turn]),
  ).values(),
];

export const authorsOf = ({ sessions }: History) =>
  sessions.flatMap((session) => (turnsIn(session).some(changesFiles) ? session.header.id : []));

/** What follows a blank line or a fence is often a pasted log or file. */
const opening = (text: string) => text.trim().split(/\n\s*\n|\n\s*```/, 1)[0] ?? "";

/** The messages that led to changes. */
const requestsIn = ({ entries }: Session) =>
  [...requestsByTurn(entries)].flatMap(([turn, asked]) => (changesFiles(turn) || turn.run ? asked : []));

/** The spec or, without one, the prompt of each node that an agent was given. */
function jobOf({ workflow, state }: Run): string[] {
  const prompts = state.attempts.flatMap(({ assigned, definition }) => (assigned && definition.prompt) || []);
  const fillIn = (text: string) =>
    text.replace(/\$\{\{\s*(.*?)\s*\}\}/gs, (_all, expression: string) => {
      const value = state.inputs[/^inputs\.([\w-]+)$/.exec(expression)?.[1] ?? ""];
      return value === undefined || typeof value === "object" ? "…" : String(value);
    });
  return (workflow.spec ? [workflow.spec] : prompts).map(fillIn);
}

export function requestsOf({ sessions, runs, tidy }: History): string[] {
  const people = sessions.filter(({ header }) => isStartedByPerson(header));
  // The job of a Feature or Refactor run is its session's message.
  const modes = new Set(people.flatMap(turnsIn).map(({ run }) => run));
  const texts = [
    ...people.flatMap(requestsIn),
    ...runs.filter(({ header }) => !modes.has(header.id)).flatMap(jobOf),
  ];
  return [...new Set(texts.map((text) => opening(tidy(text))))].filter((text) => text && text !== "…");
}

/** What the agents said after changing files. A subagent reports to its parent, and JSON is for the next node. */
export function accountsOf({ sessions, tidy }: History): string[] {
  const speakers = sessions.filter(({ header }) => header.origin?.kind !== "subagent");
  const answers = workOf(speakers)
    .filter(({ status }) => status === "completed")
    .map((turn) => tidy(answerOf(turn)).trim());
  return [...new Set(answers)].filter((text) => !/^(?:```json\s*)?[[{]\s*["{]|^(?:done|ok)?\W*$/i.test(text));
}

/** A session that nobody has named is called after its first message, command or parent. */
function givenTitle({ header: { title, origin }, entries }: Session): string | undefined {
  const first = turnsOf(entries)[0]?.user ?? "";
  const isAutomatic = title === oneLine(first) || /^(?:\$ |Fork of |Replay of |Shell session$)/.test(title);
  return isStartedByPerson({ origin }) && !isAutomatic ? title : undefined;
}

/** A title that a person gave; else the first request, if it names a change; else what the largest turn did. */
export function namedChange(history: History): string | undefined {
  const { sessions, runs, tidy } = history;
  const given = sessions.map(givenTitle).find(Boolean);
  if (given) return tidy(given);
  const [request = ""] = requestsOf(history);
  const largest = workOf(sessions).sort((a, b) => (b.patch?.length ?? 0) - (a.patch?.length ?? 0));
  // A node's prompt and a workflow's spec serve every run, so there the agent's words say more.
  const said = largest.map((turn) => changeOfTurn(turn, tidy, runs.length > 0 ? "" : turn.user));
  const named = runs.length > 0 ? [...said, changeNamedIn(request)] : [changeNamedIn(request), ...said];
  return named.find((title) => title && !title.endsWith("…")) ?? named.find(Boolean);
}

export function titleOf(history: History, files: readonly ChangedFile[]): string {
  const touched = files.map(({ path, status }) => ({
    path,
    added: status === "added",
    deleted: status === "deleted",
  }));
  return namedChange(history) ?? history.tidy(changeOfFiles(touched));
}
