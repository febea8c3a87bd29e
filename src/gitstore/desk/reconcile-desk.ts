import { existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import agent from "../../../schemas/agent.json";
import chat from "../../../schemas/chat.json";
import config from "../../../schemas/config.json";
import projectSchema from "../../../schemas/project.json";
import workflow from "../../../schemas/workflow.json";
import { codeOf, messageOf, UserError, usageError } from "../../model/base/errors.js";
import { safe } from "../../model/secrets/redacted.js";
import {
  assertNoSymlink,
  type DeskGuard,
  deskFolder,
  deskGuard,
  fold,
  IGNORE_ALL,
  isDefinitionPath,
} from "../config/desk-folder.js";
import { blobId } from "../git/object-graph.js";
import { DEFAULT_SETTINGS } from "../record/format.js";
import { type Project, warnOnce } from "../record/project.js";
import {
  DEFINITION_FOLDERS,
  definitionsOf,
  FILE,
  type RecordView,
  SETTINGS_FILE,
} from "../record/record-view.js";
import { readTextIfPresent, writeAtomically } from "../system/files.js";
import { withLock } from "../system/lock.js";
import { deskText, listDesk, readBases, readDeskFile, replaceDeskFile, writeBases } from "./desk-files.js";
import { type Desk, type DeskProblem, syncDesk } from "./sync-desk.js";

/** One definition: `name` is its spelling on disk, `base` the blob that the desk's copy came from. */
interface DeskFile {
  path: string;
  name: string;
  base: string | undefined;
}

export function withDeskLock<T>(project: Project, action: () => Promise<T>): Promise<T> {
  return withLock(join(project.repo.localDir, "desk.lock"), action);
}

/** Call with the desk's lock held. */
export async function reconcileDesk(project: Project): Promise<Desk> {
  const { repo } = project;
  const problems: DeskProblem[] = [];
  const noting = (path: string, action: () => Promise<void>) =>
    action().catch((cause) => {
      const unreadable = codeOf(cause) === "EACCES";
      const error = unreadable
        ? usageError("invalid-file", messageOf(cause), "check its owner and mode")
        : cause;
      if (!(error instanceof UserError) || error.kind !== "usage") throw error;
      problems.push({ path, error });
    });

  await noting(".gitignore", async () => ignoreDesk(project));
  const view = await project.record.view();
  if (problems.length > 0) return { view, problems };

  const [stored, names, bases] = [await definitionsIn(view), listDesk(repo), readBases(repo)];
  const guard = deskGuard(repo);
  const spellings = new Map<string, string>();
  for (const path of new Set([...names.keys(), ...stored.keys(), ...bases.keys()].filter(isDefinitionPath))) {
    const twin = spellings.get(fold(path));
    if (!twin) spellings.set(fold(path), path);
    else if (!names.has(path) && existsSync(join(deskFolder(repo), path))) {
      // What the disk gives for this name is the other's file, which must not be merged into it or removed.
      if (stored.has(path)) warnOnce(project, `${path} is not on the desk: this disk takes it for ${twin}`);
      if (bases.delete(path)) writeBases(repo, bases);
      continue;
    }
    const file: DeskFile = { path, name: names.get(path) ?? path, base: bases.get(path) };
    await noting(path, () => reconcile(project, guard, file, stored.get(path)));
    if (file.base === bases.get(path)) continue;
    if (file.base) bases.set(path, file.base);
    else bases.delete(path);
    writeBases(repo, bases);
  }
  return { view: await project.record.view(), problems };
}

function ignoreDesk({ repo }: Project): void {
  assertNoSymlink(repo, ".gitignore");
  const file = join(deskFolder(repo), ".gitignore");
  if (!existsSync(file)) writeAtomically(file, IGNORE_ALL);
}

/** The blob of each plain file among the definitions. */
export async function definitionsIn(view: RecordView): Promise<Map<string, string>> {
  const entries = [...(await definitionsOf(view))];
  return new Map(entries.flatMap(([path, entry]) => (entry.mode === FILE ? [[path, entry.oid]] : [])));
}

async function reconcile(
  project: Project,
  guard: DeskGuard,
  file: DeskFile,
  stored: string | undefined,
): Promise<void> {
  const { repo, record } = project;
  const bytes = readDeskFile(repo, file.name);
  const holds = (oid: string | undefined) =>
    bytes ? oid === blobId(bytes) || oid === blobId(deskText(file.name, bytes)) : oid === undefined;
  if (holds(stored)) {
    file.base = stored;
    return;
  }
  await guard(file.name);
  if (bytes && !holds(file.base)) return takeIn(project, file, bytes);
  if (!stored) rmSync(join(deskFolder(repo), file.name), { force: true });
  else if (!replaceDeskFile(repo, file.name, bytes, await record.objects.blob(stored))) return;
  file.base = stored;
}

/** Commits an edit, merged with whatever reached the record since the file was laid out. */
async function takeIn(project: Project, file: DeskFile, bytes: Buffer): Promise<void> {
  const { repo, record } = project;
  const { checkDefinition } = await import("./write-definitions.js");
  const typed = deskText(file.name, bytes);
  const saved = await checkDefinition(project, file.name, typed);
  let merged: { text: string; clean: boolean } = { text: saved, clean: true };
  const view = await record.commit(async (view) => {
    const stored = await view.find(file.path);
    merged = { text: saved, clean: true };
    if (stored && stored.oid !== file.base) {
      const { mergeText } = await import("./merge-text.js");
      // Nobody wrote the settings that a record begins with, so a first skein.yaml cannot conflict with them.
      const blank = file.path === SETTINGS_FILE ? DEFAULT_SETTINGS : "";
      const base = (file.base && (await record.objects.read(file.base))?.content.toString()) ?? blank;
      const theirs = await record.objects.text(stored.oid);
      merged = await mergeText(file.path, {
        base,
        ours: saved,
        theirs,
        labels: ["saved here", "in the record"],
      });
    }
    if (!merged.clean) return undefined;
    const text = merged.text === saved ? saved : await checkDefinition(project, file.name, merged.text);
    const subject = (await project.redactor()).redact(`${stored ? "Edit" : "Add"} ${file.path}`);
    return { subject, files: new Map([[file.path, text]]) };
  });
  if (file.path === SETTINGS_FILE)
    await (await import("../config/secrets.js")).applyNotSecrets(project, repo.root);
  // If the file was saved again meanwhile, it keeps its old base and is merged afresh next time.
  if (merged.text !== typed && !replaceDeskFile(repo, file.name, bytes, merged.text)) return;
  file.base = (await view.find(file.path))?.oid;
  if (!merged.clean) await checkDefinition(project, file.name, merged.text);
}

/** The schemas of the files that people write, for completion in editors. */
const SCHEMAS = { agent, chat, config, project: projectSchema, workflow };

/** Makes the desk, or whatever it lacks, and syncs it. */
export async function layOutDesk(project: Project): Promise<Desk> {
  const { repo, record } = project;
  const desk = deskFolder(repo);
  ignoreDesk(project);
  for (const folder of [...DEFINITION_FOLDERS, "chat", "schemas"]) {
    assertNoSymlink(repo, folder);
    mkdirSync(join(desk, folder), { recursive: true });
  }
  const guard = deskGuard(repo);
  for (const [name, schema] of Object.entries(SCHEMAS)) {
    const [path, text] = [`schemas/${name}.json`, `${JSON.stringify(schema, undefined, 2)}\n`];
    if (readTextIfPresent(join(desk, path)) === text) continue;
    await guard(path).then(
      () => writeAtomically(join(desk, path), text),
      (error: Error) => project.warn(error.message),
    );
  }
  // A record's first commit brings skein.yaml with it.
  await record.commit((view) =>
    view.commit ? undefined : { subject: safe`Start the record`, files: new Map() },
  );
  return syncDesk(project);
}
