import { newId } from "../../model/ids.js";
import type { Usage } from "../../model/session/entry.js";
import type { ModelRequest, RawReply } from "./model.js";

interface CallDelta {
  index?: number;
  id?: string | null;
  function?: { name?: string | null; arguments?: string | object | null };
}

interface ContentPart {
  type: string;
  text?: string;
  thinking?: ContentPart[];
}

/** A Chat Completions chunk as servers really send it, which is looser than the SDK's type. */
interface Chunk {
  choices?: {
    finish_reason?: string | null;
    delta?: {
      content?: string | ContentPart[] | null;
      reasoning_content?: string | null;
      reasoning?: string | null;
      reasoning_text?: string | null;
      tool_calls?: CallDelta[] | null;
    };
  }[];
  usage?: {
    prompt_tokens?: number;
    completion_tokens?: number;
    total_tokens?: number;
    prompt_tokens_details?: { cached_tokens?: number } | null;
  } | null;
}

/** Builds one reply from a stream of chunks. */
export class ChatAccumulator {
  readonly #sink: Pick<ModelRequest, "onText" | "onReasoning">;
  readonly #calls: (RawReply["calls"][number] & { index?: number })[] = [];
  #usage: Usage | undefined;
  #finishReason: string | undefined;

  constructor(sink: Pick<ModelRequest, "onText" | "onReasoning">) {
    this.#sink = sink;
  }

  add({ choices, usage }: Chunk): void {
    if (usage) {
      const {
        prompt_tokens: input = 0,
        completion_tokens: output = 0,
        total_tokens: total = input + output,
      } = usage;
      // Some providers count hidden reasoning only in the total.
      this.#usage = {
        input,
        cached: usage.prompt_tokens_details?.cached_tokens ?? 0,
        output: Math.max(output, total - input),
        total,
      };
    }
    const { delta = {}, finish_reason } = choices?.[0] ?? {};
    this.#finishReason = finish_reason || this.#finishReason;
    const reasoning = delta.reasoning_content || delta.reasoning || delta.reasoning_text;
    if (reasoning) this.#sink.onReasoning(reasoning);
    for (const part of typeof delta.content === "string"
      ? [{ type: "text", text: delta.content }]
      : (delta.content ?? [])) {
      if ("thinking" in part)
        this.#sink.onReasoning(part.thinking?.map(({ text }) => text ?? "").join("") ?? "");
      else if (part.text) this.#sink.onText(part.text);
    }
    for (const call of delta.tool_calls ?? []) this.#addCall(call);
  }

  /** Undefined unless the server said that the reply was over. */
  finish(): RawReply | undefined {
    const reason = this.#finishReason;
    if (!reason || reason === "error") return undefined;
    const calls = this.#calls.map(({ id, name, input }) => ({ id: id || `call_${newId()}`, name, input }));
    const cut = reason.endsWith("length") ? "length" : reason === "content_filter" ? "filtered" : undefined;
    return { calls, usage: this.#usage, cut };
  }

  #addCall({ index, id: sentId, function: part }: CallDelta): void {
    const id = sentId && sentId !== "null" ? sentId : "";
    let call = this.#calls.findLast(
      (known) => (!id || known.id === id) && (index === undefined || known.index === index),
    );
    // With neither id nor index to go by, a second name means a second call.
    if (!call || (!id && index === undefined && part?.name && call.name)) {
      call = { id, index, name: "", input: "" };
      this.#calls.push(call);
    }
    call.name ||= part?.name ?? "";
    call.input +=
      typeof part?.arguments === "object" && part.arguments
        ? JSON.stringify(part.arguments)
        : (part?.arguments ?? "");
  }
}
