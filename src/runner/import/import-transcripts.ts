import { realpathSync } from "node:fs";
import { isAbsolute, relative } from "node:path";
import { ifPresent } from "../../gitstore/files.js";
import type { Project } from "../../gitstore/project.js";
import { withSession } from "../../gitstore/sessions/owned-session.js";
import { readStoredSession } from "../../gitstore/sessions/read-session.js";
import { joinWorkspace } from "../../gitstore/workspaces.js";
import { listWorktrees, type Worktree } from "../../gitstore/worktrees/worktree.js";
import { recordPath } from "../../model/ids.js";
import { derivedId } from "../../model/import/entry-builder.js";
import type { Source } from "../../model/import/source-line.js";
import { unstoredEntries } from "../../model/import/unstored-entries.js";
import { oneLine } from "../../model/one-line.js";
import { alreadyRedacted, safe } from "../../model/secrets/redacted.js";
import { type SessionHeader, turnsOf } from "../../model/session/entry.js";
import { newSessionHeader } from "../turn/new-session.js";
import { findTranscripts } from "./find-transcripts.js";
import { readTranscript, type Transcript } from "./read-transcript.js";

type Outcome =
  /** `turns` counts those added now. */
  | { status: "imported" | "updated" | "unchanged"; session: string; title: string; turns: number }
  /** It holds no message, or its session was deleted and the file was not asked for by name. */
  | { status: "empty" | "deleted" };

export type ImportResult = { file: string } & (
  | (Outcome & { source: Source; skipped: Record<string, number>; unreadable: number[] })
  | { status: "failed"; error: unknown }
);

export interface ImportOptions {
  files?: readonly string[];
  /** Also import the sessions that this tool ran in any of the project's checkouts. */
  from?: Source;
  signal?: AbortSignal;
  onResult?(result: ImportResult): void;
}

/** Turns other tools' transcripts into sessions, adding only what is new. A bad file holds up no other. */
export async function importTranscripts(project: Project, options: ImportOptions): Promise<ImportResult[]> {
  const { files = [], from, signal } = options;
  const checkouts = listWorktrees(project.repo).sort((a, b) => b.path.length - a.path.length);
  const found = from
    ? findTranscripts(
        from,
        checkouts.map(({ path }) => path),
      )
    : [];
  const redactor = await project.redactor();
  await joinWorkspace(project.repo);
  const results: ImportResult[] = [];
  const all = [...new Set([...files, ...found])];
  for (const [index, file] of all.entries()) {
    if (signal?.aborted) break;
    const named = files.includes(file);
    let result: ImportResult;
    project.progress(`Importing: file ${index + 1} of ${all.length}`);
    try {
      const transcript = await readTranscript(file, redactor, (cwd) => named || !!placeOf(checkouts, cwd));
      if (!transcript || !(named || transcript.cwd)) continue;
      const { source, skipped, unreadable } = transcript;
      const outcome = await store(project, transcript, placeOf(checkouts, transcript.cwd), named);
      result = { file, source, ...outcome, skipped: Object.fromEntries(skipped), unreadable };
    } catch (error) {
      result = { file, status: "failed", error };
    }
    results.push(result);
    options.onResult?.(result);
  }
  project.progress();
  return results;
}

interface Place {
  worktree?: string;
  folder: string;
}

function placeOf(checkouts: readonly Worktree[], cwd = ""): Place | undefined {
  if (!isAbsolute(cwd)) return undefined;
  const real = ifPresent(() => realpathSync(cwd)) ?? cwd;
  const checkout = checkouts.find(({ path }) => `${real}/`.startsWith(`${path}/`));
  return checkout && { worktree: checkout.id, folder: relative(checkout.path, real) || "." };
}

/** A transcript whose session was deleted, or has since gone its own way here, gets the next id in its series. */
async function store(
  project: Project,
  transcript: Transcript,
  place: Place | undefined,
  named: boolean,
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
    const tombstone = await view.find(`deleted/${recordPath("sessions", id)}.yaml`);
    deleted = tombstone !== undefined || (deleted && !stored);
    if (tombstone || diverged) continue;
    if (deleted && !named) return { status: "deleted" };
    const header =
      stored?.header ?? (await headerOf(project, transcript, { ...(place ?? { folder: "." }), id }, key));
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

async function headerOf(
  project: Project,
  { source, title, entries }: Transcript,
  start: Place & { id: string },
  key: string,
): Promise<SessionHeader> {
  const origin = {
    kind: "import",
    tool: source,
    key: oneLine((await project.redactor()).redact(key), 100),
  } as const;
  const opening = turnsOf(entries)[0]?.user ?? "Shell session";
  const header = await newSessionHeader(project, opening, {
    ...start,
    title: title?.trim() || undefined,
    origin,
  });
  return { ...header, created: entries[0]?.started ?? header.created };
}
