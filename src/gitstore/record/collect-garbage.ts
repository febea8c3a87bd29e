import { spawn } from "node:child_process";
import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { listIfPresent } from "../files.js";
import { environmentWithoutGitLocation } from "../git.js";
import type { Repository } from "../repository.js";

/** Git's own estimate of 6,700 loose objects: more than this many in one of the 256 folders. */
const LOOSE_IN_SAMPLE = 27;
const QUIET_MS = 60_000;

/** Starts `git gc --auto` in the background, but only when it is likely to have work. */
export function collectGarbageIfDue(repo: Repository): void {
  if (listIfPresent(join(repo.commonDir, "objects/17")).length <= LOOSE_IN_SAMPLE) return;
  const stamp = join(repo.localDir, "gc-started");
  if (Date.now() - (statSync(stamp, { throwIfNoEntry: false })?.mtimeMs ?? 0) < QUIET_MS) return;
  writeFileSync(stamp, "");
  const options = { env: environmentWithoutGitLocation(), detached: true, stdio: "ignore" } as const;
  // Housekeeping that fails costs only disk space.
  spawn("git", ["-C", repo.root, "gc", "--auto", "--quiet"], options)
    .on("error", () => {})
    .unref();
}
