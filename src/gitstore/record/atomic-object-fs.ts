import {
  closeSync,
  fsyncSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import type { PromiseFsClient } from "isomorphic-git";

let written = 0;

const unsupported = async () => {
  throw new Error("this file system only writes loose objects");
};

/** The file system given to isomorphic-git, whose own writes can leave an empty object after a crash. */
export const atomicObjectFs: PromiseFsClient = {
  promises: {
    async writeFile(path: string, content: Uint8Array) {
      const folder = dirname(path);
      // Inherits the setgid bit and mode that core.sharedRepository gave the objects folder.
      mkdirSync(folder, { recursive: true, mode: statSync(dirname(folder)).mode });
      // `git gc` removes old files with this prefix.
      const temporary = join(folder, `tmp_obj_${process.pid}_${Date.now()}_${written++}`);
      const descriptor = openSync(temporary, "wx", 0o444);
      try {
        writeFileSync(descriptor, content);
        fsyncSync(descriptor);
        renameSync(temporary, path);
      } catch (error) {
        rmSync(temporary, { force: true });
        throw error;
      } finally {
        closeSync(descriptor);
      }
    },
    async stat(path: string) {
      const stats = statSync(path, { throwIfNoEntry: false });
      if (stats?.isDirectory() || (stats?.size && refreshed(path))) return stats;
      throw Object.assign(new Error("no such object"), { code: "ENOENT" });
    },
    mkdir: async () => {},
    readFile: unsupported,
    unlink: unsupported,
    readdir: unsupported,
    rmdir: unsupported,
    lstat: unsupported,
    readlink: unsupported,
    symlink: unsupported,
  },
};

/** An old unreachable object is about to be used again, so `git gc` must not prune it now. */
function refreshed(path: string): boolean {
  try {
    utimesSync(path, new Date(), new Date());
    return true;
  } catch {
    return false;
  }
}
