import { effectiveEntries } from "../session/conversations.js";
import type { Entry } from "../session/entry.js";

/**
 * The copy of a conversation that a fork starts with. Ids stay, since compactions refer to them.
 * Private runs are left behind, and so is usage, which the parent has already paid for.
 */
export function carryEntries(entries: readonly Entry[]): Entry[] {
  const kept = structuredClone(
    effectiveEntries(entries).filter((entry) => !(entry.kind === "shell" && entry.private)),
  );
  kept.forEach((entry, index) => {
    entry.parent = kept[index - 1]?.id ?? null;
    if ("receipt" in entry) delete entry.receipt;
    for (const part of entry.kind === "turn" ? entry.steps : [entry]) {
      if ("usage" in part) delete part.usage;
      if ("sessions" in part) delete part.sessions;
    }
  });
  return kept;
}
