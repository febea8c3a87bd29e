import type { Project } from "../../gitstore/project.js";
import { listSessions } from "../../gitstore/sessions/list-sessions.js";
import { readLiveSessions } from "../../gitstore/sessions/live-session.js";
import { readStoredSession } from "../../gitstore/sessions/read-session.js";
import { groupBy } from "../../model/group-by.js";
import type { RunSummary } from "../../model/run/run.js";
import { type SessionRow, sessionRow } from "../../model/session/session-row.js";
import { subagentSpending, withSubagents } from "../../model/session/subagent-spending.js";
import type { Spending } from "../../model/session/totals.js";
import { sessionTable } from "../../render/html/index/session-table.js";
import {
  dataLine,
  rowsPath,
  textLine,
  textPath,
  textShardOf,
  treeOfLine,
} from "../../render/html/index/site-data.js";
import { pagePath } from "../../render/html/links.js";
import { digest, type Site } from "./site.js";

export interface ListedSession {
  row: SessionRow;
  tree: string;
  spending: Spending[];
  /** Changes with anything in the session, its running turn included. */
  key: string;
}

/** Most recently active first. */
export async function listedSessions(project: Project): Promise<ListedSession[]> {
  // Read before the record, so that a key is never newer than the page that is made for it.
  const live = readLiveSessions(project.repo);
  const summaries = await listSessions(project);
  const delegated = subagentSpending(summaries);
  return summaries.map(({ header, totals, tree }) => {
    const now = live.get(header.id);
    const row = sessionRow(header, withSubagents(totals, delegated.get(header.id)), {
      liveness: now?.liveness ?? "idle",
      unread: false,
    });
    return { row, tree, spending: totals.spending, key: now ? digest([tree, now]) : tree };
  });
}

/** For any session, the one it came from and those that came from it. */
export function relativesAmong(rows: readonly SessionRow[]): (row: SessionRow) => SessionRow[] {
  const children = groupBy(rows, ({ origin }) => origin?.session);
  const parents = new Map(rows.filter(({ id }) => children.has(id)).map((row) => [row.id, row]));
  return ({ id, origin }) => {
    const parent = parents.get(origin?.session ?? "");
    const own = children.get(id) ?? [];
    return parent ? [parent, ...own] : own;
  };
}

export function addSessionPages(
  site: Site,
  sessions: readonly ListedSession[],
  runs: readonly RunSummary[],
): void {
  const started = groupBy(runs, ({ header }) => header.session);
  const relativesOf = relativesAmong(sessions.map(({ row }) => row));
  for (const { row, key } of sessions) {
    const relatives = relativesOf(row);
    const { origin } = row;
    let pageKey = key;
    if (origin || relatives.length > 0 || started.has(row.id)) {
      // Of its parent a page shows only the title, so a busy parent does not rewrite all its children.
      const shown = relatives.map((other) => (other.id === origin?.session ? other.title : other));
      pageKey = digest([key, shown, site.pages.runs.has(origin?.run ?? ""), started.get(row.id)?.length]);
    }
    site.page(pagePath("sessions", row.id), pageKey, row.liveness !== "idle", async (links) => {
      const [{ readSessionReport }, { sessionPage }] = await Promise.all([
        import("./session-report.js"),
        import("../../render/html/session/session-page.js"),
      ]);
      return sessionPage(await readSessionReport(site.project, row.id, relatives), links);
    });
  }
  const byAge = sessions
    .map(({ row, tree }) => ({ row, key: row.liveness === "idle" ? tree : tree + row.liveness }))
    .sort(({ row: a }, { row: b }) =>
      a.created < b.created || (a.created === b.created && a.id < b.id) ? -1 : 1,
    );
  const rowsOf = (items: typeof byAge) => items.map(({ row }) => row);
  site
    .list("sessions", byAge, (items, links) => sessionTable(rowsOf(items), links))
    .forEach(({ items, key }, at) => {
      site.file(rowsPath(at + 1), key, () => dataLine({ kind: "rows", rows: rowsOf(items) }));
    });
  addSearchText(site, sessions);
}

/** One line a session, so that a change to one leaves its neighbours' lines to be copied. */
function addSearchText(site: Site, sessions: readonly ListedSession[]): void {
  const { project, folder } = site;
  for (const [shard, members] of groupBy(sessions, ({ row }) => textShardOf(row.id))) {
    const path = textPath(shard);
    site.file(path, digest(members.map(({ tree }) => tree).join()), async () => {
      const earlier = new Map(folder.earlierLines(path).map((line) => [treeOfLine(line), line]));
      const view = await project.record.view();
      const lines: string[] = [];
      for (const { row, tree } of members.toSorted((a, b) => (a.row.id < b.row.id ? -1 : 1))) {
        lines.push(
          earlier.get(tree) ??
            textLine(row.id, tree, (await readStoredSession(project, view, row.id))?.entries ?? []),
        );
      }
      return lines.join("\n");
    });
  }
}
