import OpenAI, { APIError } from "openai";
import type { ChatCompletionMessageParam } from "openai/resources/chat/completions";
import type { Message } from "../../model/session/context.js";
import { parseArguments } from "../../model/session/describe-call.js";
import { ChatAccumulator } from "./chat-accumulator.js";
import { classifyFailure } from "./classify-failure.js";
import type { Endpoint } from "./endpoint.js";
import { connectionFailure, fetchFor } from "./http-fetch.js";
import type { ModelRequest, RawReply } from "./model.js";
import { ProviderError } from "./provider-error.js";

export async function requestChatCompletion(endpoint: Endpoint, request: ModelRequest): Promise<RawReply> {
  const headers = {
    "content-type": "application/json",
    "user-agent": "skein",
    ...(endpoint.apiKey && { authorization: `Bearer ${endpoint.apiKey}` }),
  };
  const client = new OpenAI({
    baseURL: endpoint.baseUrl,
    apiKey: "unused",
    maxRetries: 0,
    logLevel: "off",
    fetch: fetchFor(endpoint, headers),
  });
  const reply = new ChatAccumulator(request);
  const tools = request.tools.map(({ name, description, parameters }) => ({
    type: "function" as const,
    function: { name, description, parameters },
  }));
  try {
    const stream = await client.chat.completions.create(
      {
        model: endpoint.modelId,
        messages: [{ role: "system", content: request.system }, ...request.messages.map(toWire)],
        ...(tools.length > 0 && { tools }),
        ...(request.reasoning && {
          reasoning_effort: request.reasoning === "off" ? "none" : request.reasoning,
        }),
        stream: true,
        stream_options: { include_usage: true },
      },
      { signal: request.signal },
    );
    for await (const chunk of stream) reply.add(chunk);
  } catch (error) {
    if (error instanceof APIError && error.error)
      throw classifyFailure(endpoint, undefined, JSON.stringify(error.error));
    throw connectionFailure(endpoint, error);
  }
  const finished = reply.finish();
  if (finished) return finished;
  throw new ProviderError(
    "transient",
    `the reply from ${endpoint.provider} ended before it was complete`,
    "try again",
  );
}

function toWire(message: Message): ChatCompletionMessageParam {
  switch (message.role) {
    case "user":
      return { role: "user", content: message.text };
    case "tool":
      return { role: "tool", tool_call_id: message.result.call, content: message.result.output };
    case "assistant": {
      const { text, calls } = message.reply;
      // Servers that parse the history refuse arguments that are not JSON.
      const tool_calls = calls.map(({ id, name, input }) => ({
        id,
        type: "function" as const,
        function: { name, arguments: input.trim() && parseArguments(input) ? input : "{}" },
      }));
      return { role: "assistant", content: text || null, ...(calls.length > 0 && { tool_calls }) };
    }
  }
}
