import { relative } from "node:path";
import { findEnvFiles, learnEnvFiles } from "../../gitstore/secrets.js";
import type { EntryRecorder, OwnedSession } from "../../gitstore/sessions/owned-session.js";
import type { CommitChoices } from "../../gitstore/worktrees/commit-worktree.js";
import { preferKeptIndex } from "../../gitstore/worktrees/kept-index.js";
import { changesSince, type Snapshot, snapshotOf } from "../../gitstore/worktrees/snapshots.js";
import type { Worktree } from "../../gitstore/worktrees/worktree.js";
import { activeWriters, beginWriting, type Writer } from "../../gitstore/worktrees/writers.js";
import { messageOf } from "../../model/user-error.js";
import { ancestorsOf, parentTurns } from "../agents/parent-turns.js";

const NAMED_FILES = 100;

export interface ChangeTracker {
  /** `only` is the real path of the one file that is about to change, where that is known. */
  beforeChange(only?: string): Promise<void>;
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
  let since: Snapshot | undefined;
  /** Set once any file may have changed, and any secret may be printed. */
  let unbounded: Promise<void> | undefined;
  const files = new Set<string>();

  async function start(): Promise<void> {
    const parent = parentTurns.get(session.header.id);
    const ancestors = parent ? [parent, ...ancestorsOf(parent)].map((turn) => turn.session.header.id) : [];
    writer = beginWriting(project.repo, worktree.id, session.header.id, ancestors);
    try {
      since = await snapshotOf(project.repo, worktree);
    } catch (error) {
      project.warn(`changes to files will not be recorded: ${messageOf(error)}`);
    }
    if (since) recorder.emit({ kind: "update", fields: { snapshots: { before: since.tree } } });
  }

  async function learnSecrets(): Promise<void> {
    learnEnvFiles(await project.redactor(), await findEnvFiles(worktree.path));
  }

  async function commit(choices?: CommitChoices): Promise<void> {
    const { commitEntryWork } = await import("../../gitstore/worktrees/commit-entry-work.js");
    const made = await commitEntryWork(project, session, worktree, entry, choices);
    if (!made) return;
    recorder.emit({ kind: "update", fields: { commit: made } });
    if (choices) preferKeptIndex(project.repo, worktree);
  }

  return {
    async beforeChange(only) {
      started ??= start();
      if (only?.startsWith(`${worktree.path}/`) && files.size < NAMED_FILES)
        files.add(relative(worktree.path, only));
      else unbounded ??= learnSecrets();
      await Promise.all([started, unbounded]);
    },
    async finish() {
      if (!writer) return;
      let early: Promise<void> | undefined;
      let overlapped = false;
      /** A lone writer commits while its snapshot is stored, and looks only at the files that the snapshots found. */
      const onListed = (uncommitted: string[]) => {
        const only = [...new Set([...(since?.uncommitted ?? []), ...uncommitted])];
        // Git cannot be given a name that is not UTF-8.
        const nameable = only.length <= NAMED_FILES && !only.join().includes("\ufffd");
        if (worktree.branch && nameable && activeWriters(project.repo, worktree.id).length === 1) {
          early = commit({ only, force: true });
          // It is awaited below.
          early.catch(() => {});
        }
      };
      try {
        // A turn may end while its first snapshot is still being taken.
        await started;
        const shortcut = since && !unbounded ? { since, files: [...files] } : undefined;
        const changes = since
          ? await changesSince(project, worktree, since.tree, { shortcut, onListed })
          : {};
        recorder.emit({
          kind: "update",
          fields: changes.files && writer.overlapped() ? { ...changes, overlapped: true } : changes,
        });
        await early;
        overlapped = writer.overlapped();
      } finally {
        writer.end();
      }
      if (worktree.branch && (!early || overlapped)) await commit();
    },
  };
}
