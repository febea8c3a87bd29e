import type { SessionSummary } from "./session.js";

/** A session's subagents and theirs, whose cost counts towards its own. */
export function descendantsOf<Summary extends Pick<SessionSummary, "header">>(
  summaries: readonly Summary[],
  id: string,
): Summary[] {
  const subagents = summaries.filter(({ header }) => header.origin?.kind === "subagent" && header.id !== id);
  const ids = new Set([id]);
  for (const parent of ids) {
    for (const { header } of subagents) if (header.origin?.session === parent) ids.add(header.id);
  }
  return subagents.filter(({ header }) => ids.has(header.id));
}
