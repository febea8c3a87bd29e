import { formatTombstone } from "../../model/sync/tombstone.js";
import { tombstonePath } from "../../model/sync/unit.js";
import type { UserError } from "../../model/user-error.js";
import { RECORD_REF } from "../record/record-store.js";
import { RecordView } from "../record/record-view.js";
import { withProgress } from "../with-progress.js";
import { settlePending } from "./agreement.js";
import { copyChanges } from "./copy-changes.js";
import { readTombstone } from "./merge-deletion.js";
import type { PushPlan } from "./plan-push.js";
import type { Pulled } from "./pull-record.js";
import { pushRef, type Remote } from "./remote.js";
import { rewriteHistory } from "./rewrite-history.js";
import { updateSyncState } from "./sync-state.js";

/** Copies the plan onto the remote's tip and pushes that, unless the tip has moved. Returns any refusal. */
export async function pushRecord(
  { merge, view }: Pulled,
  remote: Remote,
  { copies, purges }: PushPlan,
): Promise<UserError | undefined> {
  const { project } = merge;
  const fetched = merge.fetched.view;
  let commit = await withProgress(project, "Copying commits", () =>
    copyChanges(project, view, fetched, { made: [], copies }),
  );
  if (commit && purges.length > 0) {
    const copied = await RecordView.at(view.objects, commit);
    const purge = () => rewriteHistory(project, copied, purges);
    commit = (await withProgress(project, "Purging the remote's history", purge)).tip;
  }
  if (!commit || commit === fetched.commit) return undefined;
  const standIns = Object.entries(merge.standIns).filter(
    ([path]) => !copies.some(({ files }) => files.has(path)),
  );
  const agreed = { tip: commit, standIns: Object.fromEntries(standIns) };
  updateSyncState(project.repo, { pending: { side: "remote", commit, agreed } });
  const refusal = await pushRef(project.repo, remote, { ref: RECORD_REF, from: fetched.commit, to: commit });
  await settlePending(project, "remote", refusal ? undefined : commit);
  return refusal;
}

/** For a remote that forbids rewriting: purges become plain deletions, which each later sync tries to improve. */
export async function withoutPurges({ merge, view }: Pulled, plan: PushPlan): Promise<PushPlan> {
  const copies = [];
  for (const { unit, files } of plan.copies) {
    const kept = new Map(files);
    if (unit && plan.purges.includes(unit) && kept.has(tombstonePath(unit))) {
      const text = formatTombstone({ entries: [], ...(await readTombstone(view, unit)), purged: false });
      if (text === (await merge.fetched.view.readText(tombstonePath(unit)))) kept.delete(tombstonePath(unit));
      else kept.set(tombstonePath(unit), text);
    }
    copies.push({ unit, files: kept });
  }
  const items = plan.items.map((item) =>
    item.change === "purged" ? { ...item, change: "deleted" as const } : item,
  );
  return { ...plan, copies, items, purges: [] };
}
