import { readUserConfig } from "../../gitstore/config/user-config.js";
import { configFile } from "../../gitstore/system/files.js";
import { didYouMean } from "../../model/base/did-you-mean.js";
import { UserError, usageError } from "../../model/base/errors.js";
import type { Price } from "../../model/generated/config.js";
import { knownModel, knownModels } from "./catalogue.js";
import { endpointOf } from "./endpoint.js";
import type { Model } from "./model.js";
import { AGENT_PRESETS, PRESETS } from "./presets.js";
import {
  findProgram,
  isInstalled,
  modelIdsOf,
  outsideCommand,
  type Provider,
  providersOf,
  variable,
} from "./provider.js";
import { servedModel } from "./served-model.js";

/** The model that PROVIDER/MODEL names, or the user's default. Sends nothing. */
export function resolveModel(requested: string | undefined): Model {
  const { provider, modelId } = chooseModel(requested);
  const ref = `${provider.name}/${modelId}`;
  if (provider.acp) {
    const { context: contextWindow, price } = provider.models?.[modelId] ?? {};
    return {
      kind: "outside",
      ref,
      contextWindow,
      price,
      provider,
      modelId,
      command: outsideCommand(provider),
    };
  }
  return servedModel(endpointOf(provider, modelId), provider.retries);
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
    const owner = providers.find((known) => modelIdsOf(known).includes(ref) || knownModel(known.preset, ref));
    throw usageError(
      "unknown-provider",
      `"${ref}" is not PROVIDER/MODEL with a known provider`,
      owner
        ? `did you mean "${owner.name}/${ref}"?`
        : (didYouMean(name, names) ?? `use one of ${names.join(", ")}, or add it to ${configFile()}`),
    );
  }
  const modelId = rest.join("/") || modelIdsOf(provider)[0];
  if (!modelId)
    throw usageError(
      "unknown-model",
      `"${ref}" names no model`,
      `write it as ${name}/MODEL; \`skein models ${name}\` lists them`,
    );
  return { provider, modelId };
}

function isReady(provider: Provider): boolean {
  const usable =
    variable(provider.apiKeyEnv) && !provider.acp ? true : provider.configured && !provider.needsKey;
  return usable && modelIdsOf(provider).length > 0;
}

/** For each coding agent that is on this machine without the adapter that skein needs, what to do. */
export function agentsLackingAdapters(): string[] {
  return Object.entries(AGENT_PRESETS).flatMap(([name, { acp, product, install }]) =>
    product && findProgram(product) && !findProgram(acp[0] ?? "")
      ? `${product} is installed: run \`npm install -g ${install}\`, then add \`--model ${name}\` to use it`
      : [],
  );
}

/** Says how to get a model, starting with the outside agents that are on this machine already. */
function noModelError(): UserError {
  const installed = Object.entries(AGENT_PRESETS).flatMap(([name, { acp }]) =>
    findProgram(acp[0] ?? "") ? `${name} is installed: add \`--model ${name}\` to use it` : [],
  );
  const keys = Object.values(PRESETS).flatMap(({ apiKeyEnv }) => apiKeyEnv ?? []);
  const ways = [
    ...installed,
    ...agentsLackingAdapters(),
    "run `skein chat` in a terminal, which offers what it finds",
    `export one of ${keys.join(", ")}`,
    `name a local model, as in \`--model ollama/NAME\`, or set \`model\` in ${configFile()}`,
  ];
  return new UserError("no-model", "no model is set up, and no provider's key is set", ways.join("\n  or "));
}

export interface ListedModel {
  /** PROVIDER/MODEL */
  ref: string;
  /** It has an address and a key or, for an outside agent, its command is installed. */
  available: boolean;
  contextWindow?: number;
  price?: Price;
}

/** The configured and built-in models, those that can be used now first. Sends nothing. */
export function listModels(): ListedModel[] {
  const config = readUserConfig();
  const listed = providersOf(config).flatMap((provider) => {
    const { name, preset, models } = provider;
    const available = isAvailable(provider);
    const chosen = config.model?.startsWith(`${name}/`) ? [config.model.slice(name.length + 1)] : [];
    const known = new Map(knownModels(provider.acp ? undefined : preset).map((model) => [model.id, model]));
    return [...new Set([...chosen, ...modelIdsOf(provider), ...known.keys()])].map((id) => {
      const { context, price } = { ...(known.get(id) ?? knownModel(preset, id)), ...models?.[id] };
      return { ref: `${name}/${id}`, available, contextWindow: context, price };
    });
  });
  return listed.sort((a, b) => Number(b.available) - Number(a.available));
}

export function isAvailable(provider: Provider): boolean {
  if (provider.acp) return isInstalled(provider);
  return Boolean(provider.baseUrl && (!provider.needsKey || variable(provider.apiKeyEnv)));
}
