import { codeOf, messageOf, UserError } from "../model/user-error.js";
import { dim, red, styled } from "../render/terminal/styled.js";
import { EXIT, type Io } from "./io.js";

const SYSTEM_HINTS: Record<string, string> = {
  ENOSPC: "the disk is full: free some space and try again",
  EFBIG: "a file could not grow: free some space or raise the limit on file size, and try again",
  EDQUOT: "your disk quota is used up: free some space and try again",
  EROFS: "the file system is read-only: use a copy that you can write to",
  EACCES: "you lack permission there: check the owner and mode of that path",
  EPERM: "you lack permission there: check the owner and mode of that path",
  ENOENT: "check that the path exists",
  EISDIR: "name a file, not a folder",
};

export function asUserError(error: unknown): UserError {
  if (error instanceof UserError) return error;
  const hint =
    SYSTEM_HINTS[codeOf(error) ?? ""] ??
    "this is a fault in skein; run again with SKEIN_DEBUG=1 and report what it prints";
  const message =
    process.env.SKEIN_DEBUG && error instanceof Error ? (error.stack ?? error.message) : messageOf(error);
  return new UserError("unexpected", message, hint);
}

/** The one place where errors are printed. It also sets the exit code. */
export function reportError(io: Io, cause: unknown): void {
  const error = asUserError(cause);
  io.err(styled`${red("error:")} ${error.message}\n${dim("hint:")} ${error.hint}\n`);
  io.exitCode = error.code === "stopped" ? EXIT.stopped : error.kind === "usage" ? EXIT.usage : EXIT.failed;
}
