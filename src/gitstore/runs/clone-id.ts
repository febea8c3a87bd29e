import { mkdirSync, readlinkSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { newId } from "../../model/ids.js";
import { codeOf } from "../../model/user-error.js";
import { ifPresent } from "../files.js";
import type { Repository } from "../repository.js";

/** Names this clone as a run's owner, and says nothing else about it. */
export function cloneId(repo: Repository): string {
  const path = join(repo.localDir, "clone");
  const known = ifPresent(() => readlinkSync(path));
  if (known) return known;
  mkdirSync(repo.localDir, { recursive: true });
  try {
    symlinkSync(newId(), path);
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
  return readlinkSync(path);
}
