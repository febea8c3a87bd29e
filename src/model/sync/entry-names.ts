import { createHash } from "node:crypto";
import { idFromBytes } from "../ids.js";

/** The id in the path of an entry's file; undefined for any other path. */
export function entryIdOf(path: string): string | undefined {
  return /^sessions\/..\/[k-z]{12}\/turns\/\d{4,9}-([k-z]{12})\.md$/.exec(path)?.[1];
}

/** The id of the session that these entries move to: the same in every clone, and after a crash. */
export function derivedSessionId(entryPaths: readonly string[]): string {
  return idFromBytes(createHash("sha256").update(entryPaths.toSorted().join("\n")).digest());
}
