import { findEnvFiles, learnEnvFiles } from "../../gitstore/secrets.js";
import type { EntryRecorder, OwnedSession } from "../../gitstore/sessions/owned-session.js";
import { changesSince, takeSnapshot } from "../../gitstore/worktrees/snapshots.js";
import type { Worktree } from "../../gitstore/worktrees/worktree.js";
import { beginWriting, type Writer } from "../../gitstore/worktrees/writers.js";
import { messageOf } from "../../model/user-error.js";
import { ancestorsOf, parentTurns } from "../agents/parent-turns.js";

export interface ChangeTracker {
  beforeChange(): Promise<void>;
  /** Records the patch, and commits the work if it is on a skein branch. */
  finish(): Promise<void>;
}

/** Costs nothing for an entry that never calls `beforeChange`. */
export function trackChanges(
  session: OwnedSession,
  worktree: Worktree,
  recorder: EntryRecorder,
): ChangeTracker {
  const { project } = session;
  const { entry } = recorder.progress;
  let writer: Writer | undefined;
  let started: Promise<void> | undefined;

  async function start(): Promise<void> {
    const parent = parentTurns.get(session.header.id);
    const ancestors = parent ? [parent, ...ancestorsOf(parent)].map((turn) => turn.session.header.id) : [];
    writer = beginWriting(project.repo, worktree.id, session.header.id, ancestors);
    const [before, envFiles, redactor] = await Promise.all([
      takeSnapshot(project.repo, worktree).catch((error) =>
        project.warn(`changes to files will not be recorded: ${messageOf(error)}`),
      ),
      findEnvFiles(worktree.path),
      project.redactor(),
    ]);
    learnEnvFiles(redactor, envFiles);
    if (before) recorder.emit({ kind: "update", fields: { snapshots: { before } } });
  }

  return {
    beforeChange() {
      started ??= start();
      return started;
    },
    async finish() {
      if (!writer) return;
      try {
        const changes = entry.snapshots ? await changesSince(project, worktree, entry.snapshots.before) : {};
        recorder.emit({
          kind: "update",
          fields: changes.files && writer.overlapped() ? { ...changes, overlapped: true } : changes,
        });
      } finally {
        writer.end();
      }
      if (!worktree.branch) return;
      const { commitEntryWork } = await import("../../gitstore/worktrees/commit-entry-work.js");
      const commit = await commitEntryWork(project, session, worktree, entry);
      if (commit) recorder.emit({ kind: "update", fields: { commit } });
    },
  };
}
