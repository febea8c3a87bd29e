import { statSync } from "node:fs";
import { join } from "node:path";
import { listIfPresent, readTextIfPresent } from "../../gitstore/files.js";
import { liveFolder } from "../../gitstore/live/claim.js";
import { changeSignalFile } from "../../gitstore/record/record-store.js";
import type { Repository } from "../../gitstore/repository.js";

/** Cheap marks that differ whenever the record, or work that any process has in hand, does. */
export interface Activity {
  record: string;
  /** By the id of each session and run that has an owner or a journal. */
  live: Map<string, string>;
}

export function readActivity(repo: Repository): Activity {
  const live = new Map<string, string>();
  for (const folder of [liveFolder(repo, "sessions"), liveFolder(repo, "runs")]) {
    for (const name of listIfPresent(folder)) {
      const [, id, kind] = /^(\w+)\.(owner|jsonl)$/.exec(name) ?? [];
      const size = kind === "jsonl" ? statSync(join(folder, name), { throwIfNoEntry: false })?.size : "owned";
      if (id) live.set(id, `${live.get(id)} ${size}`);
    }
  }
  return { record: readTextIfPresent(changeSignalFile(repo)) ?? "", live };
}

export function changedIds(before: Activity, after: Activity): Set<string> {
  const ids = [...before.live.keys(), ...after.live.keys()];
  return new Set(ids.filter((id) => before.live.get(id) !== after.live.get(id)));
}
