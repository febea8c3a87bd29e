import { existsSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { deskFolder } from "../../gitstore/config/desk-folder.js";
import { assertDefinitionTrusted } from "../../gitstore/config/fetched-marks.js";
import { isTrusted } from "../../gitstore/config/trust-store.js";
import { syncDesk } from "../../gitstore/desk/sync-desk.js";
import { type Project, warnOnce, withProgress } from "../../gitstore/record/project.js";
import type { RecordView } from "../../gitstore/record/record-view.js";
import { ifPresent } from "../../gitstore/system/files.js";
import { didYouMean } from "../../model/base/did-you-mean.js";
import { UserError, usageError } from "../../model/base/errors.js";
import { nameSome } from "../../model/base/text.js";
import { type TrustItem, untrusted } from "../../model/extensions/trust.js";
import {
  checkWorkflow,
  secretProblem,
  type WorkflowCheck,
  type WorkflowSource,
} from "../../model/workflow/check-workflow.js";
import { workflowPath } from "../../model/workflow/workflow.js";
import { committedWorkflows, WorkflowFiles, workflowNames, YAML } from "./workflow-files.js";

export { workflowNames };

export interface LoadedWorkflow extends WorkflowCheck {
  name: string;
  /** As problems name it. */
  file: string;
  text: string;
  /** For one in the record: its own path there, then those of its prompt files. */
  paths: string[];
  /** For one in a file of its own. */
  diskPath?: string;
  /** It was asked for by that file, not by a name. */
  byFile?: boolean;
  /** @internal All that it was read from, the workflows that it uses included, and that needs trust. */
  sources: { stored: string[]; committed: TrustItem[] };
}

/** A name, or a path from the current folder; only a name in the record; any name; or a workflow's text. */
export type WorkflowTarget =
  | string
  | { stored: string }
  | { named: string }
  | { name: string; text: string; file?: string; prompts?: Readonly<Record<string, string>> };

/** Finds a workflow and checks it. Saved edits on the desk are committed first. */
export async function loadWorkflow(project: Project, target: WorkflowTarget): Promise<LoadedWorkflow> {
  const files = new WorkflowFiles(project);
  if (typeof target === "string") {
    const path = resolve(project.repo.root, project.repo.folder, target);
    if (dirname(path) === join(deskFolder(project.repo), "workflows"))
      return loadWorkflow(project, { stored: basename(path) });
    const isFile = /[./]/.test(target) && ifPresent(() => statSync(path).isFile());
    const source = isFile && (await files.onDisk(path, { shown: target }));
    return source
      ? { ...(await check(project, files, source)), byFile: true }
      : loadWorkflow(project, { named: target });
  }
  if ("text" in target) {
    const { name, text, file = `${name}.yaml`, prompts } = target;
    const readPrompt = async (path: string) => prompts?.[path];
    return check(project, files, { name, text, file, readPrompt, findWorkflow: files.findByName });
  }
  const given = "named" in target ? target.named : target.stored;
  const name = given.replace(YAML, "");
  const source = await ("named" in target ? files.named(name) : files.inRecord(name));
  const committed = committedWorkflows(project).get(name);
  const shown = committed && relative(project.repo.root, committed);
  if (source && shown && !source.diskPath) warnOnce(project, `${source.file} is used in place of ${shown}`);
  if (source) return check(project, files, source);
  if (shown)
    throw usageError(
      "unknown-workflow",
      `${name} is not on the desk: it is ${shown}`,
      "edit or remove that file",
    );
  throw unknownWorkflow(project, given, await files.names());
}

function unknownWorkflow({ repo }: Project, given: string, names: readonly string[]): UserError {
  const name = given.replace(YAML, "");
  const here = join(repo.root, repo.folder);
  const file = [`${name}.yaml`, `${name}.yml`].find((file) => existsSync(resolve(here, file)));
  const hint =
    (file && `for the file, give its whole name: ${file}`) ??
    didYouMean(name, names) ??
    (names.length > 0 ? "see `skein workflow list`" : "write one with `skein workflow new NAME`");
  return usageError(
    "unknown-workflow",
    `there is no workflow named "${given}"${YAML.test(given) ? ", and no such file" : ""}`,
    hint,
  );
}

/** Every workflow that has a name, checked. Saved edits on the desk are committed first. */
export function listWorkflows(project: Project): Promise<LoadedWorkflow[]>;
/** @internal For a caller that already holds the record at one commit. */
export function listWorkflows(project: Project, at: RecordView): Promise<LoadedWorkflow[]>;
export async function listWorkflows(project: Project, at?: RecordView): Promise<LoadedWorkflow[]> {
  const view = at ?? (await syncDesk(project)).view;
  return checkEach(project, view, await new WorkflowFiles(project, view).names(), false);
}

/** The files of `.agents/workflows/`, with all that they bring in, whose present text is not trusted. */
export async function untrustedWorkflowFiles(project: Project, view: RecordView): Promise<TrustItem[]> {
  const loaded = await checkEach(project, view, [...committedWorkflows(project).keys()].sort(), true);
  const items = loaded.flatMap((workflow) => notTrusted(project, workflow));
  return [...new Map(items.map((item) => [item.digest, item])).values()];
}

/** One that cannot even be read is left out, with a warning. */
async function checkEach(project: Project, view: RecordView, names: readonly string[], committed: boolean) {
  const checked = names.map(async (name) => {
    const files = new WorkflowFiles(project, view);
    const source = await files.named(name, committed).catch((error) => {
      if (!(error instanceof UserError)) throw error;
      warnOnce(project, error.message);
    });
    return source ? [await check(project, files, source)] : [];
  });
  return (await Promise.all(checked)).flat();
}

export const notTrusted = (project: Project, { sources }: LoadedWorkflow) =>
  sources.committed.filter(({ digest = "" }) => !isTrusted(project, digest));

/** Refuses a workflow of which any part came from someone else, and has not been read by this user. */
export async function assertWorkflowTrusted(project: Project, loaded: LoadedWorkflow): Promise<void> {
  const waiting = notTrusted(project, loaded).map(({ source }) => source);
  if (waiting.length > 0) throw untrusted(`you have not trusted this version of ${nameSome(waiting)}`);
  for (const path of loaded.sources.stored)
    await assertDefinitionTrusted(project, await project.record.view(), path);
}

/** In characters. Some thousands of nodes take half a second. */
const SLOW_TO_CHECK = 200_000;

async function check(
  project: Project,
  files: WorkflowFiles,
  source: WorkflowSource,
): Promise<LoadedWorkflow> {
  const { name, file, text, diskPath } = source;
  // A workflow from elsewhere may use one in the record, whose paths are not its own.
  const paths = files.own.length > 0 ? files.own : [];
  const knownAgents = async () =>
    (await (await import("../turn/agents/load-agent.js")).listAgents(project)).map((agent) => agent.name);
  const [redactor, result] = await Promise.all([
    project.redactor(),
    withProgress(
      project,
      `Checking ${name}`,
      () => checkWorkflow({ ...source, knownAgents }),
      text.length > SLOW_TO_CHECK,
    ),
  ]);
  const sources = { stored: [...files.stored], committed: [...files.committed.values()] };
  const loaded = { ...result, name, file, text, diskPath, paths, sources };
  // The graph has the prompt files of them all, so it is searched again only for a file's escapes.
  const [secret] = [source, ...files.called.values()].flatMap(
    (one) =>
      secretProblem(redactor, one, one === source || one.text.includes("\\") ? result.workflow : undefined) ??
      [],
  );
  return secret ? { ...loaded, workflow: undefined, problems: [secret, ...result.problems] } : loaded;
}

/** Checks the text that a workflow in the record would have, without saving it. */
export async function checkDraft(
  project: Project,
  view: RecordView,
  name: string,
  text: string,
): Promise<LoadedWorkflow> {
  const files = new WorkflowFiles(project, view);
  return check(project, files, files.asStored(workflowPath(name), text));
}
