import type { Project } from "../../gitstore/project.js";
import { findId } from "../../gitstore/record/find-id.js";
import { liveSessionFiles } from "../../gitstore/sessions/live-session.js";
import { refuseInsideAgentShell } from "../../gitstore/trust/agent-shell.js";
import { replayEntry } from "../../model/session/live-entry.js";
import { UserError } from "../../model/user-error.js";
import type { Answer } from "../turn/ask-permission.js";

/** Answers what a blocked session is asking, whichever process runs it. */
export async function answerQuestion(
  project: Project,
  prefix: string,
  answer: Answer,
): Promise<{ session: string; question: string; answer: Answer }> {
  refuseInsideAgentShell("answering a request for permission");
  const session = await findId(project, "sessions", prefix);
  const files = liveSessionFiles(project.repo, session);
  const { events } = files.readJournal();
  const progress = replayEntry(events)?.progress;
  const number = events.filter((event) => event.kind === "question" && event.question).length;
  if (
    progress?.question &&
    files.send({ kind: "answer", entry: progress.entry.id, number, answer, by: project.record.identity.name })
  )
    return { session, question: progress.question, answer };
  throw new UserError(
    "no-question",
    `session ${session} is not asking anything`,
    "see which is blocked in `skein session list`",
  );
}
