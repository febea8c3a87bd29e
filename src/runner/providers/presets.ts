import type { ModelConfig, PresetName, ReasoningMap, WireFormat } from "../../model/generated/config.js";

type Fields = Record<string, unknown>;

/** How a provider wants to be spoken to. An empty dialect is plain Chat Completions. */
export interface Dialect {
  format?: WireFormat;
  /** Added to every request. A field set to undefined is one that the provider refuses. */
  body?: Fields;
  /** Where the session's id goes, so that its requests reach the same cache. */
  cacheKey?: { field?: string; header?: string };
  outputCapField?: string;
  /** Call ids must match this and be unique; others are replaced. */
  callIds?: RegExp;
  /** Two messages in a row may not have the same role. */
  alternate?: boolean;
  /** A user's message may not directly follow a tool's result. */
  noUserAfterTool?: boolean;
  /** Which replies take their reasoning back with them. Default: this provider's that called tools. */
  replayReasoning?: "own" | "required" | "details";
  /** Where it goes; `thinking` is a chunk of the content. Default: the field that it came in. */
  reasoningField?: string;
  /** Stands in for the signature of a call that another model made. */
  unsignedCall?: Fields;
  /** How it words a prompt that is too long. */
  overflow?: RegExp;
}

export interface Preset extends Dialect {
  baseUrl: string;
  apiKeyEnv?: string;
  /** The vendor's own variable for sending `apiKeyEnv` elsewhere. */
  baseUrlEnv?: string;
  cacheSeconds?: number;
  /** A cheap request that needs the key. Default: /models. */
  probePath?: string;
  /** What models that are not in the table are taken to be like. */
  anyModel?: ModelConfig;
}

/** `names` are the provider's words for off, low, medium and high. */
export function levels<Name>(
  names: readonly [Name, Name, Name, Name],
  fields: (name: Name) => Fields,
): ReasoningMap {
  return { off: fields(names[0]), low: fields(names[1]), medium: fields(names[2]), high: fields(names[3]) };
}

export const chatEffort = (effort: string) => ({ reasoning_effort: effort });
export const responsesEffort = (effort: string) => ({ reasoning: { effort, summary: "auto" } });
export const messagesEffort = (effort: string) =>
  effort === "none"
    ? { thinking: { type: "disabled" } }
    : { thinking: { type: "adaptive", display: "summarized" }, output_config: { effort } };

export const ALL_LEVELS = ["none", "low", "medium", "high"] as const;
export const NEVER_OFF = ["low", "low", "medium", "high"] as const;

export const FORMAT_REASONING: Record<WireFormat, ReasoningMap> = {
  chat: levels(ALL_LEVELS, chatEffort),
  responses: levels(ALL_LEVELS, responsesEffort),
  messages: levels(ALL_LEVELS, messagesEffort),
};

export const PORTABLE_ID = /^[\w-]{1,40}$/;

const templateSwitch = levels(ALL_LEVELS, (effort) => ({
  ...(effort !== "none" && chatEffort(effort)),
  chat_template_kwargs: { enable_thinking: effort !== "none", thinking: effort !== "none" },
}));

/** With several keys set and no model named, the first of these wins. */
export const PRESETS: Partial<Record<PresetName, Preset>> = {
  anthropic: {
    format: "messages",
    baseUrl: "https://api.anthropic.com",
    apiKeyEnv: "ANTHROPIC_API_KEY",
    baseUrlEnv: "ANTHROPIC_BASE_URL",
    cacheSeconds: 300,
    overflow: /prompt is too long|request_too_large|exceed context limit/i,
    anyModel: { reasoning: levels(NEVER_OFF, messagesEffort) },
  },
  openai: {
    format: "responses",
    baseUrl: "https://api.openai.com/v1",
    apiKeyEnv: "OPENAI_API_KEY",
    baseUrlEnv: "OPENAI_BASE_URL",
    cacheKey: { field: "prompt_cache_key" },
    cacheSeconds: 1800,
    outputCapField: "max_completion_tokens",
    callIds: PORTABLE_ID,
    overflow: /exceeds the context window|context.length.exceeded/i,
  },
  mistral: {
    baseUrl: "https://api.mistral.ai/v1",
    apiKeyEnv: "MISTRAL_API_KEY",
    body: { stream_options: undefined },
    cacheKey: { field: "prompt_cache_key", header: "x-affinity" },
    callIds: /^[a-zA-Z0-9]{9}$/,
    alternate: true,
    noUserAfterTool: true,
    reasoningField: "thinking",
    replayReasoning: "own",
    overflow: /too large for model with \d+ maximum context length/i,
    anyModel: { reasoning: levels(["none", "none", "high", "high"], chatEffort) },
  },
  gemini: {
    baseUrl: "https://generativelanguage.googleapis.com/v1beta/openai",
    apiKeyEnv: "GEMINI_API_KEY",
    callIds: PORTABLE_ID,
    alternate: true,
    unsignedCall: { google: { thought_signature: "skip_thought_signature_validator" } },
    overflow: /input token count.{0,40}exceeds the maximum/i,
    anyModel: { reasoning: levels(NEVER_OFF, chatEffort) },
  },
  openrouter: {
    baseUrl: "https://openrouter.ai/api/v1",
    apiKeyEnv: "OPENROUTER_API_KEY",
    probePath: "/key",
    callIds: PORTABLE_ID,
    replayReasoning: "details",
    overflow: /maximum context length is \d+/i,
    anyModel: { reasoning: levels(ALL_LEVELS, (effort) => ({ reasoning: { effort } })) },
  },
  deepseek: {
    baseUrl: "https://api.deepseek.com",
    apiKeyEnv: "DEEPSEEK_API_KEY",
    callIds: PORTABLE_ID,
    alternate: true,
    replayReasoning: "required",
    overflow: /maximum context length/i,
    anyModel: {
      reasoning: levels(["none", "low", "high", "high"], (effort) =>
        effort === "none" ? { thinking: { type: "disabled" } } : chatEffort(effort),
      ),
    },
  },
  ollama: {
    baseUrl: "http://localhost:11434/v1",
    reasoningField: "reasoning",
    replayReasoning: "own",
    overflow: /prompt too long|exceeds the context length/i,
  },
  "llama.cpp": {
    baseUrl: "http://localhost:8080/v1",
    alternate: true,
    replayReasoning: "own",
    overflow: /exceeds the available context size/i,
    anyModel: { reasoning: templateSwitch },
  },
  vllm: {
    baseUrl: "http://localhost:8000/v1",
    alternate: true,
    replayReasoning: "own",
    overflow: /maximum (context|model) length/i,
    anyModel: { reasoning: templateSwitch },
  },
};

export interface AgentPreset {
  acp: string[];
  /** The npm package that has the command. */
  install: string;
  /** The agent's own command, where `acp` is an adapter that is installed apart from it. */
  product?: string;
  apiKeyEnv?: string;
}

export const AGENT_PRESETS: Partial<Record<PresetName, AgentPreset>> = {
  "claude-code": {
    acp: ["claude-agent-acp"],
    install: "@agentclientprotocol/claude-agent-acp",
    product: "claude",
    apiKeyEnv: "ANTHROPIC_API_KEY",
  },
  codex: {
    acp: ["codex-acp"],
    install: "@agentclientprotocol/codex-acp",
    product: "codex",
    apiKeyEnv: "OPENAI_API_KEY",
  },
  "gemini-cli": { acp: ["gemini", "--acp"], install: "@google/gemini-cli", apiKeyEnv: "GEMINI_API_KEY" },
  opencode: { acp: ["opencode", "acp"], install: "opencode-ai" },
};
