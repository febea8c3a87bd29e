import type { SessionHeader } from "../../model/session/entry.js";
import { ObjectCache } from "../cache.js";
import type { Project } from "../project.js";
import { listSessions } from "../sessions/list-sessions.js";
import { readStoredSession } from "../sessions/read-session.js";

/** Every session, with the files that its entries changed. Only sessions that changed since the last call are read. */
export async function filesBySession(
  project: Project,
): Promise<{ header: SessionHeader; files: string[] }[]> {
  const cache = new ObjectCache<string[]>(project.repo, "session-files");
  const cached = cache.read();
  const summaries = (await listSessions(project)).filter(({ tree }) => tree);
  const view = await project.record.view();
  const current = new Map<string, string[]>();
  for (const { header, tree } of summaries) {
    const entries = cached.has(tree)
      ? []
      : ((await readStoredSession(project, view, header.id))?.entries ?? []);
    current.set(
      tree,
      cached.get(tree) ?? [
        ...new Set(entries.flatMap((entry) => ("files" in entry ? (entry.files ?? []) : []))),
      ],
    );
  }
  if (summaries.some(({ tree }) => !cached.has(tree)) || cached.size !== current.size) cache.replace(current);
  return summaries.map(({ header, tree }) => ({ header, files: current.get(tree) ?? [] }));
}
