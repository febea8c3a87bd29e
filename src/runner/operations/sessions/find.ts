import { refreshChangeSets } from "../../../gitstore/changes/refresh-change-sets.js";
import { findId } from "../../../gitstore/live/find-id.js";
import { markRead as clearUnread, unreadSessions } from "../../../gitstore/live/local-state.js";
import type { Project } from "../../../gitstore/record/project.js";
import { listSessions } from "../../../gitstore/sessions/list-sessions.js";
import {
  type LiveSession,
  readLiveSession,
  readLiveSessions,
  readSession,
} from "../../../gitstore/sessions/read-session.js";
import { findWorktreeById } from "../../../gitstore/worktrees/worktree.js";
import { type Entry, turnsOf } from "../../../model/session/entry.js";
import {
  isRecent,
  matchesFilter,
  type Session,
  type SessionDetails,
  type SessionFilter,
  type SessionRow,
  sessionRow,
  subagentSpending,
  withSubagents,
} from "../../../model/session/session.js";
import { meterOf, type Spending, totalsOf } from "../../../model/session/spending.js";
import { readEachProject } from "../open-workspace.js";
import { explainUnknown } from "./on-worker.js";

export { latestSession } from "../../../gitstore/sessions/list-sessions.js";

/** The project's sessions, most recently active first and archived ones last. */
export async function findSessions(project: Project, filter: SessionFilter = {}): Promise<SessionRow[]> {
  await refreshChangeSets(project);
  const summaries = await listSessions(project);
  const live = readLiveSessions(project.repo);
  const unread = unreadSessions(project.repo);
  const delegated = subagentSpending(summaries);
  const rows = summaries.map(({ header, totals: own }) => {
    const totals = withSubagents(own, delegated.get(header.id));
    const now = live.get(header.id);
    const row = sessionRow(header, totals, {
      liveness: now?.liveness ?? "idle",
      unread: unread.has(header.id),
    });
    return now?.progress && now.progress.entry.started > row.updated
      ? { ...row, updated: now.progress.entry.started }
      : row;
  });
  return rows.filter((row) => matchesFilter(row, filter)).sort(listOrder);
}

function listOrder(a: SessionRow, b: SessionRow): number {
  return (
    Number(a.status === "archived") - Number(b.status === "archived") || (a.updated < b.updated ? 1 : -1)
  );
}

export interface WorkspaceRow extends SessionRow {
  project: string;
  group: "active" | "past";
}

/** The sessions of every project in the current workspace. One that cannot be read is reported and passed over. */
export async function findWorkspaceSessions(
  { warn }: Pick<Project, "warn">,
  filter: SessionFilter = {},
): Promise<WorkspaceRow[]> {
  const now = Date.now();
  const rows = await readEachProject({ warn }, async (project) =>
    (await findSessions(project, filter)).map(
      (row): WorkspaceRow => ({
        ...row,
        project: project.repo.root,
        group: isRecent(row, now) ? "active" : "past",
      }),
    ),
  );
  return rows.flat().sort(listOrder);
}

/** All that is known of one session, with its running turn if it has one. */
export async function inspectSession(project: Project, prefix: string): Promise<SessionDetails> {
  const { repo } = project;
  const id = await findId(project, "sessions", prefix).catch((error) =>
    explainUnknown(project, prefix, error),
  );
  // The journal is read first, so that a turn that ends meanwhile is found in the record.
  const live = readLiveSession(repo, id);
  let session = await readSession(project, id);
  const { worktree } = session.header;
  if (await refreshChangeSets(project, worktree.id))
    session = await readSession({ ...project, warn() {} }, id);
  const delegates = turnsOf(entriesWith(session, live)).some(({ steps }) =>
    steps.some(
      (step) =>
        (step.kind === "result" && step.sessions) ||
        (step.kind === "note" && ["hook", "skill"].includes(step.source)),
    ),
  );
  const delegated = delegates ? subagentSpending(await listSessions(project)).get(id) : undefined;
  const details = detailsOf(session, live, delegated);
  return {
    ...details,
    row: { ...details.row, unread: unreadSessions(repo).has(id) },
    worktreePath: findWorktreeById(repo, worktree.id)?.path,
  };
}

function entriesWith({ entries }: Session, { progress }: LiveSession): Entry[] {
  return progress && !entries.some(({ id }) => id === progress.entry.id)
    ? [...entries, progress.entry]
    : entries;
}

/** `delegated` is what the session's subagents spent. */
export function detailsOf(
  session: Session,
  live: LiveSession,
  delegated?: readonly Spending[],
): SessionDetails {
  const { header } = session;
  const { liveness, progress } = live;
  const entries = entriesWith(session, live);
  const totals = withSubagents(totalsOf(entries), delegated);
  const row = sessionRow(header, totals, { liveness, unread: false });
  return {
    header,
    entries,
    row,
    agents: totals.agents,
    meter: { ...meterOf(entries), cost: row.cost },
    running: liveness === "idle" || entries === session.entries ? undefined : progress?.entry.id,
    question: progress?.question ?? undefined,
    choices: progress?.choices,
  };
}

/** Notes that this person has seen the session's work. */
export const markRead = ({ repo }: Project, id: string) => clearUnread(repo, id);
