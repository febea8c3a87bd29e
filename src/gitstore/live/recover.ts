import type { Collection } from "../../model/ids.js";
import { messageOf } from "../../model/user-error.js";
import type { Project } from "../project.js";
import { Claim, LiveFiles, liveIds } from "./claim.js";

/** Commits as interrupted whatever has a journal but no living owner. */
export async function recoverAbandonedWork(project: Project): Promise<void> {
  await recoverEach(
    project,
    "sessions",
    async () => (await import("../sessions/recover-session.js")).recoverSession,
  );
  await recoverEach(project, "runs", async () => (await import("../runs/recover-run.js")).recoverRun);
}

async function recoverEach<Event>(
  project: Project,
  collection: Collection,
  loadRecovery: () => Promise<(project: Project, id: string, claim: Claim<Event>) => Promise<void>>,
): Promise<void> {
  for (const id of liveIds(project.repo, collection)) {
    if (new LiveFiles(project.repo, collection, id).owner()) continue;
    let claim: Claim<Event> | undefined;
    try {
      const recover = await loadRecovery();
      claim = await Claim.take(project.repo, collection, id);
      if (claim) await recover(project, id, claim);
    } catch (error) {
      // The journal stays for the next command, and the rest of the record is still readable.
      project.warn(`the interrupted work of ${id} is not in the record yet: ${messageOf(error)}`);
    } finally {
      claim?.release();
    }
  }
}
