import { withoutLocalPaths } from "../../gitstore/local-paths.js";
import type { Redacted } from "../../model/secrets/redacted.js";
import { codeOf, messageOf, UserError } from "../../model/user-error.js";
import type { ActiveRun, Ending } from "./active-run.js";

/** An error and its hint as the record keeps them: with no secret, and no folder of this machine. */
export function explain({ owned, redactor }: ActiveRun, error: unknown): Redacted {
  const text = error instanceof UserError ? `${error.message}; ${error.hint}` : messageOf(error);
  return redactor.redact(withoutLocalPaths(text, owned.project.repo));
}

/** No retry mends these, but another agent of the pool may not have them. */
const UNAVAILABLE =
  /^(provider-(key|quota|model)|no-model|unknown-(provider|agent)|agent-disabled|untrusted)$/;

export function endingFor(active: ActiveRun, error: unknown): Ending {
  const fault = codeOf(error);
  const retryAfterMs =
    error instanceof Error && "retryAfterMs" in error && typeof error.retryAfterMs === "number"
      ? error.retryAfterMs
      : undefined;
  const outcome = UNAVAILABLE.test(fault ?? "") ? "unavailable" : "failed";
  return { outcome, fault, retryAfterMs, reason: explain(active, error) };
}
