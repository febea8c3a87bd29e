import { refreshChangeSets } from "../../gitstore/changes/refresh-change-sets.js";
import type { Project } from "../../gitstore/project.js";
import { findId } from "../../gitstore/record/find-id.js";
import { listSessions } from "../../gitstore/sessions/list-sessions.js";
import { readLiveSession } from "../../gitstore/sessions/live-session.js";
import { readSession } from "../../gitstore/sessions/read-session.js";
import { unreadSessions } from "../../gitstore/sessions/unread.js";
import { findWorktreeById } from "../../gitstore/worktrees/worktree.js";
import { turnsOf } from "../../model/session/entry.js";
import { costOf, meterOf } from "../../model/session/meter.js";
import type { SessionDetails } from "../../model/session/session-details.js";
import { sessionRow } from "../../model/session/session-row.js";
import { subagentSpending, withSubagents } from "../../model/session/subagent-spending.js";
import { totalsOf } from "../../model/session/totals.js";

/** All that is known of one session, with its running turn if it has one. */
export async function inspectSession(project: Project, prefix: string): Promise<SessionDetails> {
  const id = await findId(project, "sessions", prefix);
  await refreshChangeSets(project);
  // The journal is read first, so that a turn that ends meanwhile is found in the record.
  const { liveness, progress } = readLiveSession(project.repo, id);
  const { header, entries: stored } = await readSession(project, id);
  const live =
    progress && !stored.some((entry) => entry.id === progress.entry.id) ? progress.entry : undefined;
  const entries = live ? [...stored, live] : stored;
  const totals = totalsOf(entries);
  const delegated = turnsOf(entries).some(({ steps }) =>
    steps.some((step) => step.kind === "result" && step.sessions),
  );
  const theirs = delegated ? subagentSpending(await listSessions(project)).get(id) : undefined;
  const cost = costOf(withSubagents(totals, theirs).spending);
  return {
    header,
    entries,
    row: { ...sessionRow(header, totals, { liveness, unread: unreadSessions(project.repo).has(id) }), cost },
    agents: totals.agents,
    meter: { ...meterOf(entries), cost },
    running: liveness === "idle" ? undefined : live?.id,
    question: progress?.question ?? undefined,
    worktreePath: findWorktreeById(project.repo, header.worktree.id)?.path,
  };
}
