import { cpSync, existsSync, readFileSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../model/base/errors.js";
import { findEnvFiles } from "../config/secrets.js";
import { git, NO_FETCH, nulSeparated, tryGit } from "../git/git.js";
import { mainCheckout } from "../git/repository.js";
import { type Project, withProgress } from "../record/project.js";
import { ifPresent } from "../system/files.js";
import { changeCheckouts } from "../worktrees/checkout/change-checkout.js";
import { discardWorktree } from "../worktrees/create-worktree.js";
import { registrationOf, type StateFields } from "../worktrees/registry.js";
import { forgetKeptIndex } from "../worktrees/snapshots/take-snapshot.js";
import { pathsOf, readStatus } from "../worktrees/status.js";
import { listWorktrees, refOf, type Worktree } from "../worktrees/worktree.js";
import { recordState } from "./record-state.js";

export interface RetireSequel {
  kind: "retire";
  target: string;
  worktree: Worktree;
  newState?: StateFields;
  /** Gives up what exists only there. */
  force?: boolean;
}

/** Records the state of a worktree's change set and deletes its folder. If that holds work after all, it stays, and the work is named. */
export async function retireWorktree(
  project: Project,
  worktree: Worktree,
  { signal, ...options }: Pick<RetireSequel, "newState" | "force"> & { signal?: AbortSignal },
): Promise<string[]> {
  const sequel: RetireSequel = { kind: "retire", target: worktree.id, worktree, ...options };
  const applied = await changeCheckouts(project, { changes: [], sequel }, { signal });
  return applied.record(() => finishRetiring(project, sequel));
}

const asideOf = ({ path, id }: Worktree) => `${path}.${id}.leaving`;

/** A removal that was killed this early is dropped, since anyone may have worked there since. */
export const isStillInPlace = (worktree: Worktree) =>
  existsSync(join(worktree.path, ".git")) && !existsSync(asideOf(worktree));

/** The folder is looked at once it is out of an editor's reach, and is never seen half deleted. Safe to repeat. */
export async function finishRetiring(
  project: Project,
  { worktree, newState, force }: RetireSequel,
): Promise<string[]> {
  const { path, id, name } = worktree;
  const [aside, doomed] = [asideOf(worktree), `${path}.${id}.deleted`];
  // The record is written first, since this may be the very folder that skein runs in.
  if (newState) await recordState(project, refOf(worktree), newState);
  if (isStillInPlace(worktree)) renameSync(path, aside);
  if (existsSync(aside)) {
    // Git cannot enter a submodule that has moved; the caller has just looked there.
    const lost = force
      ? []
      : await workAtRisk(project, { ...worktree, path: aside }, { insideSubmodules: false }).catch(
          (error) => [`files that could not be checked (${messageOf(error)})`],
        );
    if (lost.length > 0) {
      // An editor may have made the folder again, to save a file.
      if (existsSync(path)) {
        cpSync(aside, path, { recursive: true, force: false, verbatimSymlinks: true });
        project.warn(
          `${name} was written to while it was being removed; its earlier files are also in ${aside}`,
        );
      } else renameSync(aside, path);
      if (newState?.orphaned) await recordState(project, refOf(worktree), { orphaned: undefined });
      return lost;
    }
    renameSync(aside, doomed);
  }
  forgetKeptIndex(project.repo, id);
  await withProgress(project, `Removing the worktree ${name}`, () =>
    discardWorktree(project.repo, { ...worktree, path: doomed }),
  );
  return [];
}

/** What exists only in this folder. Ignored files count as made by a build, unless they are local settings. */
export async function workAtRisk(
  project: Project,
  worktree: Worktree,
  { insideSubmodules = true } = {},
): Promise<string[]> {
  const { repo } = project;
  const { path: root } = worktree;
  const [status, envFiles] = await withProgress(project, `Looking for unsaved work in ${worktree.name}`, () =>
    Promise.all([readStatus(root, { insideSubmodules }), findEnvFiles(root)]),
  );
  const local = new Set([
    ...(registrationOf(repo, worktree.id)?.copied ?? []),
    ...envFiles.map((path) => path.slice(root.length + 1)),
  ]);
  const tracked = new Set(local.size > 0 ? nulSeparated(await git(root, ["ls-files", "-z"])) : []);
  const read = (folder: string, path: string) =>
    ifPresent(() => (statSync(join(folder, path)).isFile() ? readFileSync(join(folder, path)) : undefined));
  const isOnlyHere = (path: string) => {
    const content = read(root, path);
    if (content === undefined) return false;
    // Most are copies from the main checkout, which spares listing every worktree.
    const main = mainCheckout(repo);
    if (main && worktree.id !== "main" && read(main, path)?.equals(content)) return false;
    return !listWorktrees(repo).some(
      (other) => other.id !== worktree.id && read(other.path, path)?.equals(content),
    );
  };
  const lost = [
    ...pathsOf(status.files).filter((path) => tracked.has(path) || !local.has(path)),
    ...[...local].filter((path) => !tracked.has(path) && isOnlyHere(path)),
  ];
  if (
    !status.branch &&
    status.head &&
    (await git(root, ["rev-list", "-1", "HEAD", "--not", "--branches", "--tags", "--remotes"]))
  )
    lost.push(`the commit ${status.head.slice(0, 10)}, which is on no branch`);
  if (!insideSubmodules || !existsSync(join(worktree.gitDir, "modules"))) return lost;
  // A submodule's commits live in the worktree's own git folder until they are pushed.
  const script =
    'test -z "$(git rev-list -1 HEAD --branches --not --remotes --tags)" || printf "%s\\0" "$displaypath"';
  const unpushed = nulSeparated(
    (await tryGit(root, ["submodule", "--quiet", "foreach", "--recursive", script], { env: NO_FETCH }))
      .stdout,
  );
  return [...lost, ...unpushed.map((path) => `commits in the submodule ${path}`)];
}
