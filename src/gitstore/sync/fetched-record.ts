import { isUtf8 } from "node:buffer";
import { LIMITS } from "../../model/limits.js";
import { isSafePath } from "../../model/sync/unit.js";
import { messageOf } from "../../model/user-error.js";
import { git } from "../git.js";
import type { Project } from "../project.js";
import { FILE, type TreeEntry } from "../record/record-objects.js";
import type { RecordView } from "../record/record-view.js";

const EXECUTABLE = "100755";

/** The remote's record, of which nothing is believed until it is checked. */
export class FetchedRecord {
  readonly view: RecordView;
  /** Why each file that was left out was, by path. */
  readonly refused = new Map<string, string>();
  readonly #project: Project;
  readonly #local: RecordView;
  #oversized: Promise<Set<string>> | undefined;

  constructor(project: Project, view: RecordView, local: RecordView) {
    this.#project = project;
    this.view = view;
    this.#local = local;
  }

  refuse(path: string, reason: string): void {
    this.refused.set(path, reason.includes(path) ? reason : `${path}: ${reason}`);
  }

  /** What `check` makes of a plain file's bytes; undefined, with the reason noted, if anything is wrong. */
  async accept<T>(
    path: string,
    file: TreeEntry,
    check: (bytes: Buffer) => T,
  ): Promise<Awaited<T> | undefined> {
    try {
      if (!isSafePath(path)) throw new Error("this path could lead out of its folder");
      if (file.mode !== FILE && !(file.mode === EXECUTABLE && path.startsWith("runs/")))
        throw new Error(file.mode === "120000" ? "it is a symlink" : "it is not a plain file");
      this.#oversized ??= this.#findOversized();
      if ((await this.#oversized).has(file.oid)) throw new Error(`it is over ${LIMITS.blobBytes} bytes`);
      const object = await this.view.objects.read(file.oid);
      if (object?.type !== "blob") throw new Error("it is not a plain file");
      return await check(object.content);
    } catch (error) {
      this.refuse(path, messageOf(error));
      return undefined;
    }
  }

  /** Found without reading them. */
  async #findOversized(): Promise<Set<string>> {
    const args = ["rev-list", "--objects", "--quiet", `--filter=blob:limit=${LIMITS.blobBytes + 1}`];
    args.push(
      "--filter-print-omitted",
      `${this.view.tree}`,
      ...(this.#local.tree ? [`^${this.#local.tree}`] : []),
    );
    return new Set((await git(this.#project.repo.root, args)).match(/[0-9a-f]{40}/g));
  }
}

export function utf8Text(bytes: Buffer): string {
  if (!isUtf8(bytes)) throw new Error("it is not UTF-8 text");
  return bytes.toString();
}
