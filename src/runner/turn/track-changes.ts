import { relative } from "node:path";
import { findEnvFiles, learnEnvFiles } from "../../gitstore/config/secrets.js";
import { warnOnce } from "../../gitstore/record/project.js";
import type { EntryRecorder, OwnedSession } from "../../gitstore/sessions/owned-session.js";
import type { CommitChoices } from "../../gitstore/worktrees/commits/commit-worktree.js";
import { activeWriters, beginWriting, type Writer } from "../../gitstore/worktrees/registry.js";
import { isIgnoreFile, recordWork } from "../../gitstore/worktrees/snapshots/record-work.js";
import {
  preferKeptIndex,
  type Snapshot,
  snapshotOf,
} from "../../gitstore/worktrees/snapshots/take-snapshot.js";
import { WorkWatcher } from "../../gitstore/worktrees/snapshots/watch-work.js";
import { hasSubmodules } from "../../gitstore/worktrees/withheld-files.js";
import type { Worktree } from "../../gitstore/worktrees/worktree.js";
import { messageOf } from "../../model/base/errors.js";
import { type ActiveTurn, type ChangeMarks, lineageOf } from "./active-turn.js";

const NAMED_FILES = 100;

export interface ChangeTracker extends ChangeMarks {
  /** Records the patch, and commits the work if it is on a skein branch. */
  finish(): Promise<void>;
}

/** Costs nothing for an entry that never calls `beforeChange`. */
export function trackChanges(
  session: OwnedSession,
  worktree: Worktree,
  recorder: EntryRecorder,
  parent: ActiveTurn | undefined,
): ChangeTracker {
  const { project } = session;
  const { entry } = recorder.progress;
  let writer: Writer | undefined;
  let started: Promise<void> | undefined;
  let since: Snapshot | undefined;
  let watcher: WorkWatcher | undefined;
  /** Set once any file may have changed, and any secret may be printed. */
  let unbounded: Promise<void> | undefined;
  const files = new Set<string>();

  async function start(): Promise<void> {
    const ancestors = lineageOf(parent).map((turn) => turn.session.header.id);
    writer = beginWriting(project.repo, worktree.id, session.header.id, ancestors);
    watcher = new WorkWatcher(project.repo, worktree, entry.id);
    try {
      since = await snapshotOf(project.repo, worktree, { whenCrowded: async () => [] });
    } catch (error) {
      project.warn(`changes to files will not be recorded: ${messageOf(error)}`);
    }
    if (since) recorder.emit({ kind: "update", fields: { snapshots: { before: since.tree } } });
  }

  async function learnSecrets(): Promise<void> {
    learnEnvFiles(await project.redactor(), await findEnvFiles(worktree.path));
  }

  async function commit(choices?: CommitChoices): Promise<void> {
    const { commitEntryWork } = await import("../../gitstore/worktrees/commits/commit-worktree.js");
    const made = await commitEntryWork(project, session, worktree, entry, choices);
    if (!made) return;
    recorder.emit({ kind: "update", fields: { commit: made } });
    if (choices) preferKeptIndex(project.repo, worktree);
  }

  async function beforeChange(only?: string): Promise<void> {
    started ??= start();
    if (only?.startsWith(`${worktree.path}/`) && files.size < NAMED_FILES)
      files.add(relative(worktree.path, only));
    else unbounded ??= learnSecrets();
    // A file is read last, just before it is written. A scan can run beside the snapshot.
    const watched = only ? started.then(() => watcher?.beforeWrite(only)) : watcher?.beforeCommand();
    const warn = (error: unknown) =>
      warnOnce(project, `some changes to files will not be recorded: ${messageOf(error)}`);
    await Promise.all([started, unbounded, watched?.catch(warn)]);
  }

  return {
    expectChange() {
      started ??= start();
      unbounded ??= learnSecrets();
      // A failure comes up again when the call is run.
      Promise.all([started, unbounded]).catch(() => {});
    },
    beforeChange,
    beforeHook: async () => unbounded && beforeChange(),
    // All that changes in a skein worktree is committed with the turn, so its patch should have it too.
    afterCalls: () => watcher?.afterCalls(!worktree.branch),
    async finish() {
      if (!writer || !watcher) return;
      let early: Promise<void> | undefined;
      let overlapped = false;
      const work = watcher.finish();
      // A commit during the last scan would muddle it. Its failure is reported with the patch.
      const scanned = work.catch(() => {});
      /** A lone writer commits while its snapshot is stored, and looks only at the files that the snapshots found. */
      const onListed = (uncommitted: string[]) => {
        const only = [...new Set([...(since?.uncommitted ?? []), ...uncommitted])];
        // Git cannot be given a name that is not UTF-8.
        const nameable = only.length <= NAMED_FILES && !only.join().includes("\ufffd");
        // What a changed rule uncovers is known only later, and a snapshot does not look into submodules.
        const isPlain = !only.some((path) => isIgnoreFile({ path })) && !hasSubmodules(worktree);
        if (worktree.branch && nameable && isPlain && activeWriters(project.repo, worktree.id).length === 1) {
          early = scanned.then(() => commit({ only, force: true }));
          // It is awaited below.
          early.catch(() => {});
        }
      };
      try {
        // A turn may end while its first snapshot is still being taken.
        await started;
        const shortcut = since && !unbounded ? { since, files: [...files] } : undefined;
        const changes = since
          ? await recordWork(project, worktree, entry.id, since, work, { shortcut, onListed })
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
