import type { Endpoint } from "./endpoint.js";
import { ProviderError } from "./failures.js";
import type { KeyUse, ModelRequest, RawReply, ServedModel } from "./model.js";
import { loadClient, requestModel } from "./request-model.js";

/** Below this, the system prompt and the tools leave no room to work. */
const SMALLEST_WINDOW = 8192;

/** The endpoint with the key from its command, if it has one. */
export async function withKey(
  endpoint: Endpoint,
  { signal, onSecret }: KeyUse,
  refused?: string,
): Promise<Endpoint> {
  if (!endpoint.apiKeyCommand) return endpoint;
  const { commandKey } = await import("./key-command.js");
  const apiKey = await commandKey(endpoint.provider, endpoint.apiKeyCommand, signal, refused);
  onSecret?.(apiKey);
  return { ...endpoint, apiKey };
}

/** Adds what only running or asking can tell: a command's key, and a local server's limits. */
export function servedModel(configured: Endpoint, retries: number | undefined): ServedModel {
  let endpoint = configured;

  async function learnLimits({ signal }: KeyUse): Promise<void> {
    if (!endpoint.dialect.local || endpoint.servedContext) return;
    const { loadedFacts, withFacts } = await import("./local-servers.js");
    endpoint = withFacts(endpoint, await loadedFacts(endpoint, signal));
  }

  async function request(asked: ModelRequest, mayRenewKey = true): Promise<RawReply> {
    endpoint = await withKey(endpoint, asked);
    try {
      await learnLimits(asked);
      return await requestModel(endpoint, asked);
    } catch (error) {
      if (!(error instanceof ProviderError)) throw error;
      const { apiKey, apiKeyCommand, format, servedContext = 0, model } = endpoint;
      if (error.fault === "key" && apiKeyCommand && mayRenewKey) {
        endpoint = await withKey(endpoint, asked, apiKey);
        if (endpoint.apiKey !== apiKey) return request(asked, false);
      }
      const context = Math.floor(servedContext / 2);
      const mayShrink = format === "ollama" && !configured.model.context && context >= SMALLEST_WINDOW;
      if (!mayShrink || !/requires more system memory|out of memory/i.test(error.body)) throw error;
      endpoint = { ...endpoint, servedContext: context, model: { ...model, context } };
      asked.onNotice?.(`${error.message}; trying a window of ${context} tokens`);
      return request(asked, mayRenewKey);
    }
  }

  return {
    kind: "served",
    ref: `${configured.provider}/${configured.modelId}`,
    get contextWindow() {
      return endpoint.model.context;
    },
    price: configured.model.price,
    isLocal: configured.dialect.local === true,
    cacheSeconds: configured.dialect.cacheSeconds,
    retries,
    async prepare(use) {
      endpoint = await withKey(endpoint, use);
      // What is wrong with the server comes up again in the request, where it is retried and recorded.
      await learnLimits(use).catch(() => {});
    },
    loadClient: () => loadClient(configured),
    request,
  };
}
