import { existsSync } from "node:fs";
import { readTextIfPresent, writeAtomically } from "../files.js";
import { RecordView } from "../record/record-view.js";
import type { Repository } from "../repository.js";
import { markFetched } from "./fetched.js";
import { ownRecordFile } from "./trust-store.js";

/**
 * Marks as fetched the definitions that reached the ref without skein, as by `git fetch` or a mirror clone.
 * Call it under the record's lock. `signalFile` holds the commit that skein last moved the ref to.
 */
export async function noticeOutsideMove(
  repo: Repository,
  view: RecordView,
  signalFile: string,
): Promise<void> {
  const known = readTextIfPresent(signalFile);
  if (known !== undefined && known === view.commit) return;
  // Kept with the user, so that clearing skein's local folder does not make their own record a stranger's.
  const wasHereBefore = existsSync(ownRecordFile(repo));
  if (view.commit && (known !== undefined || !wasHereBefore)) {
    const before = known ? await definitionsIn(await RecordView.at(view.objects, known)) : undefined;
    const changed = [...(await definitionsIn(view))].filter(([path, oid]) => before?.get(path) !== oid);
    markFetched(
      { repo },
      changed.map(([path]) => path),
    );
  }
  if (view.commit) writeAtomically(signalFile, view.commit);
  try {
    if (!wasHereBefore) writeAtomically(ownRecordFile(repo), "");
  } catch {
    // A turn must not depend on the user's folders being writable.
  }
}

async function definitionsIn(view: RecordView): Promise<Map<string, string>> {
  const files = [...(await view.files("agents")), ...(await view.files("workflows"))];
  const definitions = new Map(files.map(([path, { oid }]) => [path, oid]));
  const settings = await view.find("skein.yaml");
  const setsSomething = settings && !/^format: \d+\s*$/.test(await view.objects.text(settings.oid));
  return setsSomething ? definitions.set(settings.name, settings.oid) : definitions;
}
