import { join } from "node:path";
import { UserError } from "../../model/user-error.js";
import { holderOf, type Release, tryLock } from "../live/lock.js";
import type { Repository } from "../repository.js";

export const watcherLockFile = (repo: Repository) => join(repo.localDir, "watcher.lock");

export const livingWatcher = (repo: Repository) => holderOf(watcherLockFile(repo));

export function becomeWatcher(repo: Repository): Release {
  const release = tryLock(watcherLockFile(repo));
  if (release) return release;
  throw new UserError(
    "already-watching",
    `process ${livingWatcher(repo)?.pid} is already watching this clone`,
    "one watcher serves all its worktrees; stop that one first if you want it here",
  );
}
