import { join } from "node:path";
import { messageOf, usageError } from "../../model/base/errors.js";
import { isId } from "../../model/base/ids.js";
import type { SessionHeader } from "../../model/session/entry.js";
import { isStartedByPerson, type Session, type SessionSummary } from "../../model/session/session.js";
import { totalsOf } from "../../model/session/spending.js";
import { idsStartingWith } from "../live/find-id.js";
import { ObjectCache } from "../record/cache.js";
import { inBatches, type Project } from "../record/project.js";
import type { RecordView, TreeEntry } from "../record/record-view.js";
import { listIfPresent, readTextIfPresent, writeAtomically } from "../system/files.js";
import { currentWorktree } from "../worktrees/worktree.js";
import { readLiveSessions, readStoredSession } from "./read-session.js";

export const lastActivity = ({ header, totals }: Pick<SessionSummary, "header" | "totals">) =>
  totals.updated ?? header.created;

/** What the cache holds, by shard, so that a command which changes one session after another does not read the whole cache for each. */
const lastListed = new WeakMap<Project["record"], Map<string, SessionSummary[]>>();
const FEW_SHARDS = 4;

type OnRead = (session: Session, tree: string) => void;

/** Every session, most recently active first. Only those that changed since the last call are read, and go to `onRead`. */
export async function listSessions(project: Project, onRead?: OnRead): Promise<SessionSummary[]> {
  const live = readLiveSessions(project.repo);
  const view = await project.record.view();
  const cache = new ObjectCache<SessionSummary[]>(project.repo, "session-list");
  const shards = await view.list("sessions");
  const held = lastListed.get(project.record);
  const isRecent = held && shards.filter(({ oid }) => !held.has(oid)).length <= FEW_SHARDS;
  const cached = isRecent ? held : cache.read();
  const changed = shards.filter(({ oid }) => !cached.has(oid));
  const foldersOf = new Map(
    await Promise.all(changed.map(async ({ name }) => [name, await view.list(`sessions/${name}`)] as const)),
  );
  const earlier = [...cached.values()].filter(([first]) => foldersOf.has(first?.header.id.slice(0, 2) ?? ""));
  const known = new Map(earlier.flat().map((summary) => [`${summary.header.id} ${summary.tree}`, summary]));
  const keyOf = ({ name, oid }: TreeEntry) => `${name} ${oid}`;
  const unread = [...foldersOf.values()].flat().filter((folder) => !known.has(keyOf(folder)));
  await inBatches(project, "Reading sessions", unread, async (folder) => {
    const summary = await summarize(project, view, folder, onRead);
    if (summary) known.set(keyOf(folder), summary);
  });
  const current = new Map<string, SessionSummary[]>();
  const summaries: SessionSummary[] = [];
  for (const { name, oid } of shards) {
    const folders = foldersOf.get(name);
    const rows = folders?.flatMap((folder) => known.get(keyOf(folder)) ?? []) ?? cached.get(oid) ?? [];
    // A shard with an unreadable session is read again each time, so that its warning is too.
    if (!folders || rows.length === folders.length) current.set(oid, rows);
    summaries.push(...rows);
  }
  const isRewritten = cache.update(cached, current);
  lastListed.set(project.record, isRewritten ? current : new Map([...cached, ...current]));
  for (const [id, { header, progress }] of live) {
    if (!header || !progress || summaries.some((summary) => summary.header.id === id)) continue;
    summaries.push({ header, totals: totalsOf([progress.entry]), tree: "" });
  }
  return summaries.sort((a, b) => (lastActivity(a) < lastActivity(b) ? 1 : -1));
}

async function summarize(
  project: Project,
  view: RecordView,
  folder: TreeEntry,
  onRead?: OnRead,
): Promise<SessionSummary | undefined> {
  try {
    const session = await readStoredSession(project, view, folder.name);
    if (!session) throw new Error("it has no session.md");
    onRead?.(session, folder.oid);
    return { header: session.header, totals: totalsOf(session.entries), tree: folder.oid };
  } catch (error) {
    project.warn(`session ${folder.name} is left out: ${messageOf(error)}`);
    return undefined;
  }
}

const pointerFile = (project: Project, worktree: string) => join(project.repo.localDir, "latest", worktree);

/** Lets `chat -c` find the session without listing them all. */
export function rememberLatestSession(project: Project, header: SessionHeader): void {
  if (isStartedByPerson(header)) writeAtomically(pointerFile(project, header.worktree.id), header.id);
}

/** After sync has moved this clone's turns to a fork, `chat -c` goes on there. */
export function followFork(project: Project, session: string, fork: string): void {
  for (const worktree of listIfPresent(pointerFile(project, ""))) {
    const file = pointerFile(project, worktree);
    if (readTextIfPresent(file) === session) writeAtomically(file, fork);
  }
}

/** The id of the session most recently used in the current worktree. */
export async function latestSession(project: Project): Promise<string> {
  const worktree = currentWorktree(project.repo);
  const remembered = readTextIfPresent(pointerFile(project, worktree.id));
  if (remembered && isId(remembered) && (await idsStartingWith(project, "sessions", remembered)).length > 0)
    return remembered;
  const latest = (await listSessions(project)).find(
    ({ header }) =>
      header.worktree.id === worktree.id && header.status !== "archived" && isStartedByPerson(header),
  );
  if (latest) return latest.header.id;
  throw usageError(
    "no-session",
    "this worktree has no session to continue",
    "leave out -c to start one, or name one with -s",
  );
}
