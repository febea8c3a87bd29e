import { basename, dirname } from "node:path";
import type { Repository } from "../repository.js";

/** The name of the first checkout's folder, so that it is the same from every worktree. */
export function projectName({ commonDir }: Repository): string {
  return basename(commonDir) === ".git" ? basename(dirname(commonDir)) : basename(commonDir, ".git");
}
