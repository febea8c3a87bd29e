import type { UserConfig } from "../../model/generated/config.js";
import { isSecretName } from "../../model/secrets/secret-words.js";
import type { OutsideAgent } from "./model.js";
import { AGENT_PRESETS, PRESETS } from "./presets.js";
import { providersOf } from "./provider.js";

// The variables that are taken out of agents' environments.

const variablesIn = (text: string) => text.match(/(?<=\$\{)\w+(?=\})/g) ?? [];

export function providerKeyVariables(config: UserConfig): string[] {
  const names = providersOf(config).flatMap(({ apiKeyEnv, headers, env }) => {
    const secrets = Object.entries({ ...headers, ...env }).filter(([name]) => isSecretName(name));
    return [apiKeyEnv ?? [], secrets.flatMap(([, value]) => variablesIn(String(value)))].flat();
  });
  return [...names, ...Object.values(AGENT_PRESETS).flatMap(({ otherKeys = [] }) => otherKeys)];
}

/** The keys that an outside agent signs in with: its vendor's or, if it serves many, those of its model's vendor. */
export function agentKeyVariables({ provider, modelId }: OutsideAgent): string[] {
  const { otherKeys = [], vendors } = (provider.preset && AGENT_PRESETS[provider.preset]) ?? {};
  const [vendor = ""] = modelId.split("/");
  const preset =
    vendors && Object.entries(PRESETS).find(([name]) => name === (vendors[vendor] ?? vendor))?.[1];
  return [provider.apiKeyEnv ?? [], preset?.apiKeyEnv ?? [], otherKeys].flat();
}

/** Whoever can write to the queue can run commands on its workers, outside any sandbox. */
export const queueVariables = ({ queue = "" }: UserConfig): string[] => variablesIn(JSON.stringify(queue));
