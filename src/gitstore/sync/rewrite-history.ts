import { folderOf, isSafePath, TOMBSTONES, type Unit, unitOf } from "../../model/sync/unit.js";
import type { Project } from "../project.js";
import type { RecordView } from "../record/record-view.js";
import { type CommitDraft, type LoggedCommit, readCommit, readHistory, writeHistory } from "./history.js";

export interface Rewrite {
  /** The old tip if the history never held these units. */
  tip: string | undefined;
  /** Every version of every file that was taken out. */
  blobs: Set<string>;
  /** The oldest commit that held any of it. */
  earliest?: string;
}

/** Writes this history again as if the units had never been in it, but for their tombstones. Moves no ref. */
export async function rewriteHistory(
  project: Project,
  view: RecordView,
  units: readonly Unit[],
): Promise<Rewrite> {
  const commits: LoggedCommit[] = [];
  if (view.commit) for await (const commit of readHistory(project.repo, view.commit)) commits.push(commit);
  commits.reverse();
  const folders = new Set(units.map(folderOf));
  const isInUnit = (path: string) => folders.has(path.split("/", 3).join("/"));
  const formerHomes = await movedFrom(view, commits, isInUnit);
  const isPurged = ({ path }: { path: string }) => isInUnit(path) || formerHomes.has(path);

  const blobs = new Set(
    commits.flatMap(({ changes }) => changes.filter(isPurged).flatMap(({ after }) => after?.oid ?? [])),
  );
  // A merge that someone made by hand could hide the units behind its second parent.
  const start = commits.findIndex(({ changes, parents }) => parents.length > 1 || changes.some(isPurged));
  if (start < 0) return { tip: view.commit, blobs };
  const drafts = commits.slice(start).map(async ({ oid, changes }): Promise<CommitDraft[]> => {
    const kept = changes.filter((change) => !isPurged(change) && isSafePath(change.path));
    if (kept.length === 0) return [];
    const commit = await readCommit(project, oid);
    // A deletion's subject holds only an id. Any other may quote what is being purged.
    const mayQuote = changes.some(isPurged) && !kept.every(({ path }) => path.startsWith(`${TOMBSTONES}/`));
    const files = new Map(kept.map(({ path, after }) => [path, after]));
    return [{ ...commit, message: mayQuote ? "Update the record\n" : commit.message, files }];
  });
  const tip = await writeHistory(project, commits[start - 1]?.oid, (await Promise.all(drafts)).flat());
  return { tip, blobs, earliest: commits[start]?.oid };
}

/** Where a fork's entries lay before sync moved them out of the session that they were made in. */
async function movedFrom(
  view: RecordView,
  commits: readonly LoggedCommit[],
  isInUnit: (path: string) => boolean,
): Promise<Set<string>> {
  const paths = new Set<string>();
  for (const { changes } of commits.toReversed()) {
    const added = new Set(
      changes.flatMap(({ path, after }) => (after && (isInUnit(path) || paths.has(path)) ? after.oid : [])),
    );
    for (const { path, before, after } of changes) {
      if (!after && before && added.has(before) && unitOf(path) && !(await view.find(path))) paths.add(path);
    }
  }
  return paths;
}
