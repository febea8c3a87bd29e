// What a server that people run themselves says about its models. No table could know it.
import { fieldsOf } from "../../model/base/json.js";
import type { PresetName } from "../../model/generated/config.js";
import type { Endpoint } from "./endpoint.js";
import { Exchange } from "./exchange.js";
import { ProviderError } from "./failures.js";
import { variable } from "./provider.js";

const ANSWER_MS = 10_000;
/** What Ollama's documentation advises for coding. */
const CODING_WINDOW = 65_536;
/** A window that Ollama was already given is kept if it is at least this, since a change loads the model again. */
const ENOUGH = 32_768;

export interface ServedFacts {
  context?: number;
  images?: boolean;
  reasons?: boolean;
  tools?: boolean;
  /** The window is not known until a request has made the server load the model. */
  unloaded?: boolean;
}

type Ask = (path: string, body?: object) => Promise<Record<string, unknown>>;

const count = (value: unknown) =>
  Number.isInteger(Number(value)) && Number(value) > 0 ? Number(value) : undefined;
const records = (list: unknown) => (Array.isArray(list) ? list.map(fieldsOf) : []);
const flag = (value: unknown) => (typeof value === "boolean" ? value : undefined);

/** Paths start at the server's root. */
function askerOf(endpoint: Endpoint, signal: AbortSignal): Ask {
  const root = { ...endpoint, baseUrl: endpoint.baseUrl.replace(/\/v1$/, ""), idleMs: ANSWER_MS };
  return async (path, body) => fieldsOf(await new Exchange(root, signal).json(path, body));
}

/** The first version to obey `truncate` and `shift`. */
const FIRST_WHOLE = "0.12.6";

/** An older Ollama drops whole messages, so its count of the prompt does not show the loss either. */
async function assertKeepsPrompts(ask: Ask, provider: string, version: unknown): Promise<void> {
  const release = /^\d+\.\d+\.\d+/.exec(String(version))?.[0] ?? "0.0.0";
  // A build from source has no version, but one that knows the field refuses a wrong value for it.
  const keeps =
    release === "0.0.0"
      ? await ask("/api/chat", { truncate: "" }).then(
          () => false,
          (error) => {
            if (error instanceof ProviderError && error.isRefusal) return error.body.includes("truncate");
            throw error;
          },
        )
      : release.localeCompare(FIRST_WHOLE, "en", { numeric: true }) >= 0;
  if (!keeps)
    throw new ProviderError(
      "request",
      `${release === "0.0.0" ? "this Ollama" : `Ollama ${release}`} drops part of a long prompt without a word`,
      `upgrade it to ${FIRST_WHOLE} or later, or accept that with \`format: chat\` under providers.${provider}`,
    );
}

async function ollamaFacts(ask: Ask, { provider, modelId, model, format }: Endpoint): Promise<ServedFacts> {
  const [shown, running, { version }] = await Promise.all([
    ask("/api/show", { model: modelId }),
    ask("/api/ps").catch(() => ({ models: [] })),
    ask("/api/version").catch(() => ({ version: undefined })),
  ]);
  const info = fieldsOf(shown.model_info);
  const trained = count(info[`${info["general.architecture"]}.context_length`]) ?? Infinity;
  const names = [modelId, `${modelId}:latest`];
  const loaded = count(
    records(running.models).find(({ name }) => names.includes(String(name)))?.context_length,
  );
  const own = count(/^num_ctx\s+(\d+)/m.exec(String(shown.parameters))?.[1]);
  const isRemote = shown.remote_host || /[:-]cloud$/.test(modelId);
  if (format === "ollama" && !isRemote) await assertKeepsPrompts(ask, provider, version);
  const given = [
    isRemote ? count(trained) : undefined,
    own,
    count(variable("OLLAMA_CONTEXT_LENGTH")),
    loaded,
  ];
  const wanted =
    model.context ??
    count(fieldsOf(model.body?.options).num_ctx) ??
    given.find((size) => size && size >= ENOUGH) ??
    CODING_WINDOW;
  const can = (name: string) =>
    Array.isArray(shown.capabilities) ? shown.capabilities.includes(name) : undefined;
  return {
    // In its other formats, Ollama decides.
    context: format === "ollama" ? Math.min(wanted, trained) : (loaded ?? own),
    images: can("vision"),
    reasons: can("thinking"),
    tools: can("tools"),
  };
}

const FACTS: Partial<Record<PresetName, (ask: Ask, endpoint: Endpoint) => Promise<ServedFacts>>> = {
  ollama: ollamaFacts,
  async lmstudio(ask, { modelId }) {
    const models = records((await ask("/api/v1/models")).models);
    const named = ({ id }: Record<string, unknown>) => id === modelId;
    const model = models.find(
      ({ key, loaded_instances }) => key === modelId || records(loaded_instances).some(named),
    );
    const instances = records(model?.loaded_instances);
    // Its `max_context_length` is what the model could take, which is seldom what it is loaded with.
    const { context_length } = fieldsOf((instances.find(named) ?? instances[0])?.config);
    const images = flag(fieldsOf(model?.capabilities).vision);
    return { context: count(context_length), images, unloaded: model && instances.length === 0 };
  },
  async "llama.cpp"(ask, { modelId }) {
    const { default_generation_settings: settings, modalities } = await ask(
      `/props?model=${encodeURIComponent(modelId)}`,
    );
    return { context: count(fieldsOf(settings).n_ctx), images: flag(fieldsOf(modalities).vision) };
  },
  async vllm(ask, { modelId }) {
    const model = records((await ask("/v1/models")).data).find(({ id }) => id === modelId);
    return { context: count(model?.max_model_len) };
  },
};

/** Empty where the server does not say. Ollama must, because every request names a window. */
export async function servedFacts(endpoint: Endpoint, signal: AbortSignal): Promise<ServedFacts> {
  try {
    return (endpoint.preset && (await FACTS[endpoint.preset]?.(askerOf(endpoint, signal), endpoint))) ?? {};
  } catch (error) {
    if (endpoint.format === "ollama" || !(error instanceof ProviderError)) throw error;
    return {};
  }
}

/** The same, for a model that is about to be used. A request of one token loads it as the user's settings there say. */
export async function loadedFacts(endpoint: Endpoint, signal: AbortSignal): Promise<ServedFacts> {
  const facts = await servedFacts(endpoint, signal);
  if (!facts.unloaded) return facts;
  const greeting = {
    model: endpoint.modelId,
    messages: [{ role: "user", content: "Hi" }],
    max_tokens: 1,
    stream: true,
  };
  await new Exchange(endpoint, signal).json("/chat/completions", greeting);
  return servedFacts(endpoint, signal);
}

/** The user's settings still hold, except that they cannot widen the window. */
export function withFacts(endpoint: Endpoint, { context, images, reasons }: ServedFacts): Endpoint {
  const { model } = endpoint;
  return {
    ...endpoint,
    servedContext: context,
    model: {
      ...model,
      context: context ? Math.min(context, model.context ?? context) : model.context,
      images: model.images ?? images,
      reasoning: reasons === false ? {} : model.reasoning,
    },
  };
}

/** The ids in a provider's own list, none if that is partial, or undefined if it has no list. */
export async function listedIds(
  endpoint: Endpoint,
  signal: AbortSignal,
  idleMs = ANSWER_MS,
): Promise<string[] | undefined> {
  const path = endpoint.format === "ollama" ? "/api/tags" : "/models";
  const answer = await new Exchange({ ...endpoint, idleMs }, signal).json(path);
  const { data, models, has_more } = fieldsOf(answer);
  const list = [data, models, answer].find(Array.isArray);
  if (!list) return undefined;
  if (has_more) return [];
  return records(list).map(({ id, name }) => String(id ?? name).replace(/^models\//, ""));
}
