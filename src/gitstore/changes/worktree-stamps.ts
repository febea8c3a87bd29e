import { createHash } from "node:crypto";
import { lstatSync } from "node:fs";
import { join } from "node:path";
import { ObjectCache } from "../record/cache.js";
import type { Project } from "../record/project.js";
import { ifPresent } from "../system/files.js";
import { readStatus } from "../worktrees/status.js";
import type { Worktree } from "../worktrees/worktree.js";
import { findDesignBranch } from "./design-branch.js";

/** The stamps that the watcher last took, by worktree. */
export const watchedStamps = ({ repo }: Project) => new ObjectCache<string>(repo, "worktree-stamps");

/** A text that changes whenever the files of a skein worktree do, or those of its design. It stores nothing. */
export async function stampFiles(project: Project, worktree: Worktree): Promise<string> {
  try {
    const design = await findDesignBranch(project, worktree.id);
    const hash = createHash("sha1");
    for (const { path: root } of design?.worktree ? [worktree, design.worktree] : [worktree]) {
      const { head, files } = await readStatus(root);
      hash.update(`${head}`);
      for (const { path } of files) {
        const stats = ifPresent(() => lstatSync(join(root, path)));
        hash.update(`\0${path} ${stats?.size} ${stats?.ctimeMs}`);
      }
    }
    return hash.digest("base64url");
  } catch {
    return "unreadable";
  }
}
