import { FOLDER, type RecordObjects, type TreeEntry } from "./record-objects.js";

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

  /** Every file under a folder, by its path from the top of the record. */
  async files(path: string): Promise<Map<string, TreeEntry>> {
    const nested = (await this.list(path)).map(async (entry): Promise<[string, TreeEntry][]> => {
      const inner = path ? `${path}/${entry.name}` : entry.name;
      return entry.mode === FOLDER ? [...(await this.files(inner))] : [[inner, entry]];
    });
    return new Map((await Promise.all(nested)).flat());
  }
}
