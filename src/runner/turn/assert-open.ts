import type { OwnedSession } from "../../gitstore/sessions/owned-session.js";
import { updateHeader } from "../../gitstore/sessions/write-session.js";
import { safe } from "../../model/secrets/redacted.js";
import { assertWritable } from "../../model/session/read-only.js";
import { UserError } from "../../model/user-error.js";

/** Refuses a session that can take no more messages. One that was merely ended becomes active again. */
export async function assertOpen(session: OwnedSession): Promise<void> {
  const { project, header } = session;
  if (header.worktree.id === "main") assertWritable(header);
  else await (await import("../changes/open-branch.js")).openBranch(session);
  if (header.status === "archived") {
    throw new UserError(
      "session-archived",
      `session ${header.id} is archived`,
      `run \`skein session restore ${header.id}\`, or start a new session`,
    );
  }
  if (header.status === "inactive")
    await updateHeader(project, header.id, safe`Reopen`, (stored) => ({ ...stored, status: "active" }));
}
