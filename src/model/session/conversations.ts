import type { Entry } from "./entry.js";

/** The entries that count now: a rewind drops those after its target, and a later rewind can bring them back. */
export function effectiveEntries(entries: readonly Entry[]): Entry[] {
  const effective: Entry[] = [];
  let skipTo: string | null | undefined;
  for (const entry of entries.toReversed()) {
    if (skipTo !== undefined && entry.id !== skipTo) continue;
    skipTo = entry.kind === "rewind" ? entry.to : undefined;
    if (entry.kind !== "rewind") effective.push(entry);
  }
  return effective.reverse();
}

export function endsConversation(entry: Entry): boolean {
  return entry.kind === "reset" || (entry.kind === "turn" && entry.run !== undefined);
}

/** The entries that the next message continues from. */
export function currentConversation(entries: readonly Entry[]): Entry[] {
  const effective = effectiveEntries(entries);
  return effective.slice(effective.findLastIndex(endsConversation) + 1);
}

/** All entries in order, split after each one that ends a conversation. */
export function conversationsOf(entries: readonly Entry[]): Entry[][] {
  const conversations: Entry[][] = [];
  let open: Entry[] | undefined;
  for (const entry of entries) {
    if (!open) {
      open = [];
      conversations.push(open);
    }
    open.push(entry);
    if (endsConversation(entry)) open = undefined;
  }
  return conversations;
}
