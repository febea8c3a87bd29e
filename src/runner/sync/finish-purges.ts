import { rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { cacheFolder } from "../../gitstore/cache.js";
import { forgetChatFiles } from "../../gitstore/chat-files/forget-chat-files.js";
import { removeKept } from "../../gitstore/kept-by-id.js";
import type { Project } from "../../gitstore/project.js";
import { artifactsFolder } from "../../gitstore/runs/artifacts.js";
import { readTombstone } from "../../gitstore/sync/merge-deletion.js";
import { crossOutPurge, type PendingPurge, pendingPurges } from "../../gitstore/sync/pending-purges.js";
import { purgeHistory } from "../../gitstore/sync/purge-history.js";
import { withProgress } from "../../gitstore/with-progress.js";
import { purgeFromReports } from "../report/purge-from-reports.js";

/** Removes what this clone shows or keeps of deleted sessions and runs outside the record. */
export async function removeTraces(project: Project, ids: readonly string[]): Promise<void> {
  if (ids.length === 0) return;
  for (const id of ids) {
    removeKept(project.repo, id);
    rmSync(artifactsFolder(id), { recursive: true, force: true });
  }
  await forgetChatFiles(project, ids);
  await purgeFromReports(project, ids);
}

/**
 * Carries out every purge that is written down, also one that a crash cut short. Returns the user's
 * refs that still hold the old history. Call it under the sync lock.
 */
export async function finishPurges(project: Project): Promise<string[]> {
  const { repo, record } = project;
  const pending = pendingPurges(repo);
  const view = await record.view();
  const due: PendingPurge[] = [];
  // The note is written first, so its tombstone may never have been.
  for (const purge of pending) if ((await readTombstone(view, purge))?.purged) due.push(purge);
  let holders: string[] = [];
  if (due.length > 0) {
    holders = await withProgress(project, "Purging history", () => purgeHistory(project, due));
    // All of them, so that no cache has to know what it holds of whom.
    await withProgress(project, "Clearing caches", () =>
      rm(cacheFolder(repo), { recursive: true, force: true, maxRetries: 3 }),
    );
    await removeTraces(
      project,
      due.map(({ id }) => id),
    );
  }
  for (const purge of pending) crossOutPurge(repo, purge);
  return holders;
}
