import type { Message } from "./session/context.js";

// Han, kana, hangul, and their punctuation and full-width forms.
const CJK = /[\u1100-\u11ff\u2e80-\ua4cf\uac00-\ud7af\uf900-\ufaff\uff00-\uffef\u{20000}-\u{3ffff}]/gu;

/** One token for each CJK character, and one for each four others. */
export function estimateTokens(text: string): number {
  const runs = text.split(CJK);
  return runs.reduce((sum, run) => sum + Math.ceil(run.length / 4), runs.length - 1);
}

export function estimateMessage(message: Message): number {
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

export function estimateMessages(messages: readonly Message[]): number {
  return messages.reduce((sum, message) => sum + estimateMessage(message), 0);
}
