import { copyFileSync, mkdirSync, renameSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { CappedText } from "../../model/capped-text.js";
import { newId } from "../../model/ids.js";
import { LIMITS } from "../../model/limits.js";
import type { EntryUpdate } from "../../model/session/live-entry.js";
import { messageOf } from "../../model/user-error.js";
import { ifPresent } from "../files.js";
import { git, gitFailure, NO_HOOKS, nulSeparated, tryGit } from "../git.js";
import type { Project } from "../project.js";
import type { Repository } from "../repository.js";
import { isEnvFile, learnEnvFiles } from "../secrets.js";
import type { Worktree } from "./worktree.js";

export const snapshotFolder = (repo: Repository) => join(repo.localDir, "snapshots");

/**
 * With this environment git reads snapshots, and writes new objects where no push can reach them,
 * because snapshots hold untracked files unredacted.
 */
export function snapshotEnvironment(repo: Repository): Record<string, string> {
  const objects = join(snapshotFolder(repo), "objects");
  mkdirSync(objects, { recursive: true, mode: 0o700 });
  return {
    GIT_OBJECT_DIRECTORY: objects,
    GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(repo.commonDir, "objects")),
  };
}

/** The id of a tree of the worktree's files as they are now, less ignored ones. The user's index is only read. */
export async function takeSnapshot(repo: Repository, worktree: Worktree): Promise<string> {
  const kept = join(snapshotFolder(repo), `${worktree.id}.index`);
  const index = `${kept}.${newId()}`;
  const env = { ...snapshotEnvironment(repo), GIT_INDEX_FILE: index };
  const settings = [...NO_HOOKS, "-c", "core.splitIndex=false", "-c", "core.safecrlf=false"];
  try {
    copyNewest([kept, join(worktree.gitDir, "index")], index);
    // Status 1 means that some path was passed over, such as a nested repository with no commit.
    const add = [...settings, "add", "--all", "--ignore-errors"];
    const added = await tryGit(worktree.path, add, { env });
    if (added.status !== 0 && added.status !== 1) throw gitFailure(add, added);
    const tree = await git(worktree.path, [...settings, "write-tree", "--missing-ok"], { env });
    ifPresent(() => renameSync(index, kept));
    return tree;
  } finally {
    rmSync(index, { force: true });
  }
}

/** Starting from a recent index saves hashing every file. Git needs its time to spot same-second edits. */
function copyNewest(sources: readonly string[], target: string): void {
  const [newest] = sources
    .flatMap((path) => ifPresent(() => ({ path, time: statSync(path).mtime })) ?? [])
    .sort((a, b) => b.time.getTime() - a.time.getTime());
  if (!newest) return;
  copyFileSync(newest.path, target);
  utimesSync(target, newest.time, newest.time);
}

/** What changed since the snapshot `before`, as the record keeps it. A failure only warns. */
export async function changesSince(
  project: Project,
  worktree: Worktree,
  before: string,
): Promise<EntryUpdate> {
  try {
    const after = await takeSnapshot(project.repo, worktree);
    if (after === before) return { snapshots: { before, after } };
    const env = snapshotEnvironment(project.repo);
    const patch = new CappedText(LIMITS.patch);
    const diff = ["-c", "core.quotePath=false", "diff-tree", "-r", "--no-ext-diff", "--no-textconv"];
    const [redactor, names] = await Promise.all([
      project.redactor(),
      git(worktree.path, [...diff, "--name-only", "-z", before, after], { env }).then(nulSeparated),
      git(worktree.path, [...diff, "--patch", "--find-renames", before, after], {
        env,
        onOutput: (text) => patch.append(text),
      }),
    ]);
    learnEnvFiles(
      redactor,
      names.filter(isEnvFile).map((name) => join(worktree.path, name)),
    );
    const files = names.slice(0, LIMITS.listedFiles).map((name) => redactor.redact(name));
    return { snapshots: { before, after }, files, patch: redactor.redact(patch.toString()) };
  } catch (error) {
    project.warn(`the changes to files were not recorded: ${messageOf(error)}`);
    return {};
  }
}
