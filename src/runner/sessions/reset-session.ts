import type { Project } from "../../gitstore/project.js";
import { withSession } from "../../gitstore/sessions/owned-session.js";
import { currentConversation } from "../../model/session/conversations.js";
import { nextLink } from "../../model/session/entry.js";
import { assertOpen } from "../turn/assert-open.js";

/** Ends the current conversation, if one has begun, and reverts nothing. */
export function resetSession(project: Project, prefix: string): Promise<{ id: string; reset: boolean }> {
  return withSession(project, prefix, async (session) => {
    await assertOpen(session);
    const reset = currentConversation(session.entries).some(({ kind }) => kind !== "switch");
    if (reset) await session.append([{ kind: "reset", ...nextLink(session.entries) }]);
    return { id: session.header.id, reset };
  });
}
