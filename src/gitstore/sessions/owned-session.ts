import { existsSync } from "node:fs";
import { newId } from "../../model/ids.js";
import type { Redacted } from "../../model/secrets/redacted.js";
import type { Entry, SessionHeader } from "../../model/session/entry.js";
import { type EntryEvent, EntryProgress, type LiveEntry } from "../../model/session/live-entry.js";
import type { Session } from "../../model/session/session.js";
import { UserError } from "../../model/user-error.js";
import { Claim } from "../live/claim.js";
import type { Project } from "../project.js";
import { findId } from "../record/find-id.js";
import { readSession } from "./read-session.js";
import { commitEntries } from "./write-session.js";

/** Long enough for another command to finish recovering the session. */
export const CLAIM_WAIT_MS = 1500;

/** A session that this process alone may add to. */
export class OwnedSession implements Session {
  readonly project: Project;
  readonly claim: Claim<EntryEvent>;
  readonly header: SessionHeader;
  readonly entries: Entry[];
  readonly warnings: string[];

  constructor(project: Project, claim: Claim<EntryEvent>, session: Session) {
    this.project = project;
    this.claim = claim;
    this.header = session.header;
    this.entries = session.entries;
    this.warnings = session.warnings;
  }

  /** Commits finished entries, such as markers. */
  async append(entries: readonly Entry[], subject?: Redacted): Promise<void> {
    await commitEntries(this.project, this, entries, subject);
    for (const entry of entries) this.entries.push(entry);
  }

  /** Starts a turn or shell run. From here on it reaches the record, even if this process dies. */
  begin(entry: LiveEntry, onEvent?: (event: EntryEvent, entry: LiveEntry) => void): EntryRecorder {
    const progress = new EntryProgress(entry);
    const emit = (event: EntryEvent) => {
      this.claim.append(event);
      progress.apply(event);
      onEvent?.(event, progress.entry);
    };
    emit({ kind: "begin", entry, header: this.entries.length === 0 ? this.header : undefined });
    return {
      progress,
      emit,
      commit: async () => {
        // Whoever took the session over has recorded the first part of this entry under its id.
        const finished = this.claim.lost
          ? { ...progress.finished(), id: newId(), parent: entry.id }
          : progress.finished();
        await this.append([finished]);
        this.claim.clearJournal();
        return finished;
      },
    };
  }
}

export interface EntryRecorder {
  readonly progress: EntryProgress;
  /** Journals the event, then lets it be shown. */
  emit(event: EntryEvent): void;
  commit(): Promise<Entry>;
}

/** Runs `action` as the owner of a stored session, named by id or prefix, or of a new one with this header. */
export async function withSession<T>(
  project: Project,
  target: string | SessionHeader,
  action: (session: OwnedSession) => Promise<T>,
): Promise<T> {
  const id = typeof target === "string" ? await findId(project, "sessions", target) : target.id;
  const claim = await Claim.take<EntryEvent>(project.repo, "sessions", id, CLAIM_WAIT_MS);
  if (!claim) {
    throw new UserError(
      "session-busy",
      `session ${id} is in the middle of a turn`,
      `wait for it, or run \`skein session stop ${id}\``,
    );
  }
  try {
    if (existsSync(claim.journalPath))
      await (await import("./recover-session.js")).recoverSession(project, id, claim);
    const session =
      typeof target === "string"
        ? await readSession(project, id)
        : { header: target, entries: [], warnings: [] };
    return await action(new OwnedSession(project, claim, session));
  } finally {
    claim.release();
  }
}
