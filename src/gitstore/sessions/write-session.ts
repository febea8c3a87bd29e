import { oneLine } from "../../model/one-line.js";
import { alreadyRedacted, type Redacted, safe } from "../../model/secrets/redacted.js";
import { type Entry, entryFileName, type SessionHeader, turnsOf } from "../../model/session/entry.js";
import { formatEntry, formatHeader } from "../../model/session/format-entry.js";
import type { Session } from "../../model/session/session.js";
import type { Project } from "../project.js";
import type { FileChange } from "../record/write-commit.js";
import { headerPath, readSession, readStoredSession, sessionCache, turnsPath } from "./read-session.js";

export const sessionTrailer = (id: string) => ({ "Skein-Session": id });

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

/** The subject line for a commit that adds these entries to the session. */
export function describeEntries(session: Session, entries: readonly Entry[]): Redacted {
  const title = safe`"${oneLine(session.header.title, 40)}"`;
  const entry = entries.at(-1);
  switch (entry?.kind) {
    case undefined:
      return safe`Start ${title}`;
    case "turn": {
      const number = turnsOf(session.entries).length + turnsOf(entries).length;
      const ending = alreadyRedacted(entry.status === "completed" ? "" : ` (${entry.status})`);
      const asked = oneLine(entry.user);
      return asked === session.header.title
        ? safe`Turn ${number} of "${asked}"${ending}`
        : safe`Turn ${number} of ${title}${ending}: ${asked}`;
    }
    case "shell":
      // The subject also goes on the session's branch, where the agent can read it.
      return entry.private
        ? safe`Private shell run in ${title}`
        : safe`Shell run in ${title}: ${oneLine(entry.command)}`;
    case "switch":
      return safe`Switch ${title} to ${alreadyRedacted(oneLine(`${entry.agent} (${entry.model})`))}`;
    case "reset":
      return safe`Reset the conversation of ${title}`;
    case "compaction":
      return safe`Compact ${title}`;
    case "rewind":
      return safe`Rewind ${title}`;
    case "run":
      return safe`Run ${alreadyRedacted(oneLine(entry.workflow))} from ${title}`;
  }
}
