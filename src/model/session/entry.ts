import { newId } from "../base/ids.js";
import type { Entry, Note, Reply, Turn, Usage } from "../generated/entry.js";
import { alreadyRedacted, type Redacted } from "../secrets/redacted.js";

export type * from "../generated/entry.js";
export type { Origin, SessionHeader, SessionStatus, WorktreeRef } from "../generated/session.js";

/** The fields that make a new entry follow the chain's last. */
export function nextLink(entries: readonly Entry[]): Pick<Entry, "id" | "parent" | "started"> {
  return { id: newId(), parent: entries.at(-1)?.id ?? null, started: new Date().toISOString() };
}

/** `position` counts from 1. The id keeps two clones from writing different files under one name. */
export function entryFileName(position: number, entry: Entry): string {
  return `${String(position).padStart(4, "0")}-${entry.id}.md`;
}

/** Turn N of a session is item N - 1 of this list. */
export function turnsOf(entries: readonly Entry[]): Turn[] {
  return entries.filter((entry) => entry.kind === "turn");
}

export function repliesOf(turn: Turn): Reply[] {
  return turn.steps.filter((step) => step.kind === "reply");
}

/** A note of who answered a request for permission, what a provider refused or whom a hook asked. The model is not sent it. */
export const isForPeople = (note: Note) => ["permission", "provider", "hook"].includes(note.source);

/** The agent's last words in a turn. */
export function answerOf(turn: Turn): Redacted {
  return repliesOf(turn).findLast((reply) => reply.text !== "")?.text ?? alreadyRedacted("");
}

/** One item for each model request that the entry paid for. */
export function usagesOf(entry: Entry): Usage[] {
  const sources = entry.kind === "turn" ? entry.steps : [entry];
  return sources
    .map((source) => ("usage" in source ? source.usage : undefined))
    .filter((usage) => usage !== undefined);
}

/** For a fork's copy of an entry, which the parent has paid for. */
export function dropUsage(entry: Entry): void {
  for (const part of entry.kind === "turn" ? entry.steps : [entry]) if ("usage" in part) delete part.usage;
}

/** `cost` covers the priced requests, and is absent when none was. */
export function sumUsage(usages: readonly Usage[]): Usage {
  const sum: Usage = { input: 0, cached: 0, output: 0, total: 0 };
  for (const usage of usages) {
    sum.input += usage.input;
    sum.cached += usage.cached;
    sum.output += usage.output;
    sum.total += usage.total;
    if (usage.cacheWrite) sum.cacheWrite = (sum.cacheWrite ?? 0) + usage.cacheWrite;
    if (usage.cost !== undefined) sum.cost = Math.round(((sum.cost ?? 0) + usage.cost) * 1e9) / 1e9;
    if (usage.estimated) sum.estimated = true;
  }
  const lacksPrice = ({ cost, total, unpriced }: Usage) => unpriced || (cost === undefined && total > 0);
  if (sum.cost !== undefined && usages.some(lacksPrice)) sum.unpriced = true;
  return sum;
}

/** The model said nothing, so sending the same message again is the way on. */
export function failedOutright(entry: Entry): boolean {
  return entry.kind === "turn" && entry.status === "failed" && repliesOf(entry).length === 0;
}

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

/** Whether the next message is in plan mode unless it says otherwise. Only the person ends that mode. */
export function isPlanning(entries: readonly Entry[]): boolean {
  return turnsOf(currentConversation(entries)).at(-1)?.mode === "plan";
}

/** Whether the message with this receipt began the entry, or steered it. */
export function holdsReceipt(entry: Entry, receipt: string): boolean {
  const parts = entry.kind === "turn" ? [entry, ...entry.steps] : [entry];
  return parts.some((part) => "receipt" in part && part.receipt === receipt);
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
