import { parseRunHeader, runFileProblem } from "../../model/run/run-files.js";
import { folderOf, headerFile, type Unit } from "../../model/sync/unit.js";
import { checkWorktreeRef } from "../../model/sync/worktree-ref.js";
import { utf8Text } from "./fetched-record.js";
import type { Files } from "./history.js";
import type { Merge } from "./merge.js";

/** A run's owner may replace or remove these. Every other file is written once. */
export const isArtifact = (path: string) => /^runs\/[^/]+\/[^/]+\/artifacts\//.test(path);

/** The union of both sides' files. An artifact comes from the side that changed it, or the remote if both did. */
export async function mergeRun(merge: Merge, unit: Unit): Promise<void> {
  const { local, fetched } = merge;
  const folder = folderOf(unit);
  const [ours, theirs] = [await local.files(folder), await fetched.view.files(folder)];
  const files: Files = new Map();
  for (const [path, file] of theirs) {
    const own = ours.get(path);
    if (own?.oid === file.oid || (isArtifact(path) && file.oid === (await merge.base(path)))) continue;
    const isSound = await fetched.accept(path, file, (bytes) => {
      if (isArtifact(path)) return true;
      if (own) throw new Error("it differs from the file here, and a run's files never change");
      const problem = runFileProblem(path.slice(folder.length + 1), utf8Text(bytes));
      if (problem) throw new Error(problem);
      if (path === headerFile(unit)) checkWorktreeRef(parseRunHeader(path, bytes.toString()).worktree);
      return true;
    });
    if (isSound) files.set(path, file);
    else if (isArtifact(path)) merge.standIns[path] = (await merge.base(path)) ?? null;
  }
  for (const [path, { oid }] of ours) {
    if (isArtifact(path) && !theirs.has(path) && oid === (await merge.base(path))) files.set(path, null);
  }
  const isNew = ours.size === 0;
  if (isNew && !theirs.has(headerFile(unit))) fetched.refuse(headerFile(unit), "it is missing");
  if (files.size === 0 || (isNew && !files.has(headerFile(unit)))) return;
  if (isNew) merge.shared.add(unit.id);
  merge.changes.copies.push({ unit, files });
  const arrives = (part: string) => [...files.keys()].some((path) => path.startsWith(`${folder}/${part}/`));
  // New events may be those of an owner that has acted on the decision already.
  const decided = (arrives("decisions") && !arrives("events")) || undefined;
  merge.report.pulled.push({ kind: "run", id: unit.id, change: isNew ? "new" : "updated", decided });
}
