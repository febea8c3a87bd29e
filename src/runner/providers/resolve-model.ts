import { readUserConfig } from "../../gitstore/user-config.js";
import { configFile } from "../../gitstore/user-folders.js";
import { didYouMean } from "../../model/did-you-mean.js";
import { UserError, usageError } from "../../model/user-error.js";
import { outsideCommand } from "../acp/outside-command.js";
import { endpointOf } from "./endpoint.js";
import type { Model } from "./model.js";
import { noModelError } from "./no-model-error.js";
import { PRESETS } from "./presets.js";
import { modelIdsOf, type Provider, providersOf, variable } from "./providers.js";
import { requestModel } from "./request-model.js";

/** The model that PROVIDER/MODEL names, or the user's default. Sends nothing. */
export function resolveModel(requested: string | undefined): Model {
  const { provider, modelId } = chooseModel(requested);
  const ref = `${provider.name}/${modelId}`;
  if (provider.acp) return outsideModel(provider, modelId, ref);
  const endpoint = endpointOf(provider, modelId);
  return {
    ref,
    contextWindow: endpoint.model.context,
    price: endpoint.model.price,
    cacheSeconds: provider.preset && PRESETS[provider.preset]?.cacheSeconds,
    retries: provider.retries ?? 4,
    request: (request) => requestModel(endpoint, request),
  };
}

/** A provider's name alone means its first model. */
export function chooseModel(requested: string | undefined): { provider: Provider; modelId: string } {
  const config = readUserConfig();
  const providers = providersOf(config);
  const ref = requested ?? config.model ?? providers.find(isReady)?.name;
  if (!ref) throw noModelError();
  const [name = "", ...rest] = ref.trim().split("/");
  const provider = providers.find((known) => known.name === name);
  if (!provider) {
    const names = providers.map((known) => known.name);
    const owner = providers.find((known) => modelIdsOf(known).includes(ref));
    throw usageError(
      "unknown-provider",
      `"${ref}" is not PROVIDER/MODEL with a known provider`,
      owner
        ? `did you mean "${owner.name}/${ref}"?`
        : (didYouMean(name, names) ?? `use one of ${names.join(", ")}, or add it to ${configFile()}`),
    );
  }
  const modelId = rest.join("/") || modelIdsOf(provider)[0];
  if (!modelId) throw usageError("unknown-model", `"${ref}" names no model`, `write it as ${name}/MODEL`);
  return { provider, modelId };
}

function isReady(provider: Provider): boolean {
  const usable =
    variable(provider.apiKeyEnv) && !provider.acp ? true : provider.configured && !provider.needsKey;
  return usable && modelIdsOf(provider).length > 0;
}

function outsideModel(provider: Provider, modelId: string, ref: string): Model {
  const command = outsideCommand(provider);
  return {
    ref,
    contextWindow: provider.models?.[modelId]?.context,
    price: provider.models?.[modelId]?.price,
    retries: 0,
    async request() {
      throw new UserError(
        "outside-agent",
        `${provider.name} is an outside agent, which compacts its own context`,
        "reset the conversation, or switch to a model first",
      );
    },
    runTurn: async (turn) =>
      (await import("../acp/outside-turn.js")).outsideTurn(turn, { provider, modelId, command }),
  };
}
