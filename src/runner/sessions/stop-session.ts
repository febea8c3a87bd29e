import { setTimeout as sleep } from "node:timers/promises";
import type { Project } from "../../gitstore/project.js";
import { findId } from "../../gitstore/record/find-id.js";
import { liveSessionFiles } from "../../gitstore/sessions/live-session.js";
import { UserError } from "../../model/user-error.js";

const STOP_WAIT_MS = 15_000;

/** Stops the session's turn in whichever process runs it, and waits until it is recorded. */
export async function stopSession(
  project: Project,
  prefix: string,
): Promise<{ id: string; stopped: boolean }> {
  const id = await findId(project, "sessions", prefix);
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
