import { readFileSync, statSync } from "node:fs";
import { basename, dirname, join, posix, relative, resolve } from "node:path";
import { DESK } from "../../gitstore/config/desk-folder.js";
import { digestOf } from "../../gitstore/config/trust-store.js";
import { assertTakenIn, type Desk, syncDesk } from "../../gitstore/desk/sync-desk.js";
import type { Project } from "../../gitstore/record/project.js";
import type { RecordView } from "../../gitstore/record/record-view.js";
import { decodeText, ifPresent, listIfPresent, pathWithin, realPath } from "../../gitstore/system/files.js";
import { didYouMean } from "../../model/base/did-you-mean.js";
import { usageError } from "../../model/base/errors.js";
import type { TrustItem } from "../../model/extensions/trust.js";
import type { WorkflowSource } from "../../model/workflow/check-workflow.js";
import { COMMITTED_WORKFLOWS, WORKFLOW_LIMITS, workflowPath } from "../../model/workflow/workflow.js";

export const YAML = /\.ya?ml$/i;

export async function workflowNames(view: RecordView): Promise<string[]> {
  const files = (await view.list("workflows")).filter(({ name }) => /\.ya?ml$/.test(name));
  return [...new Set(files.map(({ name }) => name.replace(YAML, "")))];
}

/** The files in `.agents/workflows/`, by name. As with skills, they are those of the checkout that skein runs in. */
export function committedWorkflows({ repo }: Project): Map<string, string> {
  const folder = join(repo.root, COMMITTED_WORKFLOWS);
  // `.yaml` comes last, and so wins over `.yml`.
  const files = listIfPresent(folder).filter((name) => YAML.test(name) && !name.startsWith("."));
  const entries = files
    .sort()
    .reverse()
    .map((name) => [name.replace(YAML, ""), join(folder, name)] as const);
  return new Map(entries);
}

/** Finds one workflow and all that it uses, and notes each file that it reads for them. */
export class WorkflowFiles {
  /** In the record: every workflow and prompt file, and those of the first workflow alone. */
  readonly stored = new Set<string>();
  readonly own: string[] = [];
  /** Those that were reached from `.agents/workflows/`. */
  readonly committed = new Map<string, TrustItem>();
  /** The workflows that a `uses` led to, by file. */
  readonly called = new Map<string, WorkflowSource>();
  readonly #project: Project;
  readonly #onDisk = new Map<string, WorkflowSource>();
  #record: Promise<{ view: RecordView; desk?: Desk }> | undefined;

  /** Without `view`, saved edits on the desk are committed first, and one that was refused is an error. */
  constructor(project: Project, view?: RecordView) {
    this.#project = project;
    this.#record = view && Promise.resolve({ view });
  }

  /** One on the desk wins over a committed one, except among the committed ones themselves. */
  async named(name: string, fromCommitted = false): Promise<WorkflowSource | undefined> {
    const path = committedWorkflows(this.#project).get(name);
    const stored = path && fromCommitted ? undefined : await this.inRecord(name);
    return stored ?? (path ? this.onDisk(path, { committed: true }) : undefined);
  }

  async inRecord(name: string): Promise<WorkflowSource | undefined> {
    if (name.includes("/")) return undefined;
    return (await this.#storedAt(workflowPath(name))) ?? this.#storedAt(`workflows/${name}.yml`);
  }

  /** `shown` is how problems name it. */
  async onDisk(path: string, { shown, committed = false }: { shown?: string; committed?: boolean }) {
    const { repo } = this.#project;
    const key = `${committed} ${realPath(path)}`;
    const known = this.#onDisk.get(key);
    if (known) return known;
    const file = shown ?? relative(committed ? repo.root : join(repo.root, repo.folder), path);
    const text = this.#readFile(path, file, committed);
    if (text === undefined) return undefined;
    const beside = (other: string) => resolve(dirname(path), other);
    const source: WorkflowSource = {
      name: (await this.#project.redactor()).redact(basename(path).replace(YAML, "")),
      file,
      text,
      diskPath: path,
      readPrompt: async (prompt) => this.#readFile(beside(prompt), prompt, committed),
      findWorkflow: (uses) => this.#used(uses, committed, () => this.onDisk(beside(uses), { committed })),
    };
    this.#onDisk.set(key, source);
    return source;
  }

  /** For a text that is, or would be, at this path of the record. */
  asStored(path: string, text: string): WorkflowSource {
    const isFirst = this.stored.size === 0;
    if (isFirst) this.own.push(path);
    this.stored.add(path);
    const beside = (other: string) => posix.join(posix.dirname(path), other);
    return {
      name: posix.basename(path).replace(YAML, ""),
      file: `${DESK}/${path}`,
      text,
      readPrompt: (prompt) => {
        if (isFirst) this.own.push(beside(prompt));
        this.stored.add(beside(prompt));
        return this.#readStored(beside(prompt));
      },
      findWorkflow: (uses) => this.#used(uses, false, () => this.#storedAt(beside(uses))),
    };
  }

  /** For a text that has no folder, and so can use only names. */
  findByName = (uses: string) => this.#used(uses, false, async () => undefined);

  async names(): Promise<string[]> {
    const stored = await workflowNames((await this.#open()).view);
    return [...new Set([...stored, ...committedWorkflows(this.#project).keys()])].sort();
  }

  async #used(uses: string, committed: boolean, asPath: () => Promise<WorkflowSource | undefined>) {
    const isPath = YAML.test(uses) || uses.includes("/");
    const found = await (isPath ? asPath() : this.named(uses, committed));
    if (found) {
      this.called.set(found.file, found);
      return found;
    }
    if (isPath)
      throw usageError(
        "unknown-workflow",
        `there is no file ${uses}`,
        "its path is relative to this workflow's folder",
      );
    throw usageError(
      "unknown-workflow",
      `there is no workflow named "${uses}"`,
      didYouMean(uses, await this.names()) ??
        `see \`skein workflow list\`, or write a file as ./${uses}.yaml`,
    );
  }

  #open() {
    this.#record ??= syncDesk(this.#project).then((desk) => ({ view: desk.view, desk }));
    return this.#record;
  }

  async #readStored(path: string): Promise<string | undefined> {
    const { view, desk } = await this.#open();
    if (desk) assertTakenIn(desk, path);
    return view.readText(path);
  }

  async #storedAt(path: string): Promise<WorkflowSource | undefined> {
    const text = await this.#readStored(path);
    return text === undefined ? undefined : this.asStored(path, text);
  }

  #readFile(path: string, file: string, committed: boolean): string | undefined {
    const stats = ifPresent(() => statSync(path));
    if (!stats?.isFile()) return undefined;
    // These are read before they are trusted, to be listed and shown.
    const source = committed ? pathWithin(realPath(this.#project.repo.root), realPath(path)) : file;
    if (source === undefined)
      throw usageError("invalid-workflow", `${file} leads out of the repository`, "commit the file itself");
    if (stats.size > 4 * WORKFLOW_LIMITS.text)
      throw usageError(
        "workflow-too-large",
        `${file} is past the limit of ${WORKFLOW_LIMITS.text} characters`,
        "split it, or use `foreach`",
      );
    const content = decodeText(file, readFileSync(path));
    if (committed) {
      const digest = digestOf("workflow", relative(this.#project.repo.root, path), content);
      this.committed.set(digest, { kind: "workflow file", source, detail: basename(path), content, digest });
    }
    return content;
  }
}
