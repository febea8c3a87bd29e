import { refreshChangeSets } from "../../gitstore/changes/refresh-change-sets.js";
import type { Project } from "../../gitstore/project.js";
import { findId } from "../../gitstore/record/find-id.js";
import { listSessions } from "../../gitstore/sessions/list-sessions.js";
import { type LiveSession, readLiveSession } from "../../gitstore/sessions/live-session.js";
import { readSession } from "../../gitstore/sessions/read-session.js";
import { unreadSessions } from "../../gitstore/sessions/unread.js";
import { findWorktreeById } from "../../gitstore/worktrees/worktree.js";
import { type Entry, turnsOf } from "../../model/session/entry.js";
import { meterOf } from "../../model/session/meter.js";
import type { Session } from "../../model/session/session.js";
import type { SessionDetails } from "../../model/session/session-details.js";
import { sessionRow } from "../../model/session/session-row.js";
import { subagentSpending, withSubagents } from "../../model/session/subagent-spending.js";
import { type Spending, totalsOf } from "../../model/session/totals.js";

/** All that is known of one session, with its running turn if it has one. */
export async function inspectSession(project: Project, prefix: string): Promise<SessionDetails> {
  const { repo } = project;
  const id = await findId(project, "sessions", prefix);
  // The journal is read first, so that a turn that ends meanwhile is found in the record.
  const live = readLiveSession(repo, id);
  let session = await readSession(project, id);
  const { worktree } = session.header;
  if (await refreshChangeSets(project, worktree.id))
    session = await readSession({ ...project, warn() {} }, id);
  const delegates = turnsOf(entriesWith(session, live)).some(({ steps }) =>
    steps.some((step) => step.kind === "result" && step.sessions),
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
  };
}
