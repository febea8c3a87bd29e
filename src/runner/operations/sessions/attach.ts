import { markRead } from "../../../gitstore/live/local-state.js";
import type { Project } from "../../../gitstore/record/project.js";
import { liveSessionFiles, readSession } from "../../../gitstore/sessions/read-session.js";
import { UserError } from "../../../model/base/errors.js";
import type { EntryEvent } from "../../../model/session/live-entry.js";
import { type SendResult, textOf } from "../../turn/add-message.js";
import { recoverAbandonedWork } from "../recovery/recover.js";
import { findSessionHere } from "./on-worker.js";

export interface AttachOptions {
  /** Aborting it only leaves: the turn goes on. */
  signal: AbortSignal;
  /** Gets the turn's events from its beginning. */
  onEvent(event: EntryEvent, session: string): void;
}

/**
 * Follows the turn that any process is running in a session, and says how it ended; with none running, how the latest
 * did. Undefined after leaving early, and for a session with no turn.
 */
export async function attachSession(
  project: Project,
  prefix: string,
  { signal, onEvent }: AttachOptions,
): Promise<SendResult | undefined> {
  const session = await findSessionHere(project, prefix);
  let followed: string | undefined;
  for await (const events of liveSessionFiles(project.repo, session).follow(signal)) {
    for (const event of events) {
      if (event.kind === "begin") followed = event.entry.id;
      onEvent(event, session);
    }
  }
  if (signal.aborted) return undefined;
  await recoverAbandonedWork(project);
  const { entries } = await readSession(project, session);
  markRead(project.repo, session);
  const entry = entries
    .filter((entry) => entry.kind === "turn" || entry.kind === "shell")
    .findLast(({ id }) => id === (followed ?? id));
  if (!entry) return undefined;
  const error =
    entry.error && new UserError("turn-failed", entry.error, `see \`skein session show ${session}\``);
  return { session, entry, status: entry.status, text: textOf(entry), error: error || undefined };
}
