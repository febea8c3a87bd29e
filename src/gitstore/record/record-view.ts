import { UserError } from "../../model/user-error.js";
import { FOLDER, type RecordObjects, type TreeEntry } from "./record-objects.js";

/** A few small trees that repeat each other can name more files than any disk holds. */
const MOST_FILES = 200_000;

/** The record as of one commit. Empty, with no commit, before anything is written. */
export class RecordView {
  readonly objects: RecordObjects;
  readonly commit: string | undefined;
  readonly tree: string | undefined;

  constructor(objects: RecordObjects, commit?: string, tree?: string) {
    this.objects = objects;
    this.commit = commit;
    this.tree = tree;
  }

  static async at(objects: RecordObjects, revision: string): Promise<RecordView> {
    const commit = await objects.read(revision);
    return new RecordView(objects, commit?.oid, commit?.content.toString("latin1", 5, 45));
  }

  async find(path: string): Promise<TreeEntry | undefined> {
    let found: TreeEntry | undefined = this.tree ? { name: "", mode: FOLDER, oid: this.tree } : undefined;
    for (const name of path.split("/").filter(Boolean)) {
      if (found?.mode !== FOLDER) return undefined;
      found = (await this.objects.tree(found.oid)).find((entry) => entry.name === name);
    }
    return found;
  }

  /** Empty for a folder that does not exist. */
  async list(path: string): Promise<readonly TreeEntry[]> {
    const folder = await this.find(path);
    return folder?.mode === FOLDER ? this.objects.tree(folder.oid) : [];
  }

  async readText(path: string): Promise<string | undefined> {
    const file = await this.find(path);
    return file && file.mode !== FOLDER ? this.objects.text(file.oid) : undefined;
  }

  /** The file at this path or all under this folder, by their paths from the top of the record. */
  async files(path: string): Promise<Map<string, TreeEntry>> {
    const files = new Map<string, TreeEntry>();
    const top = await this.find(path);
    const queue: [string, TreeEntry][] = top ? [[path, top]] : [];
    for (const [place, entry] of queue) {
      if (entry.mode !== FOLDER) files.set(place, entry);
      else
        for (const inner of await this.objects.tree(entry.oid))
          queue.push([place ? `${place}/${inner.name}` : inner.name, inner]);
      if (queue.length > MOST_FILES) {
        const message = `${path} holds more than ${MOST_FILES} files`;
        throw new UserError("too-many-files", message, "have it removed from the record that it came from");
      }
    }
    return files;
  }
}
