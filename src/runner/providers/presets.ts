import type { PresetName, WireFormat } from "../../model/generated/config.js";
import type { ReasoningLevel } from "../../model/session/entry.js";

export type Fields = Record<string, unknown>;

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
  /** The fields that ask for a level, where `none` is off. Default: the format's. */
  effort?(effort: string): Fields;
  /** The levels of a model that is not in the table. Default: all. */
  levels?: readonly ReasoningLevel[];
}

export interface Preset extends Dialect {
  /** A function makes it from the vendor's variables, and gives undefined if they are not set. */
  baseUrl: string | ((variable: (name: string) => string | undefined) => string | undefined);
  /** What to do when that function gives no address. */
  addressHint?: string;
  /** Added to an address that has no path. */
  path?: string;
  apiKeyEnv?: string;
  apiKeyCommand?: string;
  /** The vendor's variable for a bearer token that stands in for the key. */
  tokenEnv?: string;
  /** Where the key goes. Default: the format's usual header. */
  keyHeader?: "authorization" | "api-key";
  /** The vendor's own variable for sending `apiKeyEnv` elsewhere. */
  baseUrlEnv?: string;
  cacheSeconds?: number;
  /** A cheap request that needs the key. Default: /models. Null if there is none. */
  probePath?: string | null;
  defaultModel?: string;
  /** A server that people run themselves. It is asked for its models and their limits. */
  local?: true;
  /** The first whose `ids` match the model's goes over the rest of the preset. */
  variants?: ({ ids: RegExp } & Dialect & Pick<Preset, "path" | "cacheSeconds" | "probePath">)[];
}

export const PORTABLE_ID = /^[\w-]{1,40}$/;

const NEVER_OFF = ["low", "medium", "high"] as const;

const templateSwitch = (effort: string) => ({
  ...(effort !== "none" && { reasoning_effort: effort }),
  chat_template_kwargs: { enable_thinking: effort !== "none", thinking: effort !== "none" },
});

const OPENAI = {
  format: "responses",
  cacheKey: { field: "prompt_cache_key" },
  outputCapField: "max_completion_tokens",
  callIds: PORTABLE_ID,
} as const;

const GEMINI = {
  callIds: PORTABLE_ID,
  alternate: true,
  unsignedCall: { google: { thought_signature: "skip_thought_signature_validator" } },
  levels: NEVER_OFF,
};

/** Reads OLLAMA_HOST as Ollama does. An address to listen on everywhere means this machine. */
function ollamaAddress(host = "localhost"): string {
  const address = host.replace(/^["']|["']$/g, "").replace(/^(?=:\d)/, "127.0.0.1");
  const withPort = address.replace(/^(\[.*\]|[^:/]+)(?=\/|$)/, "$1:11434");
  const url = address.includes("://")
    ? address
    : address === "ollama.com"
      ? "https://ollama.com"
      : `http://${withPort}`;
  return url.replace("//0.0.0.0", "//127.0.0.1").replace("//[::]", "//[::1]");
}

/** A provider is one row here. With several keys set and no model named, the first of these wins. */
export const PRESETS: Partial<Record<PresetName, Preset>> = {
  anthropic: {
    format: "messages",
    baseUrl: "https://api.anthropic.com",
    apiKeyEnv: "ANTHROPIC_API_KEY",
    tokenEnv: "ANTHROPIC_AUTH_TOKEN",
    baseUrlEnv: "ANTHROPIC_BASE_URL",
    cacheSeconds: 300,
    levels: NEVER_OFF,
    defaultModel: "claude-sonnet-5-6",
  },
  openai: {
    ...OPENAI,
    baseUrl: "https://api.openai.com/v1",
    apiKeyEnv: "OPENAI_API_KEY",
    baseUrlEnv: "OPENAI_BASE_URL",
    cacheSeconds: 1800,
    defaultModel: "gpt-6.2-sol",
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
    levels: ["off", "high"],
    defaultModel: "mistral-medium-3-5",
  },
  gemini: {
    ...GEMINI,
    baseUrl: "https://generativelanguage.googleapis.com/v1beta/openai",
    apiKeyEnv: "GEMINI_API_KEY",
    defaultModel: "gemini-3.8-flash",
  },
  openrouter: {
    baseUrl: "https://openrouter.ai/api/v1",
    apiKeyEnv: "OPENROUTER_API_KEY",
    probePath: "/key",
    callIds: PORTABLE_ID,
    replayReasoning: "details",
    effort: (effort) => ({ reasoning: { effort } }),
    defaultModel: "anthropic/claude-sonnet-5.6",
    // OpenRouter caches Claude's prompts only when asked.
    variants: [{ ids: /^~?anthropic\//, body: { cache_control: { type: "ephemeral" } } }],
  },
  deepseek: {
    baseUrl: "https://api.deepseek.com",
    apiKeyEnv: "DEEPSEEK_API_KEY",
    callIds: PORTABLE_ID,
    alternate: true,
    replayReasoning: "required",
    effort: (effort) =>
      effort === "none" ? { thinking: { type: "disabled" } } : { reasoning_effort: effort },
    levels: ["off", "low", "high"],
    defaultModel: "deepseek-flash",
  },
  xai: {
    format: "responses",
    baseUrl: "https://api.x.ai/v1",
    apiKeyEnv: "XAI_API_KEY",
    cacheKey: { field: "prompt_cache_key" },
    levels: NEVER_OFF,
    defaultModel: "grok-4.7",
  },
  groq: {
    baseUrl: "https://api.groq.com/openai/v1",
    apiKeyEnv: "GROQ_API_KEY",
    outputCapField: "max_completion_tokens",
    callIds: PORTABLE_ID,
    reasoningField: "reasoning",
    levels: NEVER_OFF,
    defaultModel: "openai/gpt-oss-120b",
  },
  together: {
    baseUrl: "https://api.together.ai/v1",
    apiKeyEnv: "TOGETHER_API_KEY",
    callIds: PORTABLE_ID,
    effort: (effort) => ({ reasoning: { enabled: effort !== "none" } }),
    defaultModel: "zai-org/GLM-5.3",
  },
  azure: {
    ...OPENAI,
    baseUrl: (variable) => variable("AZURE_OPENAI_BASE_URL") ?? variable("AZURE_OPENAI_ENDPOINT"),
    addressHint: "export AZURE_OPENAI_ENDPOINT, as https://RESOURCE.openai.azure.com",
    path: "/openai/v1",
    apiKeyEnv: "AZURE_OPENAI_API_KEY",
    keyHeader: "api-key",
  },
  bedrock: {
    baseUrl(variable) {
      const region = variable("AWS_REGION") ?? variable("AWS_DEFAULT_REGION");
      return region && `https://bedrock-mantle.${region}.api.aws`;
    },
    addressHint: "export AWS_REGION",
    path: "/v1",
    apiKeyEnv: "AWS_BEARER_TOKEN_BEDROCK",
    keyHeader: "authorization",
    callIds: PORTABLE_ID,
    defaultModel: "anthropic.claude-sonnet-5-5",
    variants: [
      {
        ids: /anthropic\./,
        format: "messages",
        path: "/anthropic",
        cacheSeconds: 300,
        levels: NEVER_OFF,
        probePath: null,
      },
      { ids: /^openai\.gpt-\d/, ...OPENAI, path: "/openai/v1" },
    ],
  },
  vertex: {
    ...GEMINI,
    baseUrl(variable) {
      const [project, place = "global"] = ["GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"].map(variable);
      const host = `${place === "global" ? "" : `${place}-`}aiplatform.googleapis.com`;
      return project && `https://${host}/v1/projects/${project}/locations/${place}/endpoints/openapi`;
    },
    addressHint: "export GOOGLE_CLOUD_PROJECT",
    apiKeyCommand: "gcloud auth print-access-token",
    probePath: null,
    defaultModel: "google/gemini-3.8-flash",
  },
  ollama: {
    // Its /v1 cannot choose the window, and drops what does not fit without a word.
    format: "ollama",
    local: true,
    baseUrl: (variable) => ollamaAddress(variable("OLLAMA_HOST")),
    path: "/v1",
    reasoningField: "reasoning",
    replayReasoning: "own",
  },
  lmstudio: {
    local: true,
    baseUrl: "http://localhost:1234/v1",
    path: "/v1",
    alternate: true,
    replayReasoning: "own",
  },
  "llama.cpp": {
    local: true,
    baseUrl: "http://localhost:8080/v1",
    alternate: true,
    replayReasoning: "own",
    effort: templateSwitch,
  },
  vllm: {
    local: true,
    baseUrl: "http://localhost:8000/v1",
    path: "/v1",
    alternate: true,
    replayReasoning: "own",
    effort: templateSwitch,
  },
};

export interface AgentPreset {
  acp: string[];
  /** The npm package that has the command. */
  install: string;
  /** The agent's own command, where `acp` is an adapter that is installed apart from it. */
  product?: string;
  apiKeyEnv?: string;
  /** The other variables that it may sign in with. */
  otherKeys?: string[];
  /** Its models are named VENDOR/MODEL. These are the vendors that it names otherwise than the presets do. */
  vendors?: Record<string, PresetName>;
}

export const AGENT_PRESETS: Partial<Record<PresetName, AgentPreset>> = {
  "claude-code": {
    acp: ["claude-agent-acp"],
    install: "@agentclientprotocol/claude-agent-acp",
    product: "claude",
    apiKeyEnv: "ANTHROPIC_API_KEY",
    otherKeys: ["ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"],
  },
  codex: {
    acp: ["codex-acp"],
    install: "@agentclientprotocol/codex-acp",
    product: "codex",
    apiKeyEnv: "OPENAI_API_KEY",
    otherKeys: ["AZURE_OPENAI_API_KEY"],
  },
  "gemini-cli": { acp: ["gemini", "--acp"], install: "@google/gemini-cli", apiKeyEnv: "GEMINI_API_KEY" },
  opencode: {
    acp: ["opencode", "acp"],
    install: "opencode-ai",
    vendors: { google: "gemini", togetherai: "together", "amazon-bedrock": "bedrock" },
  },
};
