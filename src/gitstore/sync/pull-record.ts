import { COLLECTIONS } from "../../model/ids.js";
import { folderOf, TOMBSTONES, type Unit } from "../../model/sync/unit.js";
import { codeOf, messageOf } from "../../model/user-error.js";
import { inBatches } from "../in-batches.js";
import type { Project } from "../project.js";
import { DEFINITION_FOLDERS, SETTINGS_FILE } from "../record/definitions.js";
import { RecordView } from "../record/record-view.js";
import { followFork } from "../sessions/latest-session.js";
import { markFetched } from "../trust/fetched.js";
import { agreedBase, settlePending } from "./agreement.js";
import { unitsThatDiffer } from "./compare-trees.js";
import { copyChanges } from "./copy-changes.js";
import { FetchedRecord } from "./fetched-record.js";
import { Merge } from "./merge.js";
import { mergeDefinitions } from "./merge-definitions.js";
import { mergeDeletion } from "./merge-deletion.js";
import { mergeRun } from "./merge-run.js";
import { mergeSession } from "./merge-session.js";
import { schedulePurge } from "./pending-purges.js";
import { addShared, type SyncState, updateSyncState } from "./sync-state.js";

const TOP_LEVEL = [SETTINGS_FILE, ...DEFINITION_FOLDERS, ...COLLECTIONS, TOMBSTONES];

export interface Pulled {
  merge: Merge;
  /** The record with the remote's changes in it. */
  view: RecordView;
}

/** Merges a fetched record into this one, in a single move of the ref; a preview moves nothing. */
export async function pullRecord(
  project: Project,
  remote: RecordView,
  state: SyncState,
  preview: boolean,
): Promise<Pulled> {
  const { repo, record } = project;
  const base = await agreedBase(project, remote, state.agreed);
  let pulled: Pulled | undefined;
  try {
    await record.advance(async (local) => {
      pulled?.merge.release();
      const merge = new Merge(project, local, new FetchedRecord(project, remote, local), base, state.shared);
      merge.isPreview = preview;
      pulled = { merge, view: local };
      await planMerge(merge, state.remote?.name ?? "remote");
      project.progress("Copying commits");
      const commit = await copyChanges(project, remote, local, merge.changes);
      if (commit) pulled.view = await RecordView.at(record.objects, commit);
      for (const unit of merge.toPurge) schedulePurge(repo, unit);
      if (preview || !commit || !remote.commit) return undefined;
      // All of this is harmless if the ref never moves, and needed as soon as it has.
      const arrived = merge.report.pulled.filter(
        ({ kind, change }) => kind === "definition" && change !== "deleted",
      );
      markFetched(
        project,
        arrived.map(({ id }) => id),
      );
      addShared(repo, merge.shared);
      const agreed = { tip: remote.commit, standIns: merge.standIns };
      updateSyncState(repo, { pending: { side: "local", commit, agreed, conflicts: merge.conflicts } });
      return commit;
    });
  } finally {
    pulled?.merge.release();
  }
  if (!pulled) throw new Error("the merge never ran");
  if (preview) return pulled;
  for (const { session, fork } of pulled.merge.report.forks) followFork(project, session, fork);
  await settlePending(project, "local", pulled.view.commit);
  return pulled;
}

async function planMerge(merge: Merge, remoteName: string): Promise<void> {
  const { local, fetched } = merge;
  await mergeDefinitions(merge, remoteName);
  const { units, strays } = await unitsThatDiffer(fetched.view, local);
  const unknown = (await fetched.view.list(""))
    .map(({ name }) => name)
    .filter((name) => !TOP_LEVEL.includes(name));
  for (const path of [...unknown, ...strays]) fetched.refuse(path, "a record holds no such file");
  await inBatches(merge.project, "Merging what was fetched", units, (unit) => mergeUnit(merge, unit));
  for (const reason of fetched.refused.values())
    merge.report.warnings.push(`left out from the remote: ${reason}`);
}

async function mergeUnit(merge: Merge, unit: Unit): Promise<void> {
  try {
    if ((await mergeDeletion(merge, unit)) || !(await merge.fetched.view.find(folderOf(unit)))) return;
    await (unit.collection === "runs" ? mergeRun : mergeSession)(merge, unit);
  } catch (error) {
    if (codeOf(error) !== "too-many-files") throw error;
    merge.deferred.add(unit.id);
    merge.fetched.refuse(folderOf(unit), messageOf(error));
  }
}
