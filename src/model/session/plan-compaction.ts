import { capText } from "../capped-text.js";
import { estimateMessage } from "../estimate-tokens.js";
import type { Message } from "./context.js";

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
