import { entryIdOf } from "../../model/sync/entry-names.js";
import { formatTombstone, joinTombstones } from "../../model/sync/tombstone.js";
import { folderOf, type Kin, nameOf, tombstonePath } from "../../model/sync/unit.js";
import { UserError } from "../../model/user-error.js";
import { Claim } from "../live/claim.js";
import type { Project } from "../project.js";
import { messageFor } from "../sync/copy-changes.js";
import { type CommitDraft, type Files, writeHistory } from "../sync/history.js";
import { readTombstone } from "../sync/merge-deletion.js";
import { schedulePurge } from "../sync/pending-purges.js";
import { CLAIM_WAIT_MS } from "./owned-session.js";

/** Replaces sessions and runs with tombstones: all of them, or none if one is at work. */
export async function deleteUnits(project: Project, units: readonly Kin[], purged: boolean): Promise<void> {
  const { repo, record } = project;
  const claims: Claim<unknown>[] = [];
  try {
    for (const unit of units) {
      const claim = await Claim.take(repo, unit.collection, unit.id, CLAIM_WAIT_MS);
      if (!claim) throw busyError(unit);
      claims.push(claim);
    }
    // A journal that could not be recovered would bring the session back.
    for (const claim of claims) claim.clearJournal();
    if (purged) for (const { collection, id } of units) schedulePurge(repo, { collection, id });
    await record.advance(async (view) => {
      const drafts: CommitDraft[] = [];
      for (const unit of units) {
        const paths = [...(await view.files(folderOf(unit))).keys()];
        const entries = paths.flatMap((path) => entryIdOf(path) ?? []);
        const text = formatTombstone(
          joinTombstones(await readTombstone(view, unit), { purged, parent: unit.parent, entries }),
        );
        if (paths.length === 0 && text === (await view.readText(tombstonePath(unit)))) continue;
        const files: Files = new Map([
          [tombstonePath(unit), text],
          [folderOf(unit), null],
        ]);
        drafts.push({ message: messageFor(unit, `${purged ? "Purge" : "Delete"} ${nameOf(unit)}`), files });
      }
      return writeHistory(project, view.commit, drafts);
    });
  } finally {
    for (const claim of claims) claim.release();
  }
}

function busyError(unit: Kin): UserError {
  const stop = unit.collection === "runs" ? "run cancel" : "session stop";
  return new UserError(
    "session-busy",
    `${nameOf(unit)} is at work, so nothing was deleted`,
    `wait for it, or run \`skein ${stop} ${unit.id}\``,
  );
}
