import { refreshChangeSets } from "../../gitstore/changes/refresh-change-sets.js";
import { git, NO_HOOKS, tryGit } from "../../gitstore/git.js";
import type { OwnedSession } from "../../gitstore/sessions/owned-session.js";
import { registrationOf } from "../../gitstore/worktrees/registry.js";
import { findWorktreeById, type Worktree } from "../../gitstore/worktrees/worktree.js";
import { lastCommitOf } from "../../model/changes/turn-position.js";
import { assertWritable } from "../../model/session/read-only.js";

/** Makes sure that a session's linked worktree is here and holds its work, and that the work has not landed. */
export async function openBranch(session: OwnedSession): Promise<void> {
  const { project, header, entries } = session;
  const { id, branch } = header.worktree;
  const check = async () => {
    await refreshChangeSets(project, id);
    const known = registrationOf(project.repo, id);
    const closed = known && !known.borrowed ? { orphaned: known.orphaned } : {};
    assertWritable({
      ...header,
      ...closed,
      merged: header.merged ?? known?.merged,
      abandoned: header.abandoned ?? known?.abandoned,
    });
    // A worktree that has come back has just had its sessions restored.
    if (header.orphaned) Object.assign(header, { status: "active", orphaned: undefined });
  };
  await check();
  if (!branch) return;
  const commit = lastCommitOf(entries);
  const worktree = findWorktreeById(project.repo, id);
  if (worktree) return commit ? catchUp(session, worktree, commit) : undefined;
  const { rebuildWorktree } = await import("./new-worktree.js");
  await rebuildWorktree(project, header.worktree, { commit, start: header.start });
  await check();
}

/** Follows turns that ran in another clone. A commit that the branch once had was dropped here on purpose. */
async function catchUp({ project }: OwnedSession, { path, branch }: Worktree, commit: string): Promise<void> {
  if ((await project.record.objects.read(`refs/heads/${branch}`))?.oid === commit) return;
  if (
    (await git(path, ["log", "--walk-reflogs", "--format=%H", `refs/heads/${branch}`, "--"])).includes(commit)
  )
    return;
  if (
    (await tryGit(path, [...NO_HOOKS, "merge", "--quiet", "--ff-only", "--no-autostash", commit])).status !==
    0
  )
    project.warn(
      `${branch} lacks ${commit.slice(0, 10)}, this session's last commit; if another clone made it, run \`skein sync --code\` there, then \`skein sync\` here`,
    );
}
