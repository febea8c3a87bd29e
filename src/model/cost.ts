import type { Price } from "./generated/config.js";
import type { Usage } from "./session/entry.js";

/** Without a cached rate, cached tokens cost the full input rate, so the figure never undershoots. */
export function priceUsage(usage: Usage, price: Price | undefined): Usage {
  if (!price || usage.cost !== undefined) return usage;
  const written = usage.cacheWrite ?? 0;
  const fresh = Math.max(0, usage.input - usage.cached - written);
  const millionths =
    fresh * price.input +
    usage.cached * (price.cached ?? price.input) +
    written * (price.cacheWrite ?? price.input) +
    usage.output * price.output;
  return { ...usage, cost: Number((millionths / 1e6).toFixed(9)) };
}
