import type { ModelConfig, PresetName } from "../../model/generated/config.js";
import { ALL_LEVELS, chatEffort, levels, messagesEffort, NEVER_OFF, responsesEffort } from "./presets.js";

/** Prices are US dollars per million tokens: input, cached input, output, and writing to the cache. */
function model(
  context: number,
  [input, cached, output, cacheWrite]: readonly [number, number, number, number?],
  more?: ModelConfig,
): ModelConfig {
  return { context, price: { input, cached, output, cacheWrite }, ...more };
}

const alwaysReasons = { reasoning: levels(NEVER_OFF, responsesEffort) };
const neverReasons = { reasoning: levels(ALL_LEVELS, () => ({})) };
const mediumThreeFive = model(262_144, [1.5, 0.15, 7.5]);
const largeFour = model(1_048_576, [0.7, 0.07, 2.1], { reasoning: levels(NEVER_OFF, chatEffort) });
const routedClaude = (price: Parameters<typeof model>[1]) =>
  model(1_000_000, price, { reasoning: levels(NEVER_OFF, (effort) => ({ reasoning: { effort } })) });

/** The first model of each provider is its default. */
export const KNOWN_MODELS: Partial<Record<PresetName, Record<string, ModelConfig>>> = {
  anthropic: {
    "claude-sonnet-5-6": model(1_000_000, [2, 0.1, 10, 2.5]),
    "claude-opus-5-6": model(1_000_000, [4, 0.2, 20, 5]),
    "claude-fable-5-2": model(1_000_000, [8, 0.2, 40, 10]),
    "claude-sonnet-5": model(1_000_000, [2, 0.2, 10, 2.5], { reasoning: levels(ALL_LEVELS, messagesEffort) }),
    "claude-haiku-4-5": model(200_000, [1, 0.1, 5, 1.25], {
      reasoning: levels([0, 2048, 8192, 16_384], (budget_tokens) => ({
        thinking: budget_tokens ? { type: "enabled", budget_tokens } : { type: "disabled" },
      })),
    }),
  },
  // The GPT-6 models take longer prompts than this, at a higher price.
  openai: {
    "gpt-6.2-sol": model(272_000, [2, 0.1, 10, 2.5], alwaysReasons),
    "gpt-6.3-astra": model(272_000, [8, 0.4, 40, 10], alwaysReasons),
    "gpt-6.1-terra": model(272_000, [1, 0.05, 5, 1.25]),
    "gpt-6-luna": model(272_000, [0.1, 0.01, 0.5, 0.125]),
  },
  mistral: {
    "mistral-medium-3-5": mediumThreeFive,
    "mistral-medium-2604": mediumThreeFive,
    "mistral-medium-latest": mediumThreeFive,
    "mistral-large-4": largeFour,
    "mistral-large-latest": largeFour,
    "mistral-small-latest": model(262_144, [0.15, 0.015, 0.6]),
    "codestral-latest": model(256_000, [0.3, 0.03, 0.9], { ...neverReasons, images: false }),
  },
  gemini: {
    "gemini-3.8-flash": model(1_048_576, [1.5, 0.15, 7.5]),
    "gemini-4-carbon": model(1_048_576, [4, 0.2, 20]),
    "gemini-3.5-flash-lite": model(1_048_576, [0.3, 0.03, 2.5]),
  },
  openrouter: {
    "anthropic/claude-sonnet-5.6": routedClaude([2, 0.1, 10, 2.5]),
    "anthropic/claude-opus-5.6": routedClaude([4, 0.2, 20, 5]),
  },
  deepseek: {
    "deepseek-flash": model(1_000_000, [0.3, 0.006, 1.2]),
    "deepseek-v4-pro": model(1_000_000, [1.32, 0.044, 3.96], { images: false }),
  },
};

/** A dated id, such as claude-haiku-4-5-20251001, is the model without its date. */
export function knownModel(preset: PresetName | undefined, id: string): ModelConfig | undefined {
  const known = preset && KNOWN_MODELS[preset]?.[id.replace(/-\d{4}-?\d\d-?\d\d$/, "")];
  // OpenRouter caches Claude's prompts only when asked.
  if (preset !== "openrouter" || !/^~?anthropic\//.test(id)) return known;
  return { ...known, body: { cache_control: { type: "ephemeral" } } };
}
