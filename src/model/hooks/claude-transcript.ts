import { aliasesOf } from "../agent/tool-names.js";
import type { Message } from "../session/context.js";
import { parseArguments } from "../session/describe-call.js";

/** The conversation as the JSON lines that hooks expect to find at `transcript_path`. */
export function claudeTranscript(sessionId: string, messages: readonly Message[]): string {
  const lines = messages.map((message) => {
    const type = message.role === "assistant" ? "assistant" : "user";
    return `${JSON.stringify({ type, sessionId, message: { role: type, content: contentOf(message) } })}\n`;
  });
  return lines.join("");
}

function contentOf(message: Message): unknown {
  switch (message.role) {
    case "user":
      return message.text;
    case "tool": {
      const { call, output, status } = message.result;
      return [{ type: "tool_result", tool_use_id: call, content: output, is_error: status !== "ok" }];
    }
    case "assistant": {
      const { text, calls } = message.reply;
      const uses = calls.map(({ id, name, input }) => ({
        type: "tool_use",
        id,
        name: aliasesOf(name)[0],
        input: parseArguments(input),
      }));
      return text ? [{ type: "text", text }, ...uses] : uses;
    }
  }
}
