import { ChatAccumulator, type Chunk } from "./chat-accumulator.js";
import { endedEarly } from "./classify-failure.js";
import type { Endpoint } from "./endpoint.js";
import { dataUrl, type WireMessage, type WireReply } from "./history.js";
import type { RawReply } from "./model.js";
import { streamEvents } from "./openai-client.js";
import type { Dialect } from "./presets.js";
import { textOf } from "./replay.js";
import type { WireRequest } from "./request-model.js";

export async function requestChatCompletion(endpoint: Endpoint, request: WireRequest): Promise<RawReply> {
  const { dialect } = endpoint;
  const tools = request.tools.map(({ name, description, parameters }) => ({
    type: "function",
    function: { name, description, parameters },
  }));
  const body = {
    model: endpoint.modelId,
    messages: [
      { role: "system", content: request.system },
      ...request.messages.map((message) => toWire(message, dialect)),
    ],
    ...(tools.length > 0 && { tools }),
    [dialect.outputCapField ?? "max_tokens"]: endpoint.model.maxOutput,
    stream_options: { include_usage: true },
    ...request.fields,
    stream: true,
  };
  const reply = new ChatAccumulator(request);
  await streamEvents<Chunk>(endpoint, { path: "/chat/completions", body, signal: request.signal }, reply);
  return reply.finish() ?? endedEarly(endpoint, reply.usage);
}

function toWire(message: WireMessage, dialect: Dialect): object {
  switch (message.role) {
    case "user": {
      const { text, images } = message;
      const parts = images.map((image) => ({ type: "image_url", image_url: { url: dataUrl(image) } }));
      return { role: "user", content: parts.length > 0 ? [{ type: "text", text }, ...parts] : text };
    }
    case "tool":
      return { role: "tool", tool_call_id: message.call, content: message.text };
    case "assistant": {
      const signed = message.replay?.parts.filter(({ kind }) => kind === "call");
      const tool_calls = message.calls.map(({ id, name, input }, index) => ({
        id,
        type: "function",
        function: { name, arguments: input },
        extra_content: signed?.[index]?.opaque ?? (index === 0 ? dialect.unsignedCall : undefined),
      }));
      return {
        role: "assistant",
        content: message.reply.text || null,
        ...reasoningFields(message, dialect),
        ...(tool_calls.length > 0 && { tool_calls }),
      };
    }
  }
}

function reasoningFields(
  { reply, replay, own, calls }: WireReply,
  { replayReasoning, reasoningField }: Dialect,
): object | undefined {
  const { reasoning, text } = reply;
  if (replayReasoning === "required") return { reasoning_content: own ? reasoning : "" };
  const parts = replay?.parts.filter(({ kind }) => kind === "reasoning") ?? [];
  const details = parts.flatMap((part) => {
    const type = part.opaque?.type;
    if (type === "reasoning.encrypted") return { ...part.opaque };
    return type
      ? { ...part.opaque, [type === "reasoning.summary" ? "summary" : "text"]: textOf(reply, part) }
      : [];
  });
  if (details.length > 0) return { reasoning_details: details };
  if (!own || !reasoning || replayReasoning === "details" || (!replayReasoning && calls.length === 0))
    return undefined;
  // Without its replay data, reasoning that came in an unusual field has no known way back.
  const field = reasoningField ?? (reply.replay ? parts[0]?.opaque?.field : "reasoning_content");
  if (field !== "thinking") return typeof field === "string" ? { [field]: reasoning } : undefined;
  const thinking = { type: "thinking", thinking: [{ type: "text", text: reasoning }] };
  return { content: text ? [thinking, { type: "text", text }] : [thinking] };
}
