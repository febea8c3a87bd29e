import { existsSync } from "node:fs";
import { refreshChangeSets } from "../../gitstore/changes/refresh-change-sets.js";
import { openProject, type Project } from "../../gitstore/project.js";
import { listSessions } from "../../gitstore/sessions/list-sessions.js";
import { readLiveSessions } from "../../gitstore/sessions/live-session.js";
import { unreadSessions } from "../../gitstore/sessions/unread.js";
import { currentWorkspace } from "../../gitstore/workspaces.js";
import {
  isRecent,
  matchesFilter,
  type SessionFilter,
  type SessionRow,
  sessionRow,
} from "../../model/session/session-row.js";
import { subagentSpending, withSubagents } from "../../model/session/subagent-spending.js";
import { messageOf } from "../../model/user-error.js";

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
  filter: SessionFilter,
  onWarning: (message: string) => void,
): Promise<WorkspaceRow[]> {
  const now = Date.now();
  const rows = currentWorkspace()
    .projects.filter(existsSync)
    .map(async (path): Promise<WorkspaceRow[]> => {
      try {
        const project = await openProject(path, { onWarning });
        const found = await findSessions(project, filter).finally(project.close);
        return found.map((row) => ({ ...row, project: path, group: isRecent(row, now) ? "active" : "past" }));
      } catch (error) {
        onWarning(`${path} is left out: ${messageOf(error)}`);
        return [];
      }
    });
  return (await Promise.all(rows)).flat().sort(listOrder);
}
