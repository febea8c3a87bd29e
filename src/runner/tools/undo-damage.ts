import { cpSync, existsSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { shortPath } from "../../gitstore/config/extension-text.js";
import { NO_HOOKS, nulJoined, nulSeparated, tryGit } from "../../gitstore/git/git.js";
import { KeptObjects } from "../../gitstore/record/kept-objects.js";
import { moveRef } from "../../gitstore/record/move-ref.js";
import type { Project } from "../../gitstore/record/project.js";
import { changeSignalFile, RECORD_REF } from "../../gitstore/record/record-store.js";
import { readTextIfPresent, realPath } from "../../gitstore/system/files.js";
import { withLock } from "../../gitstore/system/lock.js";
import type { Worktree } from "../../gitstore/worktrees/worktree.js";
import { newId } from "../../model/base/ids.js";
import { nameSome } from "../../model/base/text.js";
import { type Layer, statOf } from "../shell/sandbox/layers.js";

interface Place {
  project: Project;
  worktree: Worktree;
  cwd: string;
  /** When the work began, in milliseconds. */
  since: number;
}

/** Says whether a file that git replaces whole is another since it was last asked. */
function noticeChanges(path: string): () => boolean {
  const stamp = () => {
    const stats = statOf(path);
    return `${stats?.ino} ${stats?.ctimeMs}`;
  };
  let last = stamp();
  return () => {
    const before = last;
    last = stamp();
    return last !== before;
  };
}

/** Undoes what a sandbox cannot prevent, since a commit has to write there. Each sentence that it returns is for the model. */
export class DamageWatch {
  readonly #place: Place;
  readonly #objects: KeptObjects;
  readonly #indexChanged: () => boolean;
  /** Packed refs and a reftable hold many refs in one file, so no mount can single out the record's. */
  #refsChanged: (() => boolean) | undefined;

  private constructor(place: Place) {
    this.#place = place;
    this.#objects = new KeptObjects(place.project.repo);
    this.#indexChanged = noticeChanges(join(place.worktree.gitDir, "index"));
  }

  static async begin(place: Place): Promise<DamageWatch> {
    const watch = new DamageWatch(place);
    await watch.#objects.keep();
    const { repo } = place.project;
    const inGitFolder = (name: string) => join(repo.commonDir, name);
    const tables = inGitFolder("reftable/tables.list");
    const changed = noticeChanges(existsSync(tables) ? tables : inGitFolder("packed-refs"));
    const known = readTextIfPresent(changeSignalFile(repo));
    const isLoose = known === readTextIfPresent(inGitFolder(RECORD_REF))?.trim();
    // What the user did to it beforehand stands.
    if (isLoose || !(await watch.#ifRecordStrayed(async () => true))) watch.#refsChanged = changed;
    return watch;
  }

  /** Quick enough for every command. `missing` are the guarded paths that had nothing to mount when it began. */
  async afterCommand(missing: readonly Layer[]): Promise<string[]> {
    const made = missing.filter(({ path }) => statOf(path)).map((layer) => this.#setAside(layer));
    const mended = (await this.#objects.mend()) && "It put back what was damaged in git's own folder.";
    const restored = this.#refsChanged?.() && (await this.#restoreRecord());
    const unstaged = this.#indexChanged() && (await this.#unstageOwnRepositories());
    return [...made, mended, restored, unstaged].filter((note) => typeof note === "string");
  }

  /** Looks at every object, and at what was done in the background since the last command. */
  async finish(): Promise<void> {
    await this.afterCommand([]);
    if (await this.#objects.check())
      this.#place.project.warn("objects were damaged in git's folder, and have been put back");
  }

  /** Takes away a guarded file that a command has made. It is kept, in case a person made it at that moment. */
  #setAside({ path: guarded, what }: Layer): string | undefined {
    // If a folder on the way is a link, it is the link that was made, and its target is someone else's.
    let path = guarded;
    while (realPath(dirname(path)) !== dirname(path)) path = dirname(path);
    if (!statOf(guarded)) return undefined;
    const { project, cwd } = this.#place;
    const kept = join(project.repo.localDir, "refused", newId(), basename(path));
    cpSync(path, kept, { recursive: true, verbatimSymlinks: true });
    rmSync(path, { recursive: true, force: true });
    project.warn(
      `${shortPath(cwd, path)} appeared during a sandboxed command, and was moved to ${shortPath(cwd, kept)}`,
    );
    return `It took away ${shortPath(cwd, path)}, which is ${what}.`;
  }

  /** Acts if the record's ref is not where skein last put it. */
  #ifRecordStrayed<T>(act: (found: string | undefined, known: string) => Promise<T>): Promise<T | undefined> {
    const { repo } = this.#place.project;
    return withLock(join(repo.localDir, "record.lock"), async () => {
      const known = readTextIfPresent(changeSignalFile(repo));
      const args = ["--git-dir=.", "rev-parse", "--verify", "--quiet", RECORD_REF];
      const found = (await tryGit(repo.commonDir, args)).stdout.trim() || undefined;
      return known && known !== found ? act(found, known) : undefined;
    });
  }

  #restoreRecord(): Promise<string | undefined> {
    const { project } = this.#place;
    return this.#ifRecordStrayed(async (found, known) => {
      if (!(await moveRef(project.repo, RECORD_REF, found, known))) return undefined;
      const what = found ? `moved to ${found}` : "deleted";
      project.warn(`${RECORD_REF} was ${what} while a sandbox ran, and has been put back`);
      return `It put back ${RECORD_REF}, which is skein's record.`;
    });
  }

  /** `git status` enters each repository that is staged, and runs the programs that its configuration names. */
  async #unstageOwnRepositories(): Promise<string | undefined> {
    const { worktree, since } = this.#place;
    const list = async (...args: string[]) => nulSeparated((await tryGit(worktree.path, args)).stdout);
    const recent = (await list("ls-files", "-z", "--stage"))
      .filter((entry) => entry.startsWith("160000"))
      .map((entry) => entry.slice(entry.indexOf("\t") + 1))
      .filter((name) => (statOf(join(worktree.path, name, ".git"))?.birthtimeMs ?? 0) >= since);
    if (recent.length === 0) return undefined;
    // A submodule that the user has just added is named in git's configuration, which an agent cannot write.
    const [registered, described] = await Promise.all([
      list("config", "-z", "--name-only", "--get-regexp", "^submodule\\..*\\.url$"),
      list("config", "-z", "--file", ".gitmodules", "--get-regexp", "^submodule\\..*\\.path$"),
    ]);
    const own = recent.filter(
      (name) => !registered.some((key) => described.includes(`${key.replace(/url$/, "path")}\n${name}`)),
    );
    if (own.length === 0) return undefined;
    const args = [...NO_HOOKS, "update-index", "--force-remove", "-z", "--stdin"];
    if ((await tryGit(worktree.path, args, { input: nulJoined(own) })).status !== 0) return undefined;
    return `It unstaged ${nameSome(own)}: the user's git would obey the settings of a repository that you made. Delete its .git, or move it to $TMPDIR.`;
  }
}
