import type { Usage } from "../../model/session/entry.js";
import { UserError } from "../../model/user-error.js";

/** Only `rate-limit` and `transient` are worth trying again unchanged. */
export type ProviderFault =
  "key" | "quota" | "rate-limit" | "transient" | "unreachable" | "overflow" | "model" | "request";

/** Its `code` is `provider-` and the fault. */
export class ProviderError extends UserError {
  readonly fault: ProviderFault;
  readonly retryAfterMs: number | undefined;
  /** The provider turned the request down for what it held, before any of a reply. */
  isRefusal = false;
  /** What the provider counted for a reply that then failed. */
  usage: Usage | undefined;

  constructor(fault: ProviderFault, message: string, hint: string, retryAfterMs?: number) {
    super(`provider-${fault}`, message, hint);
    this.fault = fault;
    this.retryAfterMs = retryAfterMs;
  }
}
