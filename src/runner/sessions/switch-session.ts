import type { Project } from "../../gitstore/project.js";
import { withSession } from "../../gitstore/sessions/owned-session.js";
import { assertOpen } from "../turn/assert-open.js";
import { chooseSpeaker, switchSpeaker } from "../turn/run-turn.js";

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
