import type { Project } from "../../../gitstore/record/project.js";
import { withSession } from "../../../gitstore/sessions/owned-session.js";
import { UserError } from "../../../model/base/errors.js";
import { contextOf } from "../../../model/session/context.js";
import { estimateMessages } from "../../../model/session/context-size.js";
import { currentConversation, nextLink } from "../../../model/session/entry.js";
import { chooseSpeaker, readySpeaker, switchSpeaker } from "../../turn/agents/speaker.js";
import { runSessionEndHooks } from "../../turn/hooks/occasions.js";
import { assertOpen } from "../../turn/open-session.js";
import { stoppable } from "../../turn/record-entry.js";
import { summarize } from "../../turn/summarize.js";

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
    const [{ model }, redactor] = await Promise.all([readySpeaker(session, options), project.redactor()]);
    if (model.kind === "outside")
      throw new UserError(
        "outside-agent",
        `${model.provider.name} is an outside agent, which compacts its own context`,
        "reset the conversation, or switch to a model first",
      );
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

/** Ends the current conversation, if one has begun, and reverts nothing. */
export function resetSession(project: Project, prefix: string): Promise<{ id: string; reset: boolean }> {
  return withSession(project, prefix, async (session) => {
    await assertOpen(session);
    const reset = currentConversation(session.entries).some(({ kind }) => kind !== "switch");
    if (reset) await runSessionEndHooks(project, session.header.id, "clear");
    if (reset) await session.append([{ kind: "reset", ...nextLink(session.entries) }]);
    return { id: session.header.id, reset };
  });
}

/** Changes the agent or model for the turns that follow. Refused during a turn. */
export function switchSession(
  project: Project,
  prefix: string,
  choice: { agent?: string; model?: string },
): Promise<{ id: string; agent: string; model: string }> {
  return withSession(project, prefix, async (session) => {
    await assertOpen(session);
    const speaker = await chooseSpeaker(session, choice);
    await switchSpeaker(session, speaker);
    return { id: session.header.id, agent: speaker.agent.name, model: speaker.model.ref };
  });
}
