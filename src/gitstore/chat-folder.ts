import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Project } from "./project.js";
import { readSession } from "./sessions/read-session.js";
import { findWorktreeByName, requireWorktree } from "./worktrees/worktree.js";

/** A session's id, or where a session that has no message yet will work. */
export type ChatTarget = string | { worktree?: string; folder?: string };

/** The folder that paths in a chat's messages are relative to, and the top of its worktree. */
export async function chatFolder(
  project: Project,
  target: ChatTarget,
): Promise<{ root: string; cwd: string }> {
  const { repo } = project;
  let root = repo.root;
  let folder: string;
  if (typeof target === "string") {
    const { header } = await readSession(project, target);
    root = requireWorktree(repo, header.worktree).path;
    folder = header.folder;
  } else {
    if (target.worktree !== undefined) root = findWorktreeByName(repo, target.worktree).path;
    folder = target.folder ?? repo.folder;
  }
  return { root, cwd: existsSync(join(root, folder)) ? join(root, folder) : root };
}
