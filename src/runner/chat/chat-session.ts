import { rmSync } from "node:fs";
import { liveIds } from "../../gitstore/live/claim.js";
import { findId, idsStartingWith } from "../../gitstore/live/find-id.js";
import { keptById, markRead, markUnread } from "../../gitstore/live/local-state.js";
import type { Project } from "../../gitstore/record/project.js";
import { latestSession } from "../../gitstore/sessions/list-sessions.js";
import { liveSessionFiles, readLiveSession, readSession } from "../../gitstore/sessions/read-session.js";
import { readTextIfPresent, writeAtomically } from "../../gitstore/system/files.js";
import { currentWorktree, findWorktreeByName } from "../../gitstore/worktrees/worktree.js";
import { usageError } from "../../model/base/errors.js";
import { parseJsonObject } from "../../model/base/json.js";
import type { SandboxLevel } from "../../model/extensions/sandbox-level.js";
import { type Entry, type Mode, type ReasoningLevel, turnsOf } from "../../model/session/entry.js";
import type { Session } from "../../model/session/session.js";
import { chooseSpeaker, type Speaker } from "../turn/agents/speaker.js";
import type { NewSession } from "../turn/open-session.js";

export { latestSession };

/** What a chat remembers between messages. Slash commands and sending change it in place. */
export interface ChatSettings {
  /** The session's id or, before the first message, how to start it. */
  session: string | NewSession;
  /** Chosen for the next message; after that the session remembers them. */
  agent?: string;
  model?: string;
  mode?: Mode;
  /** Goes with every message until it is changed. */
  reasoning?: ReasoningLevel;
  /** In place of the level in config.yaml, for every message of this chat. */
  sandbox?: SandboxLevel;
}

export function requireSession({ session }: ChatSettings): string {
  if (typeof session === "string") return session;
  throw usageError("no-session", "this chat has no session yet", "send a message first");
}

/** The session with its id in full. Throws if it, or the worktree that a new one is to start in, is not there. */
export async function findChatSession(
  project: Project,
  session: ChatSettings["session"],
): Promise<ChatSettings["session"]> {
  if (typeof session === "string") return findId(project, "sessions", session);
  if (session.worktree !== undefined) findWorktreeByName(project.repo, session.worktree);
  return session;
}

/** Where a session that has not begun will work, in words that can follow "in". */
export function draftWorktree({ repo }: Project, { isolate, from, worktree }: NewSession): string {
  if (from !== undefined) return `a new worktree from ${from}`;
  if (isolate) return "a new worktree";
  const { id, name } = worktree === undefined ? currentWorktree(repo) : findWorktreeByName(repo, worktree);
  return id === "main" ? "your checkout" : `the worktree ${name}`;
}

/** For a chat whose work ended while the person was looking at another. */
export function leaveUnread({ repo }: Project, { session }: ChatSettings): void {
  if (typeof session === "string") markUnread(repo, session);
}

export async function sessionExists(project: Project, id: string): Promise<boolean> {
  return (await idsStartingWith(project, "sessions", id)).length > 0;
}

/** The chat's session as the record has it now, which marks it as read. Undefined before the first message. */
export async function readChatSession(
  project: Project,
  settings: ChatSettings,
): Promise<Session | undefined> {
  if (typeof settings.session !== "string") return undefined;
  const session = await readSession(project, settings.session);
  markRead(project.repo, session.header.id);
  return session;
}

type Choices = Pick<ChatSettings, "agent" | "model" | "mode">;

const lastTurnOf = ({ entries }: Session) => turnsOf(entries).at(-1)?.id;

/** For a front whose process may end between a choice and the message that it is for. */
export function keepChoices({ repo }: Project, session: Session, { agent, model, mode }: Choices): void {
  const file = keptById(repo, "choices", session.header.id);
  const choices = { agent, model, mode };
  if (agent ?? model ?? mode) writeAtomically(file, JSON.stringify({ after: lastTurnOf(session), choices }));
  else rmSync(file, { force: true });
}

/** They lapse once the session has had another turn. */
export function keptChoices({ repo }: Project, session: Session): Choices | undefined {
  const kept = parseJsonObject(readTextIfPresent(keptById(repo, "choices", session.header.id)) ?? "");
  return kept?.after === lastTurnOf(session) ? (kept?.choices as Choices | undefined) : undefined;
}

/** Who would answer the chat's next message. Pass the session if it has just been read. */
export async function nextSpeaker(
  project: Project,
  settings: ChatSettings,
  read?: Session,
): Promise<Speaker> {
  const { session } = settings;
  const stored = read ?? (typeof session === "string" ? await readSession(project, session) : undefined);
  return chooseSpeaker({ entries: [], ...stored, project }, settings);
}

/** Undefined unless some process is running a turn in the session. */
export function runningTurn(project: Project, session: string): { question?: string } | undefined {
  const { liveness, progress } = readLiveSession(project.repo, session);
  return liveness === "idle" ? undefined : { question: progress?.question ?? undefined };
}

export function runsElsewhere({ repo }: Project, session: string): boolean {
  const owner = liveSessionFiles(repo, session).owner();
  return owner !== undefined && owner.pid !== process.pid;
}

/** What the turns of other processes are asking, by session. */
export function questionsElsewhere(project: Project): Map<string, string> {
  const sessions = liveIds(project.repo, "sessions").filter((id) => runsElsewhere(project, id));
  const asked = sessions.map((id) => [id, runningTurn(project, id)?.question ?? ""] as const);
  return new Map(asked.filter(([, question]) => question));
}

export async function sessionTitle(project: Project, id: string): Promise<string> {
  return (await readSession({ ...project, warn() {}, progress() {} }, id)).header.title;
}

/** For a new chat's history, which is a convenience: with no session, or a damaged one, there are none. */
export async function latestEntries(project: Project): Promise<readonly Entry[]> {
  try {
    return (await readSession({ ...project, warn() {}, progress() {} }, await latestSession(project)))
      .entries;
  } catch {
    return [];
  }
}
