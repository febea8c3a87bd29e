import { oneLine } from "../../model/one-line.js";
import type { Endpoint } from "./endpoint.js";
import { ProviderError } from "./provider-error.js";

const OVERFLOW =
  /exceeds the (available )?context|context.length.exceeded|maximum context length|prompt (is )?too long|request_too_large|input token count.*exceeds/i;

/** Names the cause of a refusal from its status, which is absent in mid-stream, and its body. */
export function classifyFailure(
  endpoint: Endpoint,
  status: number | undefined,
  body: string,
  retryAfterMs?: number,
): ProviderError {
  const { provider, modelId, apiKeyEnv } = endpoint;
  const message = `${provider} answered${status ? ` ${status}` : " with an error"}: ${oneLine(reasonIn(body), 400)}`;
  if (status === 402 || /insufficient_quota/.test(body))
    return new ProviderError("quota", message, `add credit at ${provider}, or choose another --model`);
  if (status === 429) return new ProviderError("rate-limit", message, "wait, then try again", retryAfterMs);
  if (status === 413 || OVERFLOW.test(body))
    return new ProviderError("overflow", message, "send a shorter message, or reset the conversation");
  if (status === 401 || status === 403) {
    return new ProviderError(
      "key",
      message,
      apiKeyEnv ? `check the key in ${apiKeyEnv}` : `give ${provider} an apiKeyEnv in your configuration`,
    );
  }
  if (
    status === 404 ||
    (status === 400 && /model.{0,80}(not found|not exist)|(invalid|unknown).model/i.test(body))
  ) {
    return new ProviderError(
      "model",
      message,
      `check that ${provider} has a model named "${modelId}", and check its baseUrl`,
    );
  }
  if (status === undefined || status === 408 || status === 409 || status >= 500)
    return new ProviderError("transient", message, "try again", retryAfterMs);
  return new ProviderError(
    "request",
    message,
    `check the settings of ${provider}, or choose another --model`,
  );
}

function reasonIn(body: string): string {
  try {
    const [parsed] = [JSON.parse(body)].flat();
    const reason: unknown = parsed.error?.message ?? parsed.message ?? parsed.error;
    return typeof reason === "string" ? reason : JSON.stringify(parsed);
  } catch {
    return body || "no explanation";
  }
}
