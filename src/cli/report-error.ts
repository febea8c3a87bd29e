import { messageOf, systemHint, UserError } from "../model/user-error.js";
import type { Styled } from "../render/terminal/styled.js";
import { dim, red, styled } from "../render/terminal/styled.js";
import { EXIT, type Io } from "./io.js";

export function asUserError(error: unknown): UserError {
  if (error instanceof UserError) return error;
  const hint =
    systemHint(error) ?? "this is a fault in skein; run again with SKEIN_DEBUG=1 and report what it prints";
  const message =
    process.env.SKEIN_DEBUG && error instanceof Error ? (error.stack ?? error.message) : messageOf(error);
  return new UserError("unexpected", message, hint);
}

/** The one place where errors are printed. It also sets the exit code. */
export function reportError(io: Io, cause: unknown): void {
  const error = asUserError(cause);
  io.err(styled`${errorText(error)}\n`);
  io.exitCode = error.code === "stopped" ? EXIT.stopped : error.kind === "usage" ? EXIT.usage : EXIT.failed;
}

export function errorJson(cause: unknown) {
  const { code, message, hint } = asUserError(cause);
  return { code, message, hint };
}

export function errorText(cause: unknown): Styled {
  const { message, hint } = asUserError(cause);
  return styled`${red("error:")} ${message}\n${dim("hint:")} ${hint}`;
}
