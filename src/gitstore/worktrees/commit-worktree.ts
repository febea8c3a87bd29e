import { join } from "node:path";
import { git, NO_HOOKS, tryGit } from "../git.js";
import { identityEnvironment } from "../identity.js";
import { withLock } from "../live/lock.js";
import type { Project } from "../project.js";
import { type Change, commitMessage } from "../record/write-commit.js";
import { headOf, type Worktree } from "./worktree.js";
import { activeWriters } from "./writers.js";

export function withWorktreeLock<T>(
  project: Project,
  worktree: Worktree,
  action: () => Promise<T>,
): Promise<T> {
  return withLock(join(project.repo.localDir, "writers", `${worktree.id}.lock`), action);
}

/**
 * Commits everything in a skein worktree to its branch and returns the commit. It leaves the user's own
 * checkouts alone, and leaves the commit to the last writer while others are active.
 */
export async function commitWorktree(
  project: Project,
  worktree: Worktree,
  message: Pick<Change, "subject" | "trailers">,
): Promise<string | undefined> {
  if (!worktree.branch) return undefined;
  return withWorktreeLock(project, worktree, async () => {
    if (activeWriters(project.repo, worktree.id).length > 0) return undefined;
    await git(worktree.path, ["add", "--all"]);
    if ((await tryGit(worktree.path, ["diff", "--cached", "--quiet"])).status === 0) return undefined;
    const env = identityEnvironment(await project.record.identity());
    const args = [
      ...NO_HOOKS,
      "-c",
      "gc.auto=0",
      "commit",
      "--quiet",
      "--no-gpg-sign",
      "--cleanup=whitespace",
      "--file=-",
    ];
    await git(worktree.path, args, { input: commitMessage(message), env });
    return headOf(worktree);
  });
}
