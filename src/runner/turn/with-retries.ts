import { setTimeout as sleep } from "node:timers/promises";
import type { Model } from "../providers/model.js";
import { ProviderError } from "../providers/provider-error.js";

const FIRST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 60_000;

/** Tries again after failures that may pass, waiting longer each time or as long as the provider asks. */
export async function withRetries<T>(
  model: Model,
  signal: AbortSignal,
  attempt: () => Promise<T>,
  onRetry: (notice: string, error: ProviderError) => void,
): Promise<T> {
  for (let tries = 0; ; tries++) {
    signal.throwIfAborted();
    try {
      return await attempt();
    } catch (error) {
      signal.throwIfAborted();
      const passing =
        error instanceof ProviderError && (error.fault === "transient" || error.fault === "rate-limit");
      if (!passing || tries >= model.retries) throw error;
      const waitMs =
        error.retryAfterMs ??
        Math.min(FIRST_WAIT_MS * 2 ** tries * (0.75 + Math.random() / 2), LONGEST_WAIT_MS);
      if (waitMs > 2 * LONGEST_WAIT_MS) throw error;
      onRetry(`${error.message}; trying again in ${(waitMs / 1000).toFixed(1)} s`, error);
      await sleep(waitMs, undefined, { signal });
    }
  }
}
