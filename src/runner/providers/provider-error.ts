import { UserError } from "../../model/user-error.js";

/** Only `rate-limit` and `transient` are worth trying again unchanged. */
export type ProviderFault =
  "key" | "quota" | "rate-limit" | "transient" | "unreachable" | "overflow" | "model" | "request";

/** Its `code` is `provider-` and the fault. */
export class ProviderError extends UserError {
  readonly fault: ProviderFault;
  readonly retryAfterMs: number | undefined;

  constructor(fault: ProviderFault, message: string, hint: string, retryAfterMs?: number) {
    super(`provider-${fault}`, message, hint);
    this.fault = fault;
    this.retryAfterMs = retryAfterMs;
  }
}
