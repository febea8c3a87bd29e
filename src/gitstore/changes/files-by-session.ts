import type { SessionHeader } from "../../model/session/entry.js";
import type { SessionSummary } from "../../model/session/session.js";
import { ObjectCache } from "../cache.js";
import { inBatches } from "../in-batches.js";
import type { Project } from "../project.js";
import { listSessions } from "../sessions/list-sessions.js";
import { readStoredSession } from "../sessions/read-session.js";

const READ_AT_ONCE = 32;

/** Every session, with the files that its entries changed. Only sessions that changed since the last call are read. */
export async function filesBySession(
  project: Project,
): Promise<{ header: SessionHeader; files: string[] }[]> {
  const cache = new ObjectCache<string[]>(project.repo, "session-files");
  const cached = cache.read();
  const summaries = (await listSessions(project)).filter(({ tree }) => tree);
  const view = await project.record.view();
  const current = new Map(summaries.map(({ tree }) => [tree, cached.get(tree) ?? []]));
  const unread = summaries.filter(({ tree }) => !cached.has(tree));
  const read = async ({ header, tree }: SessionSummary) => {
    const { entries = [] } = (await readStoredSession(project, view, header.id)) ?? {};
    current.set(tree, [...new Set(entries.flatMap((entry) => ("files" in entry && entry.files) || []))]);
  };
  await inBatches(project, "Reading sessions", unread, read, READ_AT_ONCE);
  if (unread.length > 0 || cached.size !== current.size) cache.replace(current);
  return summaries.map(({ header, tree }) => ({ header, files: current.get(tree) ?? [] }));
}
