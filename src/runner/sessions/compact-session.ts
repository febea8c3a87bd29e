import type { Project } from "../../gitstore/project.js";
import { withSession } from "../../gitstore/sessions/owned-session.js";
import { estimateMessages } from "../../model/estimate-tokens.js";
import { contextOf } from "../../model/session/context.js";
import { nextLink } from "../../model/session/entry.js";
import { UserError } from "../../model/user-error.js";
import { assertOpen } from "../turn/assert-open.js";
import { chooseSpeaker } from "../turn/run-turn.js";
import { stoppable } from "../turn/stoppable.js";
import { summarize } from "../turn/summarize.js";

/** Estimated tokens of context. They are equal when there was nothing to compact. */
export interface Compacted {
  id: string;
  compacted: boolean;
  before: number;
  after: number;
}

/** Replaces the conversation with a summary in the model's context. The record keeps every turn. */
export function compactSession(
  project: Project,
  prefix: string,
  options: { focus?: string; signal?: AbortSignal } = {},
): Promise<Compacted> {
  return withSession(project, prefix, async (session) => {
    await assertOpen(session);
    const [{ model }, redactor] = await Promise.all([chooseSpeaker(session, {}), project.redactor()]);
    const messages = contextOf(session.entries);
    const summary = await stoppable(session, options.signal, (signal) =>
      summarize({
        project,
        session,
        model,
        redactor,
        signal,
        messages,
        keptTokens: 0,
        focus: options.focus,
      }).catch((error) => {
        throw signal.aborted
          ? new UserError("stopped", "the compaction was stopped", "the session is as it was")
          : error;
      }),
    );
    if (summary) await session.append([{ kind: "compaction", ...nextLink(session.entries), ...summary }]);
    const [before, after] = [estimateMessages(messages), estimateMessages(contextOf(session.entries))];
    return { id: session.header.id, compacted: summary !== undefined, before, after };
  });
}
