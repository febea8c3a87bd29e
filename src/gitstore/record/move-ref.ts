import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { gitFailure, NO_HOOKS, tryGit } from "../git.js";
import type { Repository } from "../repository.js";

/** Git holds a ref's lock for milliseconds; one this old was left by a killed process. */
const STALE_LOCK_MS = 2000;

/** Returns false, changing nothing, unless the ref is still at `from`. Call it under the record's lock. */
export async function moveRef(
  repo: Repository,
  ref: string,
  from: string | undefined,
  to: string,
): Promise<boolean> {
  const settings = ["-c", "core.fsync=reference", "-c", "core.logAllRefUpdates=false"];
  const args = ["--git-dir=.", ...NO_HOOKS, ...settings, "update-ref", "--no-deref", ref, to, from ?? ""];
  const deadline = Date.now() + 5 * STALE_LOCK_MS;
  for (;;) {
    const result = await tryGit(repo.commonDir, args, { env: { LC_ALL: "C" } });
    if (result.status === 0) return true;
    if (/but expected|reference already exists/.test(result.stderr)) return false;
    if (!/File exists|data is locked/.test(result.stderr) || Date.now() > deadline)
      throw gitFailure(args, result);
    const lock = join(repo.commonDir, `${ref}.lock`);
    const lockedAt = statSync(lock, { throwIfNoEntry: false })?.mtimeMs;
    if (lockedAt !== undefined && Math.abs(Date.now() - lockedAt) > STALE_LOCK_MS)
      rmSync(lock, { force: true });
  }
}
