import type { OwnedSession } from "../../gitstore/sessions/owned-session.js";
import { updateHeader } from "../../gitstore/sessions/write-session.js";
import { safe } from "../../model/secrets/redacted.js";
import { UserError } from "../../model/user-error.js";

/** Refuses a session that can take no more messages. One that was merely ended becomes active again. */
export async function assertOpen({ project, header }: OwnedSession): Promise<void> {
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
