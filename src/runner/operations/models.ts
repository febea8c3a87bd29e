import { quote } from "shell-quote";
import { type Setting, saveKey, saveSettings } from "../../gitstore/config/save-settings.js";
import { readUserConfig } from "../../gitstore/config/user-config.js";
import { UserError } from "../../model/base/errors.js";
import { knownModels } from "../providers/catalogue.js";
import { type Endpoint, endpointOf } from "../providers/endpoint.js";
import { Exchange } from "../providers/exchange.js";
import { ProviderError } from "../providers/failures.js";
import { listedIds } from "../providers/local-servers.js";
import { modelIdsOf, type Provider, presetOf, providersOf } from "../providers/provider.js";
import { chooseModel, isAvailable, type ListedModel, listModels } from "../providers/resolve-model.js";
import { withKey } from "../providers/served-model.js";

export { agentsLackingAdapters } from "../providers/resolve-model.js";

/** A server that is only guessed at gets no longer than this to answer. */
const GUESS_MS = 1500;

export interface FindModelsOptions {
  /** A provider's name, or words that must all be in PROVIDER/MODEL. */
  search?: string;
  /** Also those that cannot be used now. A search has them anyway. */
  all?: boolean;
  signal?: AbortSignal;
  /** Told of a configured provider that does not answer. */
  onWarning?(message: string): void;
}

/** The built-in and configured models, and those that local servers and the user's own providers say they have. */
export async function findModels(options: FindModelsOptions = {}): Promise<ListedModel[]> {
  const { search = "", all } = options;
  const providers = providersOf(readUserConfig());
  const named = providers.find(({ name }) => name === search);
  const asked = (named ? [named] : providers).filter(
    (provider) =>
      !provider.acp &&
      isAvailable(provider) &&
      (presetOf(provider)?.local || (provider.configured && knownModels(provider.preset).length === 0)),
  );
  const served = await Promise.all(
    asked.map((provider) => servedBy(provider, options, provider.configured || provider === named)),
  );
  const silent = asked.filter((_, index) => !served[index]);
  const listed = listModels().map((model) =>
    silent.some(({ name }) => model.ref.startsWith(`${name}/`)) ? { ...model, available: false } : model,
  );
  const known = new Set(listed.map(({ ref }) => ref));
  const more = served.flatMap((refs) => refs ?? []).filter((ref) => !known.has(ref));
  const words = search.toLowerCase().split(/\s+/);
  return [...more.map((ref) => ({ ref, available: true })), ...listed]
    .filter(({ available }) => available || all || search)
    .filter(({ ref }) =>
      named ? ref.startsWith(`${search}/`) : words.every((word) => ref.toLowerCase().includes(word)),
    );
}

/** Undefined if it does not answer. */
async function servedBy(
  provider: Provider,
  { signal = new AbortController().signal, onWarning }: FindModelsOptions,
  expected: boolean,
): Promise<string[] | undefined> {
  try {
    const endpoint = await withKey(endpointOf(provider, "any"), { signal });
    const ids = await listedIds(endpoint, signal, expected ? undefined : GUESS_MS);
    return (ids ?? [])
      .filter((id) => !/embed/i.test(id))
      .map((id) => `${provider.name}/${id.replace(/:latest$/, "")}`);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    if (error instanceof ProviderError && error.fault === "model") return [];
    if (expected) onWarning?.(error.message);
    return undefined;
  }
}

/** The model that a new session would use, if there is one. */
export function defaultModel(): string | undefined {
  try {
    const { provider, modelId } = chooseModel(undefined);
    return `${provider.name}/${modelId}`;
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}

/** The providers that need nothing but a key. */
export function keyProviders(): string[] {
  return providersOf(readUserConfig())
    .filter(
      (provider) =>
        !provider.acp && provider.apiKeyEnv && provider.baseUrl && modelIdsOf(provider).length > 0,
    )
    .map(({ name }) => name);
}

/** Makes it the default. Returns the file that says so. */
export function saveDefaultModel(ref: string): string {
  return saveSettings([[["model"], ref]]);
}

/** Keeps the key for this user alone and makes the provider the default, unless the provider turns the key down. */
export async function saveProviderKey(name: string, key: string, signal: AbortSignal): Promise<string> {
  if (!/^[!-~]+$/.test(key))
    throw new UserError(
      "provider-key",
      "that is not a key: it has a space or a character outside ASCII",
      "copy it again",
    );
  const { provider, modelId } = chooseModel(name);
  const endpoint = { ...endpointOf({ ...provider, needsKey: false }, modelId), apiKey: key };
  await probeKey(endpoint, signal);
  // The address goes with the key, as the variable that gave it moves only the vendor's own.
  const address: Setting[] = provider.baseUrlEnv ? [[["providers", name, "baseUrl"], provider.baseUrl]] : [];
  return saveSettings([
    [["model"], `${name}/${modelId}`],
    [["providers", name, "apiKeyCommand"], quote(["cat", saveKey(name, key)])],
    ...address,
  ]);
}

/** Only a refusal of the key counts: a provider that is out of reach now may be there later. */
async function probeKey(endpoint: Endpoint, signal: AbortSignal): Promise<void> {
  const { probePath = "/models" } = endpoint.dialect;
  try {
    if (probePath) await new Exchange({ ...endpoint, idleMs: 10_000 }, signal).json(probePath);
  } catch (error) {
    if (!(error instanceof ProviderError) || error.fault === "key") throw error;
  }
}
