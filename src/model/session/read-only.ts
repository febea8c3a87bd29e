import { UserError } from "../user-error.js";
import type { SessionHeader } from "./entry.js";

type Closable = Pick<SessionHeader, "id" | "worktree" | "merged" | "abandoned" | "orphaned">;

/** Refuses a session that was abandoned or has lost its worktree. */
export function assertNotClosed({ id, worktree, abandoned, orphaned }: Closable): void {
  if (abandoned)
    throw new UserError(
      "session-abandoned",
      `the change set of session ${id} was abandoned`,
      `run \`skein change abandon --undo ${id}\`, or start a new session`,
    );
  if (orphaned)
    throw new UserError(
      "session-orphaned",
      `session ${id} is read-only: its worktree ${worktree.name} was removed`,
      "start a new session",
    );
}

export function assertWritable(header: Closable): void {
  if (header.merged) {
    throw new UserError(
      "session-merged",
      `session ${header.id} is read-only: its change set was merged into ${header.worktree.base ?? "its base"}`,
      "start a new session, with `skein chat --isolate`",
    );
  }
  assertNotClosed(header);
}
