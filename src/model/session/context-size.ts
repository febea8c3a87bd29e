import { estimateMessages, estimateTokens } from "../estimate-tokens.js";
import { contextOf } from "./context.js";
import { currentConversation } from "./conversations.js";
import type { Entry, Usage } from "./entry.js";

/** Leaves room for the next reply. */
const FULL = 0.85;

/** The usage of the latest request, unless a compaction followed, and an estimate of what was added since. */
function latestUsage(entries: readonly Entry[]): { usage: Usage; added: number } | undefined {
  let added = 0;
  for (const entry of currentConversation(entries).reverse()) {
    if (entry.kind === "compaction") return undefined;
    if (entry.kind === "shell" && !entry.private) added += estimateTokens(entry.command + entry.output);
    if (entry.kind !== "turn") continue;
    for (const step of entry.steps.toReversed()) {
      if (step.kind === "summary") return undefined;
      if (step.kind === "reply" && step.usage) return { usage: step.usage, added };
      added += estimateTokens(step.kind === "result" ? step.output : step.text);
    }
    added += estimateTokens(entry.user);
  }
  return undefined;
}

/** How full the context is: the provider's latest total, which is not a delta, or else an estimate. */
export function contextSize(entries: readonly Entry[]): { tokens: number; estimated: boolean } {
  const usage = latestUsage(entries)?.usage;
  return usage && !usage.estimated
    ? { tokens: usage.total, estimated: false }
    : { tokens: estimateMessages(contextOf(entries)), estimated: true };
}

export function isNearLimit(entries: readonly Entry[], contextWindow: number | undefined): boolean {
  if (!contextWindow) return false;
  const latest = latestUsage(entries);
  return (
    (latest ? latest.usage.total + latest.added : estimateMessages(contextOf(entries))) > FULL * contextWindow
  );
}
