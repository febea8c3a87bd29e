import { liveIds } from "../../../gitstore/live/claim.js";
import { findId } from "../../../gitstore/live/find-id.js";
import type { Project } from "../../../gitstore/record/project.js";
import { liveSessionFiles } from "../../../gitstore/sessions/read-session.js";
import { codeOf, UserError } from "../../../model/base/errors.js";

/** The session that this prefix names, for acting on its running turn. One whose turn is on a worker is refused. */
export async function findSessionHere(project: Project, prefix: string): Promise<string> {
  const id = await findId(project, "sessions", prefix).catch((error) =>
    explainUnknown(project, prefix, error),
  );
  // A session that a node carries on is in the record too.
  if (!liveSessionFiles(project.repo, id).owner()) await refuseIfOnWorker(project, id);
  return id;
}

/** A worker's session enters the record only when its node ends, but the run names it from the start. */
export async function explainUnknown(project: Project, prefix: string, error: unknown): Promise<never> {
  const typed = prefix.trim().toLowerCase();
  if (typed && codeOf(error) === "unknown-session") await refuseIfOnWorker(project, typed);
  throw error;
}

async function refuseIfOnWorker(project: Project, prefix: string): Promise<void> {
  for (const run of liveIds(project.repo, "runs")) {
    const { readRun } = await import("../../../gitstore/runs/read-run.js");
    // A run that has only just been claimed cannot be read yet.
    const attempts = (await readRun(project, run).catch(() => undefined))?.state.attempts ?? [];
    for (const { status, node, dispatch, assigned } of attempts)
      if (status === "running" && dispatch?.worker && assigned?.session.startsWith(prefix))
        throw new UserError(
          "session-on-worker",
          `session ${assigned.session} is on the worker ${dispatch.worker} until node ${node} of run ${run} ends`,
          `follow it with \`skein run logs ${run} ${node} --follow\`, or stop the run with \`skein run cancel ${run}\``,
        );
  }
}
