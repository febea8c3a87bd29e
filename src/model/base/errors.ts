import type { ErrorCode } from "./error-code.js";

/** `usage` covers bad arguments and invalid files (exit 2); `failure` is everything else (exit 1). */
export type ErrorKind = "usage" | "failure";

/** A problem that the person can act on: the message says what and where, the hint what to do next. */
export class UserError extends Error {
  readonly code: ErrorCode;
  readonly hint: string;
  readonly kind: ErrorKind;

  constructor(code: ErrorCode, message: string, hint: string, kind: ErrorKind = "failure") {
    super(message);
    this.name = "UserError";
    this.code = code;
    this.hint = hint;
    this.kind = kind;
  }
}

export function usageError(code: ErrorCode, message: string, hint: string): UserError {
  return new UserError(code, message, hint, "usage");
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The message and any hint as one line, for a place that shows only text. */
export function messageWithHint(error: unknown): string {
  return error instanceof UserError ? `${error.message}; ${error.hint}` : messageOf(error);
}

/** The `code` of a system error, such as ENOENT, or of a UserError. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

const SYSTEM_HINTS: Record<string, string> = {
  ENOSPC: "the disk is full: free some space",
  EFBIG: "a file could not grow: free some space or raise the limit on file size",
  EDQUOT: "your disk quota is used up: free some space",
  EROFS: "the file system is read-only: use a copy that you can write to",
  EACCES: "you lack permission there: check the owner and mode of that path",
  EPERM: "you lack permission there: check the owner and mode of that path",
  ENOENT: "check that the path exists",
  MODULE_NOT_FOUND: "end that process and start it again",
  EISDIR: "name a file, not a folder",
};

/** What to do about a failed system call, where its code says. */
export function systemHint(error: unknown): string | undefined {
  return SYSTEM_HINTS[codeOf(error) ?? ""];
}

export const EXIT = { done: 0, failed: 1, usage: 2, waiting: 3, stopped: 130 } as const;

export function exitCodeOf(error: unknown): number {
  if (codeOf(error) === "stopped") return EXIT.stopped;
  return error instanceof UserError && error.kind === "usage" ? EXIT.usage : EXIT.failed;
}
