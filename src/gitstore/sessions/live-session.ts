import type { SessionHeader } from "../../model/session/entry.js";
import { type EntryEvent, type EntryProgress, replayEntry } from "../../model/session/live-entry.js";
import type { Liveness } from "../../model/session/session.js";
import { LiveFiles, liveIds } from "../live/claim.js";
import type { Repository } from "../repository.js";

export interface LiveSession {
  liveness: Liveness;
  /** The turn or shell run that is not in the record yet. */
  progress?: EntryProgress;
  /** Set during a session's first entry. */
  header?: SessionHeader;
}

export const liveSessionFiles = (repo: Repository, id: string) =>
  new LiveFiles<EntryEvent>(repo, "sessions", id);

export function readLiveSession(repo: Repository, id: string): LiveSession {
  const files = liveSessionFiles(repo, id);
  const journal = replayEntry(files.readJournal().events);
  if (!files.owner()) return { ...journal, liveness: "idle" };
  return { ...journal, liveness: journal?.progress.question ? "blocked" : "running" };
}

/** A session that is not in this map is idle. */
export function readLiveSessions(repo: Repository): Map<string, LiveSession> {
  return new Map(liveIds(repo, "sessions").map((id) => [id, readLiveSession(repo, id)]));
}
