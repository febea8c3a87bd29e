import type { WorktreeRow } from "../../model/changes/change-status.js";
import type { Project } from "../project.js";
import { listSessions } from "../sessions/list-sessions.js";
import { checkedOutBranch } from "../worktrees/base-branch.js";
import { registrationOf } from "../worktrees/registry.js";
import { listWorktrees } from "../worktrees/worktree.js";
import { refreshChangeSets } from "./refresh-change-sets.js";

/** Every worktree of this clone, the user's own too, with its sessions. */
export async function worktreeRows(project: Project): Promise<WorktreeRow[]> {
  const { repo } = project;
  await refreshChangeSets(project);
  const sessions = await listSessions(project);
  return Promise.all(
    listWorktrees(repo).map(async ({ id, name, path, gitDir, branch, base }) => ({
      id,
      name,
      path,
      branch: branch ?? (await checkedOutBranch(path)) ?? null,
      base: base ?? null,
      state: !branch ? "yours" : registrationOf(repo, id)?.merged ? "merged" : "open",
      current: gitDir === repo.gitDir,
      sessions: sessions.filter(({ header }) => header.worktree.id === id).map(({ header }) => header.id),
    })),
  );
}
