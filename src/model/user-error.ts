/** `usage` covers bad arguments and invalid files (exit 2); `failure` is everything else (exit 1). */
export type ErrorKind = "usage" | "failure";

/** A problem that the person can act on: the message says what and where, the hint what to do next. */
export class UserError extends Error {
  /** Stable, kebab-case, for programs to match on. */
  readonly code: string;
  readonly hint: string;
  readonly kind: ErrorKind;

  constructor(code: string, message: string, hint: string, kind: ErrorKind = "failure") {
    super(message);
    this.name = "UserError";
    this.code = code;
    this.hint = hint;
    this.kind = kind;
  }
}

export function usageError(code: string, message: string, hint: string): UserError {
  return new UserError(code, message, hint, "usage");
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as ENOENT, or of a UserError. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}
