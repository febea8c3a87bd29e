import type { Entry } from "../session/entry.js";
import { CONTINUED, derivedId } from "./entry-builder.js";

/**
 * What a transcript has gained since it was imported, linked to follow what is stored. A stored turn never
 * changes, so its later steps become a turn of their own. `diverged` means that skein has added to it too.
 */
export function unstoredEntries(
  stored: readonly Entry[],
  fresh: readonly Entry[],
): { added: Entry[]; diverged: boolean } {
  const unmatched = new Map(stored.map((entry) => [entry.id, entry]));
  const added: Entry[] = [];
  for (let entry of fresh) {
    let known = unmatched.get(entry.id);
    while (known?.kind === "turn" && entry.kind === "turn" && known.steps.length < entry.steps.length) {
      unmatched.delete(known.id);
      const steps = entry.steps.slice(known.steps.length);
      entry = { ...entry, id: derivedId(entry.id, "rest"), user: CONTINUED, attachments: undefined, steps };
      known = unmatched.get(entry.id);
    }
    if (!unmatched.delete(entry.id))
      added.push({ ...entry, parent: (added.at(-1) ?? stored.at(-1))?.id ?? null });
  }
  return { added, diverged: unmatched.size > 0 };
}
