import { assertNoOverlap, choosePaths } from "../../gitstore/changes/choose-paths.js";
import { changesOf, isOpaque, replayChanges, reversed } from "../../gitstore/changes/replay-changes.js";
import { assertNoOperation } from "../../gitstore/changes/user-commit.js";
import { isIgnoreFile, restoreFiles } from "../../gitstore/changes/write-files.js";
import type { Project } from "../../gitstore/project.js";
import { type OwnedSession, withSession } from "../../gitstore/sessions/owned-session.js";
import { assertIdle } from "../../gitstore/worktrees/bring-in.js";
import { commitEntryWork } from "../../gitstore/worktrees/commit-entry-work.js";
import { withWorktreeLock } from "../../gitstore/worktrees/commit-worktree.js";
import { filesInTheWay } from "../../gitstore/worktrees/merge-worktree.js";
import { versionsIn } from "../../gitstore/worktrees/snapshot-store.js";
import { changesSince, takeSnapshot } from "../../gitstore/worktrees/snapshots.js";
import { pathsOf } from "../../gitstore/worktrees/status.js";
import type { Worktree } from "../../gitstore/worktrees/worktree.js";
import { lengthAtTurn, snapshotsOf } from "../../model/changes/turn-position.js";
import { nameSome } from "../../model/name-some.js";
import { type Entry, nextLink, type Rewind } from "../../model/session/entry.js";
import { UserError } from "../../model/user-error.js";
import { assertOpen } from "../turn/assert-open.js";
import { workplaceOf } from "../turn/record-entry.js";

export interface RewindOptions {
  /** Put back only these files or folders. */
  paths?: readonly string[];
  /** Default: true. Otherwise only the context goes back. */
  files?: boolean;
}

export interface Rewound {
  session: string;
  files: string[];
  commit?: string;
}

/** Puts files and context back to the end of a turn, to the beginning (0), or to before the last rewind. */
export function rewindSession(
  project: Project,
  prefix: string,
  to: number | "undo",
  options: RewindOptions = {},
): Promise<Rewound> {
  return withSession(project, prefix, async (session) => {
    await assertOpen(session);
    return rewindOwned(session, to, options);
  });
}

export async function rewindOwned(
  session: OwnedSession,
  to: number | "undo",
  { paths = [], files = true }: RewindOptions,
): Promise<Rewound> {
  const { project, header, entries } = session;
  const length =
    to === "undo" ? entries.findLastIndex(({ kind }) => kind === "rewind") : lengthAtTurn(session, to);
  if (length < 0)
    throw new UserError(
      "no-rewind",
      `session ${header.id} has no rewind to undo`,
      `see \`skein session show ${header.id}\``,
    );
  if (length === entries.length) return { session: header.id, files: [] };
  const { worktree, redactor } = await workplaceOf(session);
  const later = entries.slice(length);
  const command = `skein session rewind ${header.id} ${to === "undo" ? "--undo" : to}`;
  const changes = files
    ? await withWorktreeLock(project, worktree, () => undoChanges(session, worktree, later, paths, command))
    : {};
  const author = redactor.redact(project.record.identity.name);
  const marker: Rewind = {
    kind: "rewind",
    ...nextLink(entries),
    to: entries[length - 1]?.id ?? null,
    author,
    ...changes,
  };
  if (marker.files) marker.commit = await commitEntryWork(project, session, worktree, marker);
  await session.append([marker]);
  return { session: header.id, files: marker.files ?? [], commit: marker.commit };
}

/** Works out every file's new content first, so that a conflict changes none. Repeating it after a crash is harmless. */
async function undoChanges(
  { project, header }: OwnedSession,
  worktree: Worktree,
  entries: readonly Entry[],
  paths: readonly string[],
  command: string,
): Promise<Pick<Rewind, "snapshots" | "files" | "patch">> {
  const { repo } = project;
  if (entries.some((entry) => snapshotsOf(entry) && !snapshotsOf(entry)?.after))
    project.warn("the changes of some turns were not recorded, and stay");
  const all = reversed(await changesOf(repo, header.id, entries));
  if (all.length === 0) return {};
  assertIdle(project, worktree);
  assertNoOperation(worktree);

  const named = paths.length > 0 ? choosePaths(repo, worktree.path, paths, pathsOf(all)) : () => true;
  const chosen = all.filter(({ path }) => named(path));
  if (worktree.branch && paths.length === 0 && entries.some(resolvedConflicts))
    throw new UserError(
      "rewind-past-update",
      "a later turn resolved the conflicts of an update, and rewinding would commit their markers",
      `name the files to put back (${command} FILE...), or start again from there with \`skein session fork --at\``,
    );
  const opaque = new Set(pathsOf(chosen.filter(isOpaque)));
  const before = await takeSnapshot(repo, worktree);
  const { deltas, conflicts } = await replayChanges(
    repo,
    chosen.filter(({ path }) => !opaque.has(path)),
    await versionsIn(repo, before),
  );
  if (paths.length === 0) assertNoOverlap(entries, pathsOf(deltas), command);
  // A file that is on disk but not in the snapshot is ignored now. If the session hid it, it only needs uncovering.
  const hidden = new Set(filesInTheWay(worktree.path, deltas));
  const contested = [...conflicts, ...(deltas.some(isIgnoreFile) ? [] : hidden)];
  if (contested.length > 0)
    throw new UserError(
      "rewind-conflict",
      `rewinding would undo edits that the session did not make, in ${nameSome(contested)}; nothing was changed`,
      `name the files to put back (${command} FILE...), add --no-files, or try it aside with \`skein session fork --at\``,
    );
  if (opaque.size > 0)
    project.warn(`${nameSome([...opaque])} stayed as it is: snapshots hold no large files or submodules`);
  const isFree = (path: string) =>
    path.split("/").every((_name, depth, names) => !hidden.has(names.slice(0, depth + 1).join("/")));
  await restoreFiles(
    repo,
    worktree.path,
    deltas.filter(({ path }) => isFree(path)),
  );
  return changesSince(project, worktree, before);
}

const resolvedConflicts = (entry: Entry) => "patch" in entry && /^-<{7} HEAD\r?$/m.test(entry.patch ?? "");
