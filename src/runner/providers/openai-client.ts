import OpenAI from "openai";
import { _iterSSEMessages } from "openai/core/streaming";
import type { Usage } from "../../model/session/entry.js";
import { connectionFailure, streamFailure } from "./classify-failure.js";
import type { Endpoint } from "./endpoint.js";
import { clientOptions } from "./http-fetch.js";

export function openAiClient(endpoint: Endpoint): OpenAI {
  return new OpenAI({ ...clientOptions(endpoint), baseURL: endpoint.baseUrl });
}

/** Reads events below the SDK's own stream, which would drop the usage that comes with an error. */
export async function readEvents<Event extends object>(
  endpoint: Endpoint,
  sent: { asResponse(): Promise<Response> },
  reply: { add(event: Event): void; usage: Usage | undefined },
): Promise<void> {
  try {
    for await (const { data } of _iterSSEMessages(await sent.asResponse(), new AbortController())) {
      if (!data.trim() || data.startsWith("[DONE]")) continue;
      const event: Event & { error?: unknown; type?: string; object?: string } = JSON.parse(data);
      reply.add(event);
      if (event.error || (event.type ?? event.object) === "error") throw streamFailure(endpoint, event);
    }
  } catch (error) {
    throw Object.assign(connectionFailure(endpoint, error), { usage: reply.usage });
  }
}
