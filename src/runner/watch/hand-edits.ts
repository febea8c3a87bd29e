import { stampFiles, watchedStamps } from "../../gitstore/changes/worktree-stamps.js";
import type { Project } from "../../gitstore/record/project.js";
import { listWorktrees } from "../../gitstore/worktrees/worktree.js";

/** After taking a millisecond, it rests for this many, so that many or large worktrees leave the machine free. */
const REST = 30;

/** The function says whether any skein worktree's files have changed since it last looked, and notes their stamps. */
export function handEditFinder(project: Project, signal: AbortSignal): () => Promise<boolean> {
  let known = new Map<string, string>();
  let notBefore = 0;
  // An earlier watcher's are out of date.
  watchedStamps(project).replace(known);
  return async () => {
    const started = performance.now();
    if (started < notBefore) return false;
    const stamps = new Map<string, string>();
    for (const worktree of listWorktrees(project.repo).filter(({ branch }) => branch)) {
      if (signal.aborted) return false;
      stamps.set(worktree.id, await stampFiles(project, worktree));
    }
    notBefore = performance.now() + (performance.now() - started) * REST;
    if (stamps.size === known.size && [...stamps].every(([id, stamp]) => known.get(id) === stamp))
      return false;
    known = stamps;
    watchedStamps(project).replace(stamps);
    return true;
  };
}
