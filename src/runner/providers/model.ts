import type { Price } from "../../model/generated/config.js";
import type { Message } from "../../model/session/context.js";
import type { ReasoningLevel, Reply, Usage } from "../../model/session/entry.js";
import type { Provider } from "./provider.js";

export interface ParameterSchema {
  type: "object";
  properties?: Readonly<Record<string, { type?: unknown; [keyword: string]: unknown }>>;
  required?: readonly string[];
  [keyword: string]: unknown;
}

/** What the model is told about a tool. */
export interface ToolDefinition {
  name: string;
  description: string;
  parameters: ParameterSchema;
}

export interface KeyUse {
  signal: AbortSignal;
  /** Given a key that came from a command, which nothing else knows to mask. */
  onSecret?(key: string): void;
}

export interface ModelRequest extends KeyUse {
  system: string;
  messages: readonly Message[];
  tools: readonly ToolDefinition[];
  reasoning?: ReasoningLevel;
  /** Stable across a session's requests, for providers that route by it to their cache. */
  sessionId: string;
  /** The parts that this model has refused before, which are left out. */
  refused?: readonly string[];
  /** The provider accepted the request only without these parts. */
  onRefusal?(notice: string, parts: string[]): void;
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
  /** The provider's reason for filtering it. */
  explanation?: string;
  replay?: NonNullable<Reply["replay"]>["data"];
}

export type Model = ServedModel | OutsideModel;

interface ModelFacts {
  /** PROVIDER/MODEL */
  ref: string;
  contextWindow?: number;
  price?: Price;
  cacheSeconds?: number;
}

/** A model that answers requests, while skein runs the loop and the tools. */
export interface ServedModel extends ModelFacts {
  kind: "served";
  /** It runs on the user's own server, so nobody bills for it. */
  isLocal: boolean;
  /** The user's limit on further tries. */
  retries?: number;
  /** Gets the key and learns a local server's window. A request does the same, if this was not called. */
  prepare(use: KeyUse): Promise<void>;
  /** Loads the code that a request needs, for a caller who has to wait for something else. */
  loadClient(): Promise<void>;
  /** One try. Throws a ProviderError unless the reply reached its end. */
  request(request: ModelRequest): Promise<RawReply>;
}

/** A program that runs a whole turn itself, with its own tools. */
export interface OutsideAgent {
  provider: Provider;
  /** `default` leaves the choice to the agent. */
  modelId: string;
  command: readonly string[];
}

export interface OutsideModel extends ModelFacts, OutsideAgent {
  kind: "outside";
}
