import { existsSync } from "node:fs";
import { join } from "node:path";
import { git, nulSeparated } from "./git.js";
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

/** The files and folders of a chat's worktree that git does not ignore, from its folder, the nearest first. */
export async function mentionablePaths(project: Project, target: ChatTarget): Promise<string[]> {
  const { root, cwd } = await chatFolder(project, target);
  const listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", root];
  const [present, deleted] = await Promise.all([
    git(cwd, listing),
    git(cwd, ["ls-files", "-z", "--deleted", "--", root]),
  ]);
  const gone = new Set(nulSeparated(deleted));
  const depths: Set<string>[] = [];
  for (const file of nulSeparated(present)) {
    if (gone.has(file)) continue;
    let path = "";
    for (const [depth, name] of file.split(/(?<=\/)/).entries()) {
      path += name;
      depths[depth] ??= new Set();
      depths[depth].add(path);
    }
  }
  return depths.flatMap((paths) => [...paths].sort());
}
