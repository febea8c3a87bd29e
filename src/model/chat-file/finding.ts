import { messageOf, UserError } from "../user-error.js";

/** Something wrong with a file on the desk. */
export interface Finding {
  severity: "error" | "warning";
  /** Starts with where it is. */
  message: string;
  hint?: string;
}

export function findingOf(error: unknown): Finding {
  return {
    severity: "error",
    message: messageOf(error),
    hint: error instanceof UserError ? error.hint : undefined,
  };
}
