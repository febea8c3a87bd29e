import { oneLine } from "../../model/one-line.js";
import { type Redacted, safe } from "../../model/secrets/redacted.js";
import { describeEntries } from "../../model/session/describe-entries.js";
import { type Entry, entryFileName, type SessionHeader } from "../../model/session/entry.js";
import { formatEntry, formatHeader } from "../../model/session/format-entry.js";
import type { Session } from "../../model/session/session.js";
import { sessionTrailer } from "../../model/trailers.js";
import type { Project } from "../project.js";
import type { FileChange } from "../record/write-commit.js";
import { headerPath, readSession, readStoredSession, sessionCache, turnsPath } from "./read-session.js";

/**
 * Adds entries after those in `session`, creating the session if it is new. Entries that are already
 * stored are passed over, so repeating the call is harmless. Only the session's owner may call it.
 */
export async function commitEntries(
  project: Project,
  session: Session,
  entries: readonly Entry[],
  subject?: Redacted,
): Promise<void> {
  const { header } = session;
  const written = new Map<string, Entry | SessionHeader>();
  const view = await project.record.commit(async (view) => {
    written.clear();
    const files = new Map<string, FileChange>();
    if (!(await view.find(headerPath(header.id)))) {
      files.set(headerPath(header.id), formatHeader(header));
      written.set(headerPath(header.id), header);
    }
    const names = (await view.list(turnsPath(header.id))).map(({ name }) => name);
    const stored = new Set(names.map((name) => name.slice(-15, -3)));
    let position = names.reduce((last, name) => Math.max(last, Number.parseInt(name, 10) || 0), 0);
    for (const entry of entries.filter(({ id }) => !stored.has(id))) {
      const path = `${turnsPath(header.id)}/${entryFileName(++position, entry)}`;
      files.set(path, formatEntry(entry));
      written.set(path, entry);
    }
    return {
      subject: subject ?? describeEntries(session, entries),
      trailers: sessionTrailer(header.id),
      files,
    };
  });
  // What was just written need never be parsed.
  const oids = new Map(
    [...(await view.list(turnsPath(header.id)))].map(({ name, oid }) => [
      `${turnsPath(header.id)}/${name}`,
      oid,
    ]),
  );
  oids.set(headerPath(header.id), (await view.find(headerPath(header.id)))?.oid ?? "");
  sessionCache(project, header.id).add(
    new Map([...written].map(([path, value]) => [oids.get(path) ?? "", value])),
  );
}

/** Changes a session's title, tags or status. Needs no ownership, so it works during a turn. */
export async function updateHeader(
  project: Project,
  prefix: string,
  verb: Redacted,
  update: (header: SessionHeader) => SessionHeader,
): Promise<SessionHeader> {
  let { header } = await readSession(project, prefix);
  await project.record.commit(async (view) => {
    header = update((await readStoredSession(project, view, header.id))?.header ?? header);
    const files = new Map([[headerPath(header.id), formatHeader(header)]]);
    return {
      subject: safe`${verb} "${oneLine(header.title, 50)}"`,
      trailers: sessionTrailer(header.id),
      files,
    };
  });
  return header;
}
