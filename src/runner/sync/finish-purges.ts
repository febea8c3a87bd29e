import { rmSync } from "node:fs";
import { join } from "node:path";
import { draftsFolder } from "../../gitstore/annotation-drafts.js";
import { cacheFolder } from "../../gitstore/cache.js";
import { forgetChatFiles } from "../../gitstore/chat-files/forget-chat-files.js";
import type { Project } from "../../gitstore/project.js";
import type { Repository } from "../../gitstore/repository.js";
import { artifactsFolder } from "../../gitstore/runs/artifacts.js";
import { rawValuesFolder } from "../../gitstore/runs/raw-values.js";
import { readTombstone } from "../../gitstore/sync/merge-deletion.js";
import { crossOutPurge, type PendingPurge, pendingPurges } from "../../gitstore/sync/pending-purges.js";
import { purgeHistory } from "../../gitstore/sync/purge-history.js";
import { withProgress } from "../../gitstore/sync/with-progress.js";
import { purgeFromReports } from "../report/purge-from-reports.js";

/** Where this clone keeps something under a session's or run's id. */
const keptUnder = (repo: Repository, id: string) => [
  draftsFolder(repo, id),
  rawValuesFolder(repo, id),
  artifactsFolder(id),
  ...[
    `unread/${id}`,
    `allowed/${id}`,
    `hook-env/${id}`,
    `outside/${id}.json`,
    `hook-transcripts/${id}.jsonl`,
  ].map((path) => join(repo.localDir, path)),
];

/** Removes what this clone shows or keeps of deleted sessions and runs outside the record. */
export async function removeTraces(project: Project, ids: readonly string[]): Promise<void> {
  if (ids.length === 0) return;
  for (const path of ids.flatMap((id) => keptUnder(project.repo, id)))
    rmSync(path, { recursive: true, force: true });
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
    rmSync(cacheFolder(repo), { recursive: true, force: true, maxRetries: 3 });
    await removeTraces(
      project,
      due.map(({ id }) => id),
    );
  }
  for (const purge of pending) crossOutPurge(repo, purge);
  return holders;
}
