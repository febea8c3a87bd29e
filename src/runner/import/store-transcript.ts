import type { Project } from "../../gitstore/project.js";
import { withSession } from "../../gitstore/sessions/owned-session.js";
import { readStoredSession } from "../../gitstore/sessions/read-session.js";
import { CONTINUED, derivedId } from "../../model/import/entry-builder.js";
import { unstoredEntries } from "../../model/import/unstored-entries.js";
import { oneLine } from "../../model/one-line.js";
import { alreadyRedacted, safe } from "../../model/secrets/redacted.js";
import { type Entry, type SessionHeader, turnsOf } from "../../model/session/entry.js";
import { tombstonePath } from "../../model/sync/unit.js";
import { newSessionHeader } from "../turn/new-session.js";
import type { SubagentFile } from "./find-transcripts.js";
import type { Transcript } from "./read-transcript.js";

export type Outcome =
  /** `turns` counts those added now. */
  | { status: "imported" | "updated" | "unchanged"; session: string; title: string; turns: number }
  /** It holds no message, or its session was deleted and the file was not asked for by name. */
  | { status: "empty" | "deleted" };

export interface Place {
  worktree?: string;
  folder: string;
}

export interface StoreOptions {
  place?: Place;
  /** Import it again even if its session was deleted. */
  revive?: boolean;
  /** The session that started this one as a subagent. */
  parent?: string;
  /** Its own, for the calls that started them to link to. */
  subagents?: readonly SubagentFile[];
}

export const subagentKey = (parent: string, { name }: SubagentFile) => `${parent}/${name}`;

/** A transcript whose session was deleted, or has since gone its own way here, gets the next id in its series. */
export async function storeTranscript(
  project: Project,
  transcript: Transcript,
  options: StoreOptions,
): Promise<Outcome> {
  const { source, entries } = transcript;
  if (!entries[0]) return { status: "empty" };
  const key = transcript.key ?? entries[0].id;
  const view = await project.record.view();
  let deleted = false;
  for (let copy = 0; ; copy++) {
    const id = derivedId(source, key, copy);
    const stored = await readStoredSession(project, view, id);
    const { added, diverged } = unstoredEntries(stored?.entries ?? [], entries);
    if (stored && added.length === 0)
      return { status: "unchanged", session: id, title: stored.header.title, turns: 0 };
    const tombstone = await view.find(tombstonePath({ collection: "sessions", id }));
    deleted = tombstone !== undefined || (deleted && !stored);
    if (tombstone || diverged) continue;
    if (deleted && !options.revive) return { status: "deleted" };
    const children = options.subagents?.map(
      (child) => [child.call, derivedId(source, subagentKey(id, child), 0)] as const,
    );
    linkSubagents(added, new Map(children));
    const header = stored?.header ?? (await headerOf(project, { ...transcript, key }, id, options));
    const subject = safe`Import "${oneLine(header.title, 40)}" from ${alreadyRedacted(source)}`;
    await withSession(project, stored ? id : header, (session) => session.append(added, subject));
    return {
      status: stored ? "updated" : "imported",
      session: id,
      title: header.title,
      turns: turnsOf(added).length,
    };
  }
}

function linkSubagents(entries: readonly Entry[], sessionsByCall: ReadonlyMap<string, string>): void {
  for (const step of turnsOf(entries).flatMap(({ steps }) => steps)) {
    const session = step.kind === "result" && sessionsByCall.get(step.call);
    if (session) step.sessions = [session];
  }
}

async function headerOf(
  project: Project,
  { source, title, entries, key }: Transcript & { key: string },
  id: string,
  { place = { folder: "." }, parent }: StoreOptions,
): Promise<SessionHeader> {
  const opening = turnsOf(entries).find(({ user }) => user !== CONTINUED)?.user ?? "Shell session";
  const header = await newSessionHeader(project, opening, {
    ...place,
    id,
    title: title?.trim() || undefined,
    origin: {
      kind: parent ? "subagent" : "import",
      session: parent,
      tool: source,
      key: oneLine((await project.redactor()).redact(key), 100),
    },
  });
  return { ...header, created: entries[0]?.started ?? header.created };
}
