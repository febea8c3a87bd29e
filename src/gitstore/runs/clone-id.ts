import { join } from "node:path";
import { newId } from "../../model/ids.js";
import { settledValue } from "../files.js";
import type { Repository } from "../repository.js";

/** Names this clone as a run's owner, and says nothing else about it. */
export function cloneId(repo: Repository): string {
  return settledValue(join(repo.localDir, "clone"), newId);
}
