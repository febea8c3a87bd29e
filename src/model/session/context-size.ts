import { capText } from "../base/limits.js";
import { contextOf, type Message } from "./context.js";
import { currentConversation, type Entry, type Step, type Usage } from "./entry.js";

// Han, kana, hangul, and their punctuation and full-width forms.
const CJK = /[\u1100-\u11ff\u2e80-\ua4cf\uac00-\ud7af\uf900-\ufaff\uff00-\uffef\u{20000}-\u{3ffff}]/gu;

/** One token for each CJK character, and one for each four others. */
export function estimateTokens(text: string): number {
  const runs = text.split(CJK);
  return runs.reduce((sum, run) => sum + Math.ceil(run.length / 4), runs.length - 1);
}

function estimateMessage(message: Message): number {
  switch (message.role) {
    case "user":
      return estimateTokens(message.text);
    case "tool":
      return estimateTokens(message.result.output);
    case "assistant":
      return estimateTokens(
        message.reply.text + message.reply.calls.map((call) => call.name + call.input).join(""),
      );
  }
}

/** Each step of a turn weighs all the earlier ones again. */
const estimates = new WeakMap<Message, number>();

export function estimateMessages(messages: readonly Message[]): number {
  let sum = 0;
  for (const message of messages) {
    if (!estimates.has(message)) estimates.set(message, estimateMessage(message));
    sum += estimates.get(message) ?? 0;
  }
  return sum;
}

/** The share of a window at which it counts as full, which leaves room for the next reply. */
export const FULL = 0.85;

/** The usage of the latest request, unless a compaction followed, and an estimate of what was added since. */
function latestUsage(entries: readonly Entry[]): { usage: Usage; added: number } | undefined {
  let added = 0;
  for (const entry of currentConversation(entries).reverse()) {
    if (entry.kind === "compaction") return undefined;
    if (entry.kind === "shell" && !entry.private) added += estimateTokens(entry.command + entry.output);
    if (entry.kind !== "turn") continue;
    for (let index = entry.steps.length - 1; index >= 0; index--) {
      const step = entry.steps[index] as Step;
      if (step.kind === "summary") return undefined;
      if (step.kind === "reply" && step.usage) return { usage: step.usage, added };
      if (step.kind === "clearing") added -= step.tokens;
      else added += estimateTokens(step.kind === "result" ? step.output : step.text);
    }
    added += estimateTokens(entry.user);
  }
  return undefined;
}

/** How full the context is: the provider's latest total, which is not a delta, or else an estimate. */
export function contextSize(entries: readonly Entry[]): { tokens: number; estimated: boolean } {
  const usage = latestUsage(entries)?.usage;
  return usage
    ? { tokens: usage.total, estimated: usage.estimated === true }
    : { tokens: estimateMessages(contextOf(entries)), estimated: true };
}

export function isNearLimit(entries: readonly Entry[], contextWindow: number | undefined): boolean {
  if (!contextWindow) return false;
  const latest = latestUsage(entries);
  return (
    (latest ? latest.usage.total + latest.added : estimateMessages(contextOf(entries))) > FULL * contextWindow
  );
}

/** A summary needs the gist of a tool's output, not all of it. */
const OUTPUT_KEPT = 3000;

/**
 * How many of the first messages to summarise so that about `keptTokens` stay. The cut never parts a
 * reply from its results, and a message that has had no reply yet always stays.
 */
export function compactionCut(messages: readonly Message[], keptTokens: number): number {
  let cut = messages.length;
  const last = messages.at(-1);
  if (last?.role === "user") cut--;
  let tokens = 0;
  for (let index = messages.length - 1; index > 0; index--) {
    const message = messages[index] as Message;
    tokens += estimateMessage(message);
    if (tokens > keptTokens) break;
    if (message.role !== "tool") cut = index;
  }
  return cut;
}

/** Messages as plain text, so that the summary request has no tool calls to pair and can be cut anywhere. */
export function messagesAsText(messages: readonly Message[]): string {
  const parts = messages.map((message) => {
    if (message.role === "user") return `USER: ${message.text}`;
    if (message.role === "tool")
      return `RESULT OF ${message.result.name}: ${capText(message.result.output, OUTPUT_KEPT)}`;
    const calls = message.reply.calls.map(
      ({ name, input }) => `\nCALL ${name} ${capText(input, OUTPUT_KEPT)}`,
    );
    return `ASSISTANT: ${message.reply.text}${calls.join("")}`;
  });
  return parts.join("\n\n");
}
