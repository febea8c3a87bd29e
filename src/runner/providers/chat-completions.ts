import { newId } from "../../model/base/ids.js";
import { parseJsonObject } from "../../model/base/json.js";
import type { Usage } from "../../model/session/entry.js";
import type { Endpoint } from "./endpoint.js";
import { endedEarly, filledWindow, ProviderError, shownUrl } from "./failures.js";
import type { WireRequest } from "./history.js";
import {
  dataUrl,
  oncePerMessage,
  ReplyLayout,
  type ReplyPart,
  textOf,
  type WireMessage,
  type WireReply,
} from "./history.js";
import type { ModelRequest, RawReply } from "./model.js";
import { streamEvents } from "./openai-client.js";
import type { Dialect } from "./presets.js";

export async function requestChatCompletion(endpoint: Endpoint, request: WireRequest): Promise<RawReply> {
  const { dialect } = endpoint;
  const tools = request.tools.map(({ name, description, parameters }) => ({
    type: "function",
    function: { name, description, parameters },
  }));
  const fields = {
    model: endpoint.modelId,
    ...(tools.length > 0 && { tools }),
    [dialect.outputCapField ?? "max_tokens"]: endpoint.model.maxOutput,
    ...request.fields,
    stream: true,
  };
  // A turn sends its history with every step, so each message is turned into bytes only once.
  const body = Buffer.concat([
    Buffer.from(`{"messages":[${JSON.stringify({ role: "system", content: request.system })}`),
    ...request.messages.map((message) => listItem(message, dialect)),
    Buffer.from(`],${JSON.stringify(fields).slice(1)}`),
  ]);
  const reply = new ChatAccumulator(request, () => refuseOllamaUnlessChosen(endpoint, request));
  await streamEvents<object>(endpoint, request.signal, reply, (client) =>
    client.post("/chat/completions", { body, headers: { "content-type": "application/json" }, stream: true }),
  );
  if (reply.ranOutOfRoom) throw filledWindow(endpoint, reply.usage);
  return reply.finish() ?? endedEarly(endpoint, reply.usage);
}

/** In this format Ollama may have read only the end of the prompt, so its reply counts only if the user chose the format. */
function refuseOllamaUnlessChosen(
  { provider, baseUrl, isFormatChosen }: Endpoint,
  request: WireRequest,
): void {
  const danger = `${provider} is Ollama, which in this format drops part of a long prompt without a word`;
  if (isFormatChosen) request.onNotice?.(danger);
  else
    throw new ProviderError(
      "request",
      danger,
      `put \`preset: ollama\` and \`baseUrl: ${shownUrl(baseUrl)}\` under providers.${provider}, or accept that with \`format: chat\``,
    );
}

const listItem = oncePerMessage((message, dialect: Dialect) =>
  Buffer.from(`,${JSON.stringify(toWire(message, dialect))}`),
);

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

interface CallDelta {
  index?: number;
  id?: string | null;
  function?: { name?: string | null; arguments?: string | object | null };
  /** Gemini's signature. */
  extra_content?: Record<string, unknown>;
}

interface ContentPart {
  type: string;
  text?: string;
  thinking?: ContentPart[];
}

/** OpenRouter's form of reasoning: `reasoning.text`, `reasoning.summary` or `reasoning.encrypted`. */
interface Detail extends Record<string, unknown> {
  type: string;
  index?: number;
  text?: string | null;
  summary?: string | null;
}

interface Delta {
  content?: string | ContentPart[] | null;
  refusal?: string | null;
  reasoning_content?: string | null;
  reasoning?: string | null;
  reasoning_text?: string | null;
  reasoning_details?: Detail[] | null;
  tool_calls?: CallDelta[] | null;
}

/** A Chat Completions chunk as servers really send it, which is looser than the SDK's type. */
export interface Chunk {
  system_fingerprint?: string;
  choices?: { finish_reason?: string | null; delta?: Delta | null }[];
  usage?: {
    prompt_tokens?: number;
    completion_tokens?: number;
    total_tokens?: number;
    prompt_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number } | null;
    prompt_cache_hit_tokens?: number;
    num_cached_tokens?: number;
    cost?: unknown;
    is_byok?: boolean;
    cost_details?: { upstream_inference_cost?: number | null };
  } | null;
}

const CUTS = [
  [/length|max_tokens/, "length"],
  [/^content_filter|safety|recitation|refusal/, "filtered"],
] as const;

const REASONING_FIELDS = ["reasoning_content", "reasoning", "reasoning_text"] as const;

/** Builds one reply from a stream of chunks. */
class ChatAccumulator {
  usage: Usage | undefined;
  #onOllama: (() => void) | undefined;
  readonly #layout: ReplyLayout;
  readonly #text: ReplyPart = { kind: "text" };
  readonly #calls: (RawReply["calls"][number] & { index?: number; extra?: CallDelta["extra_content"] })[] =
    [];
  #reasoning: ReplyPart | undefined;
  #finishReason = "";

  constructor(sink: Pick<ModelRequest, "onText" | "onReasoning" | "onCall">, onOllama: () => void) {
    this.#layout = new ReplyLayout(sink);
    this.#onOllama = onOllama;
  }

  get ranOutOfRoom(): boolean {
    return /^model_(length|context_window_exceeded)$/.test(this.#finishReason);
  }

  add({ choices, usage, system_fingerprint }: Chunk): void {
    if (system_fingerprint === "fp_ollama") this.#onOllama?.();
    this.#onOllama = undefined;
    if (usage) this.usage = usageOf(usage);
    const delta = choices?.[0]?.delta ?? {};
    this.#finishReason = choices?.[0]?.finish_reason || this.#finishReason;
    const details = delta.reasoning_details ?? [];
    for (const detail of details) this.#addDetail(detail);
    // Some hosts send the same reasoning in two fields.
    const field =
      !details.some(({ text, summary }) => text || summary) && REASONING_FIELDS.find((name) => delta[name]);
    if (field) this.#addReasoning(field, delta[field] ?? "");
    const content = delta.content || delta.refusal || [];
    for (const part of typeof content === "string" ? [{ type: "text", text: content }] : content) {
      if (part.thinking) this.#addReasoning("thinking", part.thinking.map(({ text }) => text ?? "").join(""));
      else this.#layout.write(this.#text, part.text ?? "");
    }
    for (const call of delta.tool_calls ?? []) this.#addCall(call);
  }

  /** Undefined unless the server gave a reason for ending that is known to mean no failure. */
  finish(): RawReply | undefined {
    const reason = this.#finishReason.toLowerCase();
    const cut = CUTS.find(([words]) => words.test(reason))?.[1];
    if (!cut && !/^(stop|eos|end|tool|complete|function_call$)/.test(reason)) return undefined;
    for (const { extra } of this.#calls) this.#layout.open("call", extra);
    const calls = this.#calls.map(({ id, name, input }) => ({ id: id || `call_${newId()}`, name, input }));
    return { calls, usage: this.usage, cut, replay: this.#layout.replay("chat") };
  }

  /** Reasoning goes back in the field it came in, so an unusual one is noted. */
  #addReasoning(field: string, piece: string): void {
    this.#reasoning ??= this.#layout.open("reasoning", field === "reasoning_content" ? undefined : { field });
    this.#layout.write(this.#reasoning, piece);
  }

  #addDetail({ text, summary, ...detail }: Detail): void {
    const last = this.#layout.parts.at(-1);
    const continues =
      detail.type !== "reasoning.encrypted" &&
      last?.opaque?.type === detail.type &&
      last.opaque.index === detail.index;
    const part = continues ? last : this.#layout.open("reasoning");
    const filled = Object.entries(detail).filter(([, value]) => value !== null && value !== "");
    part.opaque = { ...part.opaque, ...Object.fromEntries(filled) };
    this.#layout.write(part, text || summary || "");
  }

  #addCall({ index, id: sentId, function: part, extra_content }: CallDelta): void {
    const id = sentId && sentId !== "null" ? sentId : "";
    let call = this.#calls.findLast(
      (known) => (!id || known.id === id) && (index === undefined || known.index === index),
    );
    // With no id to go by, a second name means a second call, unless it only repeats under the same index.
    const named = !id && part?.name && call?.name;
    if (!call || (named && (index === undefined || (part.arguments && parseJsonObject(call.input))))) {
      call = { id, index, name: "", input: "" };
      this.#calls.push(call);
    }
    if (!call.name && part?.name) this.#layout.announceCall(part.name);
    call.name ||= part?.name ?? "";
    call.extra ??= extra_content;
    call.input +=
      typeof part?.arguments === "object" && part.arguments
        ? JSON.stringify(part.arguments)
        : (part?.arguments ?? "");
  }
}

function usageOf(usage: NonNullable<Chunk["usage"]>): Usage {
  const input = usage.prompt_tokens ?? 0;
  // Some providers count hidden reasoning only in the total.
  const output = Math.max(usage.completion_tokens ?? 0, (usage.total_tokens ?? 0) - input);
  const { cached_tokens, cache_write_tokens: cacheWrite } = usage.prompt_tokens_details ?? {};
  const cached = cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.num_cached_tokens ?? 0;
  const upstream = (usage.is_byok && usage.cost_details?.upstream_inference_cost) || 0;
  return {
    input,
    cached,
    output,
    total: input + output,
    ...(cacheWrite ? { cacheWrite } : {}),
    ...(typeof usage.cost === "number" && { cost: usage.cost + upstream }),
  };
}
