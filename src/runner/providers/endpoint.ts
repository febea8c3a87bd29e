import { configFile } from "../../gitstore/system/files.js";
import { UserError, usageError } from "../../model/base/errors.js";
import type { ModelConfig, PresetName, WireFormat } from "../../model/generated/config.js";
import { type KnownModel, knownModel } from "./catalogue.js";
import { PORTABLE_ID, type Preset } from "./presets.js";
import { expandVariables, type Provider, presetOf, variable } from "./provider.js";
import { reasoningMap } from "./reasoning.js";

/** Where requests for one model go, and how they are worded. */
export interface Endpoint {
  provider: string;
  preset?: PresetName;
  modelId: string;
  format: WireFormat;
  /** The user's settings name the format. */
  isFormatChosen: boolean;
  /** Without a final slash. The format's path goes after it, and then `query`. */
  baseUrl: string;
  /** Empty, or with its question mark. */
  query: string;
  apiKeyEnv?: string;
  /** Set only where the key has to come from it. */
  apiKeyCommand?: string;
  apiKey?: string;
  keyHeader: string;
  /** The user's, which go over all others. */
  headers: Record<string, string>;
  idleMs: number;
  /** The preset, as it holds for this model. */
  dialect: Partial<Preset>;
  known?: KnownModel;
  model: ModelConfig;
  /** The window that a local server holds this model to. */
  servedContext?: number;
}

/** Sends nothing and runs nothing. */
export function endpointOf(provider: Provider, modelId: string): Endpoint {
  const preset = presetOf(provider);
  const known = knownModel(provider.preset, modelId);
  const own = provider.models?.[modelId];
  // OPENAI_BASE_URL and a model that is not OpenAI's mean a compatible server, and few have Responses.
  const compatible =
    provider.baseUrlEnv && provider.preset === "openai" && !/^gpt-(5\.[4-9]|[6-9])/.test(modelId);
  const variant = preset?.variants?.find(({ ids }) => ids.test(modelId));
  const dialect: Partial<Preset> = compatible ? {} : { ...preset, ...variant };
  const url = addressOf(provider);
  // The address of one Azure deployment has Chat Completions only.
  const usualFormat = dialect.format ?? "chat";
  const format = provider.format ?? (url.pathname.includes("/openai/deployments/") ? "chat" : usualFormat);
  const apiKey = keyOf(provider);
  return {
    provider: provider.name,
    preset: provider.preset,
    modelId,
    format,
    isFormatChosen: provider.format !== undefined,
    baseUrl: baseUrlOf(url, format, dialect.path),
    query: url.search,
    apiKeyEnv: provider.apiKeyEnv,
    apiKeyCommand: apiKey ? undefined : provider.apiKeyCommand,
    apiKey,
    keyHeader: keyHeaderOf(provider, dialect, format, url),
    headers: headersOf(provider, apiKey),
    idleMs: (provider.idleSeconds ?? 300) * 1000,
    dialect:
      format === "chat" ? dialect : { ...dialect, callIds: PORTABLE_ID, alternate: format === "messages" },
    known,
    model: {
      context: known?.context,
      price: known?.price,
      images: known?.images,
      ...own,
      reasoning: { ...reasoningMap(format, format === usualFormat ? dialect : {}, known), ...own?.reasoning },
    },
  };
}

function addressOf(provider: Provider): URL {
  const { name, baseUrl = "", baseUrlEnv } = provider;
  if (/^https?:\/\//.test(baseUrl) && URL.canParse(baseUrl)) return new URL(baseUrl);
  const vendorsWay = presetOf(provider)?.addressHint;
  const setting = vendorsWay
    ? `${vendorsWay}, or give it a baseUrl`
    : "give it a baseUrl, a preset or an acp command";
  throw usageError(
    "invalid-provider",
    baseUrl
      ? `${baseUrlEnv ?? `the address of ${name}`} is not an http or https address`
      : `${name} has no address`,
    baseUrlEnv ? `correct or unset ${baseUrlEnv}` : `${setting} in ${configFile()}`,
  );
}

function baseUrlOf(url: URL, format: WireFormat, usualPath = ""): string {
  // People paste the whole address of a request too.
  const path =
    url.pathname.replace(/(\/(chat\/completions|responses|messages|api\/chat))?\/*$/, "") || usualPath;
  const base = url.href.slice(0, url.href.indexOf("/", "https://".length)) + path;
  if (format === "ollama") return base.replace(/\/(v1|api)$/, "");
  return format === "messages" && !base.endsWith("/v1") ? `${base}/v1` : base;
}

function keyOf({ name, apiKeyEnv, needsKey }: Provider): string | undefined {
  const key = variable(apiKeyEnv);
  if (key || !needsKey) return key;
  // What does not look like a variable's name may be the key itself, which is not for printing.
  if (!/^(\w{1,24}|[A-Z\d_]+)$/.test(apiKeyEnv ?? "")) {
    throw usageError(
      "invalid-provider",
      `the apiKeyEnv of ${name} names no variable that is set`,
      "write the variable's name there, such as MY_KEY, and export the key in it",
    );
  }
  throw new UserError(
    "provider-key",
    `${name} needs a key, and ${apiKeyEnv} is not set`,
    `export ${apiKeyEnv}`,
  );
}

function keyHeaderOf(
  provider: Provider,
  { tokenEnv, keyHeader }: Partial<Preset>,
  format: WireFormat,
  url: URL,
): string {
  if (tokenEnv && provider.apiKeyEnv === tokenEnv) return "authorization";
  // Azure takes a sign-in's token only as a bearer, and its v1 addresses take a key that way too.
  if (keyHeader === "api-key" && (!variable(provider.apiKeyEnv) || !url.searchParams.has("api-version")))
    return "authorization";
  return keyHeader ?? (format === "messages" ? "x-api-key" : "authorization");
}

function headersOf(provider: Provider, key: string | undefined): Endpoint["headers"] {
  const headers = Object.entries(expandVariables(provider, provider.headers));
  if (/[^ -~]/.test([key, ...headers.map(([, value]) => value)].join(""))) {
    throw new UserError(
      "provider-key",
      `the key or a header of ${provider.name} holds a line break or a character outside ASCII`,
      "copy it again",
    );
  }
  return Object.fromEntries(headers.map(([name, value]) => [name.toLowerCase(), value]));
}

/** These go over a client's own headers, and null removes one. */
export function requestHeaders({
  format,
  apiKey,
  keyHeader,
  headers,
}: Endpoint): Record<string, string | null> {
  return {
    "user-agent": "skein",
    authorization: null,
    // Anthropic's client defaults to a later version, which compatible servers do not know.
    ...(format === "messages" && { "anthropic-version": "2023-06-01" }),
    ...(apiKey && { [keyHeader]: keyHeader === "authorization" ? `Bearer ${apiKey}` : apiKey }),
    ...headers,
  };
}
