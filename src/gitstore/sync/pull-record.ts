import { codeOf, messageOf } from "../../model/base/errors.js";
import { COLLECTIONS } from "../../model/base/ids.js";
import { fieldsOf } from "../../model/base/json.js";
import { parseAgentFile } from "../../model/extensions/parse-agent.js";
import { parseYamlFile } from "../../model/files/yaml-file.js";
import { parseRunHeader, parseSegment, runFileProblem } from "../../model/run/run-files.js";
import { checkWorktreeRef } from "../../model/sync/record-files.js";
import { folderOf, headerFile, type RecordUnit, TOMBSTONES } from "../../model/sync/unit.js";
import { DESK, isDefinitionPath } from "../config/desk-folder.js";
import { markFetched } from "../config/fetched-marks.js";
import { mergeText } from "../desk/merge-text.js";
import { checkDefinition } from "../desk/write-definitions.js";
import { keptById } from "../live/local-state.js";
import { DEFAULT_SETTINGS, FORMAT, inPresentFormat, newerFormat } from "../record/format.js";
import { inBatches, type Project } from "../record/project.js";
import {
  DEFINITION_FOLDERS,
  definitionsOf,
  RecordView,
  SETTINGS_FILE,
  type TreeEntry,
} from "../record/record-view.js";
import { followFork } from "../sessions/list-sessions.js";
import { writeAtomically } from "../system/files.js";
import { agreedBase, settlePending } from "./agreement.js";
import { copyChanges, type Files } from "./history.js";
import { FetchedRecord, Merge, unitsThatDiffer, utf8Text } from "./merge.js";
import { mergeDeletion, mergeSession } from "./merge-session.js";
import { addShared, type SyncState, schedulePurge, updateSyncState } from "./sync-state.js";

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

async function mergeUnit(merge: Merge, unit: RecordUnit): Promise<void> {
  try {
    if ((await mergeDeletion(merge, unit)) || !(await merge.fetched.view.find(folderOf(unit)))) return;
    await (unit.collection === "runs" ? mergeRun : mergeSession)(merge, unit);
  } catch (error) {
    if (codeOf(error) !== "too-many-files") throw error;
    merge.deferred.add(unit.id);
    merge.fetched.refuse(folderOf(unit), messageOf(error));
  }
}

/** A run's owner may replace or remove these. Every other file is written once. */
export const isArtifact = (path: string) => /^runs\/[^/]+\/[^/]+\/artifacts\//.test(path);

/** The union of both sides' files. An artifact comes from the side that changed it, or the remote if both did. */
async function mergeRun(merge: Merge, unit: RecordUnit): Promise<void> {
  const { local, fetched } = merge;
  const folder = folderOf(unit);
  const [ours, theirs] = [await local.files(folder), await fetched.view.files(folder)];
  const files: Files = new Map();
  let bringsGraph = false;
  for (const [path, file] of theirs) {
    const own = ours.get(path);
    if (own?.oid === file.oid || (isArtifact(path) && file.oid === (await merge.base(path)))) continue;
    const isSound = await fetched.accept(path, file, (bytes) => {
      if (isArtifact(path)) return true;
      if (own) throw new Error("it differs from the file here, and a run's files never change");
      const problem = runFileProblem(path.slice(folder.length + 1), utf8Text(bytes));
      if (problem) throw new Error(problem);
      bringsGraph ||= path === headerFile(unit) || holdsAmendment(path, bytes);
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
  // Whoever the events say the owner is, this user has yet to see that graph.
  if (bringsGraph && !merge.isPreview)
    writeAtomically(keptById(merge.project.repo, "fetched-graphs", unit.id), "");
  merge.changes.copies.push({ unit, files });
  const arrives = (part: string) => [...files.keys()].some((path) => path.startsWith(`${folder}/${part}/`));
  if (arrives("events") && !merge.isPreview)
    writeAtomically(keptById(merge.project.repo, "fetched-events", unit.id), "");
  // New events may be those of an owner that has acted on the decision already.
  const decided = (arrives("decisions") && !arrives("events")) || undefined;
  merge.report.pulled.push({ kind: "run", id: unit.id, change: isNew ? "new" : "updated", decided });
}

const holdsAmendment = (path: string, bytes: Buffer) =>
  /^runs\/[^/]+\/[^/]+\/events\//.test(path) &&
  parseSegment(path, bytes.toString()).some(({ kind }) => kind === "amended");

/** Three-way, file by file. An edit outlives a deletion; in a conflict the record takes the shared version. */
async function mergeDefinitions(merge: Merge, remoteName: string): Promise<void> {
  const { local, fetched, report } = merge;
  const [ours, theirs] = await Promise.all([definitionsOf(local), definitionsOf(fetched.view)]);
  const files: Files = new Map();
  const taken = new Set(ours.keys());
  for (const [path, file] of ours) {
    if (theirs.has(path) || path === SETTINGS_FILE || (await merge.base(path)) !== file.oid) continue;
    files.set(path, null);
    taken.delete(path);
    report.pulled.push({ kind: "definition", id: path, change: "deleted" });
  }
  for (const [path, file] of theirs) {
    const [own, base] = [ours.get(path), await merge.base(path)];
    if (file.oid === own?.oid || file.oid === base) continue;
    const text = await acceptDefinition(merge, path, file, own ? [] : taken);
    if (text === undefined) {
      // With the stand-in, only a later edit here replaces the remote's file.
      merge.standIns[path] = base ?? null;
      continue;
    }
    const before = (await textOf(merge, path, base)) ?? (path === SETTINGS_FILE ? DEFAULT_SETTINGS : "");
    const mine = (await textOf(merge, path, own?.oid)) ?? before;
    if (own && text === before) continue;
    let result = text;
    if (mine !== before) {
      const merged = await mergeText(path, {
        base: before,
        ours: mine,
        theirs: text,
        labels: ["here", remoteName],
      });
      if (merged.clean && (await isAcceptable(merge, path, merged.text))) result = merged.text;
      else merge.conflicts[path] = merged.clean ? bothVersions(mine, text, remoteName) : merged.text;
    }
    if (own && result === mine) continue;
    if (result === text) files.set(path, file);
    else merge.changes.made.push({ message: `Merge ${path}\n`, files: new Map([[path, result]]) });
    taken.add(path);
    if (result !== DEFAULT_SETTINGS || own)
      report.pulled.push({ kind: "definition", id: path, change: own ? "updated" : "new" });
    noteMistakes(merge, path, result);
  }
  if (files.size > 0) merge.changes.copies.push({ files });
}

/** One version of a definition, in the form in which versions are compared. */
export async function textOf(
  { project }: Merge,
  path: string,
  oid: string | undefined,
): Promise<string | undefined> {
  const object = oid ? await project.record.objects.read(oid) : undefined;
  return object && inPresentFormat(path, object.content.toString());
}

function isAcceptable({ project }: Merge, path: string, text: string): Promise<boolean> {
  return checkDefinition(project, path, text).then(
    () => true,
    () => false,
  );
}

function bothVersions(ours: string, theirs: string, remoteName: string): string {
  return `<<<<<<< here\n${ours.trimEnd()}\n=======\n${theirs.trimEnd()}\n>>>>>>> ${remoteName}\n`;
}

async function acceptDefinition(
  { project, fetched }: Merge,
  path: string,
  file: TreeEntry,
  neighbours: Iterable<string>,
): Promise<string | undefined> {
  let format: unknown;
  const text = await fetched.accept(path, file, (bytes) => {
    if (!isDefinitionPath(path) || path !== path.normalize())
      throw new Error("no definition can have this path");
    for (const other of neighbours) {
      if (other.startsWith(`${path}/`) || path.startsWith(`${other}/`))
        throw new Error(`it cannot exist beside ${other}`);
    }
    const text = utf8Text(bytes);
    if (text.includes("\0")) throw new Error("it is not text");
    if (path === SETTINGS_FILE) ({ format } = fieldsOf(parseYamlFile(path, text).value));
    return checkDefinition(project, path, text).catch((error) => {
      throw new Error(messageOf(error).replaceAll(`${DESK}/`, ""));
    });
  });
  if (typeof format !== "number" || format <= FORMAT) return text;
  throw newerFormat("the remote's record", format);
}

/** A draft with mistakes is accepted, as it is from the desk, but not in silence. */
function noteMistakes({ report }: Merge, path: string, text: string): void {
  try {
    if (/^agents\/.*\.md$/.test(path)) parseAgentFile(path, text);
    else if (/^workflows\/[^/]*\.ya?ml$/.test(path)) parseYamlFile(path, text);
  } catch (error) {
    report.warnings.push(`${messageOf(error)}; it cannot be used until that is corrected`);
  }
}
