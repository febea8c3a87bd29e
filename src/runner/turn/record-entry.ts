import { setMaxListeners } from "node:events";
import { statSync } from "node:fs";
import { join } from "node:path";
import { applyNotSecrets, envFilesIn, learnEnvFiles } from "../../gitstore/config/secrets.js";
import { joinWorkspace } from "../../gitstore/config/workspaces.js";
import { withoutLocalPaths } from "../../gitstore/git/repository.js";
import { markUnread } from "../../gitstore/live/local-state.js";
import { rememberLatestSession } from "../../gitstore/sessions/list-sessions.js";
import type { EntryRecorder, OwnedSession } from "../../gitstore/sessions/owned-session.js";
import { requireWorktree, type Worktree } from "../../gitstore/worktrees/worktree.js";
import { messageOf, systemHint, UserError } from "../../model/base/errors.js";
import type { Redactor } from "../../model/secrets/redactor.js";
import type { Entry, TurnStatus } from "../../model/session/entry.js";
import type { LiveEntry } from "../../model/session/live-entry.js";
import type { ActiveTurn, ChangeMarks, EntryControls, TurnEnding } from "./active-turn.js";
import { trackChanges } from "./track-changes.js";

export interface Workplace {
  worktree: Worktree;
  cwd: string;
  redactor: Redactor;
}

export interface EntryOutcome {
  entry: Entry;
  status: TurnStatus;
  /** Why it failed or was blocked; its message is redacted. */
  error?: UserError;
}

interface EntryWork extends Pick<EntryRecorder, "emit">, ChangeMarks {
  entry: LiveEntry;
  signal: AbortSignal;
}

/** Where a session's work happens, with the secrets that lie there known. */
export async function workplaceOf({ project, header }: OwnedSession): Promise<Workplace> {
  const worktree = requireWorktree(project.repo, header.worktree);
  const inFolder = join(worktree.path, header.folder);
  // A new worktree lacks a folder that held only untracked files.
  const cwd = statSync(inFolder, { throwIfNoEntry: false })?.isDirectory() ? inFolder : worktree.path;
  const redactor = await applyNotSecrets(project, worktree.path);
  learnEnvFiles(redactor, new Set([...envFilesIn(worktree.path), ...envFilesIn(cwd)]));
  return { worktree, cwd, redactor };
}

/** Journals a turn or shell run while `work` does it, and commits it however it ends. */
export async function recordEntry(
  session: OwnedSession,
  { worktree, redactor }: Workplace,
  draft: LiveEntry,
  controls: EntryControls & { parent?: ActiveTurn },
  work: (work: EntryWork) => Promise<TurnEnding>,
): Promise<EntryOutcome> {
  const { project, header } = session;
  const recorder = session.begin(draft, (event, entry) => controls.onEvent?.(event, entry, header.id));
  const { finish, ...marks } = trackChanges(session, worktree, recorder, controls.parent);
  const ending = await stoppable(
    session,
    controls.signal,
    async (signal): Promise<TurnEnding | { status: "interrupted" }> => {
      try {
        rememberLatestSession(project, header);
        await joinWorkspace(project.repo);
        return await work({
          entry: recorder.progress.entry,
          emit: recorder.emit,
          signal,
          ...marks,
        });
      } catch (cause) {
        if (signal.aborted) return { status: "interrupted" };
        const error =
          cause instanceof UserError
            ? cause
            : new UserError(
                "turn-failed",
                messageOf(cause),
                systemHint(cause) ?? "fix that, then send the message again",
              );
        return { status: "failed", error };
      }
    },
  );
  const error = "error" in ending ? ending.error : undefined;
  const reason = error && redactor.redact(withoutLocalPaths(error.message, project.repo, worktree.path));
  if (error) error.message = redactor.redact(error.message);
  try {
    try {
      recorder.emit({
        kind: "update",
        fields: { status: ending.status, ended: new Date().toISOString(), error: reason },
      });
    } finally {
      await finish();
    }
    // Whoever shows the entry marks it read.
    markUnread(project.repo, header.id);
    return { entry: await recorder.commit(), status: ending.status, error };
  } catch (cause) {
    // Throwing would tell the caller to send the message again, and the work would be done twice.
    const message = redactor.redact(`this is in the journal but not yet in the record: ${messageOf(cause)}`);
    const hint = `${systemHint(cause) ?? "fix that"}; any skein command then commits it`;
    return {
      entry: recorder.progress.finished(),
      status: "failed",
      error: new UserError("not-committed", message, hint),
    };
  }
}

/** Gives `work` a signal that both the caller's signal and `skein session stop` abort. */
export async function stoppable<T>(
  session: OwnedSession,
  outer: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const stopper = new AbortController();
  // Each parallel tool call and subagent listens.
  setMaxListeners(0, stopper.signal);
  const stop = () => stopper.abort();
  if (outer?.aborted) stop();
  outer?.addEventListener("abort", stop);
  const stopListening = session.claim.listen((message) => message.kind === "stop" && stop());
  try {
    return await work(stopper.signal);
  } finally {
    stopListening();
    outer?.removeEventListener("abort", stop);
  }
}
