import { readUserConfig } from "../../gitstore/user-config.js";
import { configFile } from "../../gitstore/user-folders.js";
import { didYouMean } from "../../model/did-you-mean.js";
import { UserError, usageError } from "../../model/user-error.js";
import type { Model } from "./model.js";

/** The model that PROVIDER/MODEL names, or the user's default. Sends nothing. */
export function resolveModel(requested: string | undefined): Model {
  const config = readUserConfig();
  const ref = requested ?? config.model;
  if (!ref)
    throw new UserError("no-model", "no model is set up", `name a provider and model in ${configFile()}`);
  const [provider = "", ...rest] = ref.split("/");
  const modelId = rest.join("/");
  const known = Object.keys(config.providers ?? {});
  const settings = known.includes(provider) ? config.providers?.[provider] : undefined;
  if (!settings?.baseUrl || !modelId) {
    throw usageError(
      "unknown-provider",
      `"${ref}" is not PROVIDER/MODEL with a known provider`,
      didYouMean(provider, known) ?? `add it to ${configFile()}`,
    );
  }
  const { baseUrl, apiKeyEnv } = settings;
  const apiKey = apiKeyEnv && process.env[apiKeyEnv]?.trim();
  if (apiKeyEnv && !apiKey)
    throw new UserError(
      "provider-key",
      `${provider} needs a key, and ${apiKeyEnv} is not set`,
      `export ${apiKeyEnv}`,
    );
  const endpoint = {
    provider,
    modelId,
    baseUrl,
    apiKey,
    apiKeyEnv,
    idleMs: (settings.idleSeconds ?? 300) * 1000,
  };
  return {
    ref,
    contextWindow: settings.models?.[modelId]?.context,
    price: settings.models?.[modelId]?.price,
    retries: settings.retries ?? 4,
    request: async (request) =>
      (await import("./chat-completions.js")).requestChatCompletion(endpoint, request),
  };
}
