import { setTimeout as sleep } from "node:timers/promises";
import { refuseInsideAgentShell } from "../../../gitstore/config/trust-store.js";
import type { Project } from "../../../gitstore/record/project.js";
import { liveSessionFiles } from "../../../gitstore/sessions/read-session.js";
import { UserError, usageError } from "../../../model/base/errors.js";
import { replayEntry } from "../../../model/session/live-entry.js";
import { isPermissionAnswer } from "../../turn/ask-permission.js";
import { findSessionHere } from "./on-worker.js";

const STOP_WAIT_MS = 15_000;

/** Stops the session's turn in whichever process runs it, and waits until it is recorded. */
export async function stopSession(
  project: Project,
  prefix: string,
): Promise<{ id: string; stopped: boolean }> {
  const id = await findSessionHere(project, prefix);
  const files = liveSessionFiles(project.repo, id);
  const running = () => files.readJournal().events.find((event) => event.kind === "begin")?.entry.id;
  let entry = running();
  if (!files.send({ kind: "stop" })) return { id, stopped: false };
  for (const deadline = Date.now() + STOP_WAIT_MS; files.owner(); await sleep(25)) {
    // A queued message may take the session again at once.
    const now = running();
    if (entry && now && now !== entry) break;
    entry ??= now;
    if (Date.now() < deadline) continue;
    throw new UserError(
      "not-stopped",
      `process ${files.owner()?.pid} has not stopped session ${id}`,
      "end that process; its work so far is kept",
    );
  }
  return { id, stopped: true };
}

/** Answers what a blocked session is asking, whichever process runs it: a `PermissionAnswer`, or any text for the agent's own question. */
export async function answerQuestion(
  project: Project,
  prefix: string,
  answer: string,
): Promise<{ session: string; question: string; answer: string }> {
  refuseInsideAgentShell("answering a request for permission");
  const session = await findSessionHere(project, prefix);
  const files = liveSessionFiles(project.repo, session);
  const { events } = files.readJournal();
  const progress = replayEntry(events)?.progress;
  const number = events.filter((event) => event.kind === "question" && event.question).length;
  if (progress?.question && !progress.choices && !isPermissionAnswer(answer))
    throw usageError(
      "bad-choice",
      `session ${session} is asking for permission`,
      "answer allow, block or session",
    );
  if (!answer.trim()) throw usageError("empty-message", "the answer is empty", "type something to send");
  if (
    progress?.question &&
    files.send({
      kind: "answer",
      entry: progress.entry.id,
      number,
      answer: answer.trim(),
      by: project.record.identity.name,
    })
  )
    return { session, question: progress.question, answer };
  throw new UserError(
    "no-question",
    `session ${session} is not asking anything`,
    "see which is blocked in `skein session list`",
  );
}
