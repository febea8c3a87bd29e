import type { PresetName, ProviderConfig, UserConfig } from "../../model/generated/config.js";
import { UserError } from "../../model/user-error.js";
import { KNOWN_MODELS } from "./known-models.js";
import { AGENT_PRESETS, PRESETS } from "./presets.js";

/** A provider's settings laid over its preset's. */
export interface Provider extends ProviderConfig {
  name: string;
  configured: boolean;
  /** It cannot be used unless `apiKeyEnv` is set. */
  needsKey: boolean;
  /** The variable that `baseUrl` came from. */
  baseUrlEnv?: string;
}

export const variable = (name: string | undefined) => (name && process.env[name]?.trim()) || undefined;

/** The user's providers first, then the presets that they did not set up. */
export function providersOf({ providers = {} }: UserConfig): Provider[] {
  const presets = [...Object.keys(PRESETS), ...Object.keys(AGENT_PRESETS)];
  return [...new Set([...Object.keys(providers), ...presets])].map((name) => {
    const settings = providers[name] ?? {};
    const preset = settings.preset ?? (presets.includes(name) ? (name as PresetName) : undefined);
    const provider = { ...settings, name, preset, configured: name in providers, needsKey: false };
    const agent = preset && AGENT_PRESETS[preset];
    if (!settings.acp && (!agent || settings.baseUrl)) return withAddress(provider);
    return {
      ...provider,
      acp: settings.acp ?? agent?.acp,
      apiKeyEnv: settings.apiKeyEnv ?? agent?.apiKeyEnv,
    };
  });
}

/** A vendor's key goes to the vendor's address, or to where the user has pointed that very provider. */
function withAddress(provider: Provider): Provider {
  const preset = provider.preset && PRESETS[provider.preset];
  const isTheVendor = provider.name === provider.preset || !provider.baseUrl;
  const apiKeyEnv = provider.apiKeyEnv ?? (isTheVendor ? preset?.apiKeyEnv : undefined);
  // Someone who sets OPENAI_BASE_URL has a key for that address in OPENAI_API_KEY, and for no other.
  const moved =
    !provider.baseUrl && apiKeyEnv === preset?.apiKeyEnv ? variable(preset?.baseUrlEnv) : undefined;
  return {
    ...provider,
    apiKeyEnv,
    baseUrl: provider.baseUrl ?? moved ?? preset?.baseUrl,
    baseUrlEnv: moved && preset?.baseUrlEnv,
    needsKey: Boolean(provider.apiKeyEnv || (apiKeyEnv && !provider.baseUrl && !moved)),
  };
}

/** The ids that skein knows this provider to have, its default first. */
export function modelIdsOf({ acp, preset, models = {} }: Provider): string[] {
  const known = acp ? ["default"] : Object.keys((preset && KNOWN_MODELS[preset]) ?? {});
  return [...new Set([...Object.keys(models), ...known])];
}

/** A provider's `headers` or `env`, with each ${NAME} replaced by that variable. */
export function expandVariables(
  provider: Provider,
  values: ProviderConfig["env"] = {},
): Record<string, string> {
  const expand = (_match: string, name: string) => {
    const value = variable(name);
    if (value) return value;
    throw new UserError("provider-key", `${provider.name} needs ${name}, which is not set`, `export ${name}`);
  };
  return Object.fromEntries(
    Object.entries(values).map(([name, value]) => [name, String(value).replace(/\$\{(\w+)\}/g, expand)]),
  );
}
