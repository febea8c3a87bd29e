import { setTimeout as sleep } from "node:timers/promises";
import { refuseInsideAgentShell } from "../../../gitstore/config/trust-store.js";
import type { Project } from "../../../gitstore/record/project.js";
import { liveSessionFiles, readLiveSession, readSession } from "../../../gitstore/sessions/read-session.js";
import { UserError, usageError } from "../../../model/base/errors.js";
import { newId } from "../../../model/base/ids.js";
import { capText, LIMITS } from "../../../model/base/limits.js";
import { holdsReceipt } from "../../../model/session/entry.js";
import type { SteeringMessage } from "../../turn/active-turn.js";
import { findSessionHere } from "./on-worker.js";

const ACCEPT_WAIT_MS = 15_000;
const LOOK_MS = 70;

/**
 * Gives a message to the session's running turn, in whichever process, and resolves once that has journalled it. The
 * model gets it after the current calls. Throws `no-turn` if there is no turn, or it ends first.
 */
export async function steerSession(
  project: Project,
  prefix: string,
  text: string,
  { attachments, receipt = newId() }: Omit<SteeringMessage, "text"> = {},
): Promise<{ session: string; receipt: string }> {
  refuseInsideAgentShell("steering a turn");
  if (!text.trim()) throw usageError("empty-message", "the message is empty", "type something to send");
  const session = await findSessionHere(project, prefix);
  const running = () => {
    const { liveness, progress } = readLiveSession(project.repo, session);
    return liveness === "idle" ? undefined : progress;
  };
  const noTurn = () =>
    new UserError("no-turn", `no turn is running in session ${session}`, "send it as a new message");
  const entry = running()?.entry;
  if (!entry) throw noTurn();
  if (entry.kind === "shell" || entry.run) {
    const work = entry.kind === "shell" ? "a command" : `the workflow run ${entry.run}`;
    const hint = "wait for it to end, or steer the session of one of a run's nodes";
    throw new UserError("not-steerable", `session ${session} is busy with ${work}, not with a model`, hint);
  }
  if (text.length > LIMITS.message)
    project.warn(`the message is over ${LIMITS.message} characters; its middle is left out`);
  const message: SteeringMessage = { text: capText(text, LIMITS.message), attachments, receipt };
  const request = { kind: "steer", entry: entry.id, message, by: project.record.identity.name };
  const files = liveSessionFiles(project.repo, session);
  const deadline = Date.now() + ACCEPT_WAIT_MS;
  // A turn that is just starting does not listen yet. Once it does, it takes each receipt once.
  while (files.send(request)) {
    await sleep(LOOK_MS);
    const progress = running();
    if (progress?.entry.id !== entry.id) break;
    if (holdsReceipt(progress.finished(), receipt)) return { session, receipt };
    if (Date.now() < deadline) continue;
    const problem = `process ${files.owner()?.pid} has not taken the message for session ${session} yet`;
    throw new UserError("not-sent", problem, "if it is suspended, it will when it carries on");
  }
  // The journal is read first, since it is cleared only after the commit.
  const left = readLiveSession(project.repo, session).progress?.finished();
  const last = left?.id === entry.id ? [left] : (await readSession(project, session)).entries;
  if (last.some((ended) => holdsReceipt(ended, receipt))) return { session, receipt };
  throw noTurn();
}
