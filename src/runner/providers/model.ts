import type { Price } from "../../model/generated/config.js";
import type { Message } from "../../model/session/context.js";
import type { ReasoningLevel, Reply, Usage } from "../../model/session/entry.js";
import type { ToolDefinition } from "../tools/tool.js";
import type { ActiveTurn, TurnEnding } from "../turn/active-turn.js";

export interface ModelRequest {
  system: string;
  messages: readonly Message[];
  tools: readonly ToolDefinition[];
  reasoning?: ReasoningLevel;
  /** Stable across a session's requests, for providers that route by it to their cache. */
  sessionId: string;
  signal: AbortSignal;
  onText(text: string): void;
  onReasoning(text: string): void;
  /** A call has begun; its arguments are still to come. */
  onCall?(name: string): void;
  /** Something that the person should know about, but that does not end the request. */
  onNotice?(text: string): void;
}

/** What a reply held besides the text and reasoning that were streamed. Not yet redacted. */
export interface RawReply {
  calls: { id: string; name: string; input: string }[];
  usage?: Usage;
  cut?: "length" | "filtered";
  replay?: NonNullable<Reply["replay"]>["data"];
}

export interface Model {
  /** PROVIDER/MODEL */
  ref: string;
  contextWindow?: number;
  price?: Price;
  cacheSeconds?: number;
  retries: number;
  /** One try. Throws a ProviderError unless the reply reached its end. */
  request(request: ModelRequest): Promise<RawReply>;
  /** An outside agent runs the whole turn itself, in place of skein's loop. */
  runTurn?(turn: ActiveTurn): Promise<TurnEnding>;
}
