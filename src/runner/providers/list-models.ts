import { readUserConfig } from "../../gitstore/user-config.js";
import { isInstalled } from "../acp/outside-command.js";
import { knownModel } from "./known-models.js";
import { modelIdsOf, providersOf, variable } from "./providers.js";

export interface ListedModel {
  /** PROVIDER/MODEL */
  ref: string;
  /** Its key is set or, for an outside agent, its command is installed. */
  available: boolean;
  contextWindow?: number;
}

/** The configured and built-in models, those that can be used now first. Sends nothing. */
export function listModels(): ListedModel[] {
  const config = readUserConfig();
  const listed = providersOf(config).flatMap((provider) => {
    const { name, preset, models } = provider;
    const available = provider.acp
      ? isInstalled(provider)
      : !provider.needsKey || Boolean(variable(provider.apiKeyEnv));
    const chosen = config.model?.startsWith(`${name}/`) ? [config.model.slice(name.length + 1)] : [];
    return [...new Set([...chosen, ...modelIdsOf(provider)])].map((id) => ({
      ref: `${name}/${id}`,
      available,
      contextWindow: models?.[id]?.context ?? knownModel(preset, id)?.context,
    }));
  });
  return listed.sort((a, b) => Number(b.available) - Number(a.available));
}
