import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { nameSome } from "../../model/name-some.js";
import { UserError } from "../../model/user-error.js";
import { ifPresent } from "../files.js";
import { git, nulSeparated, tryGit } from "../git.js";
import { commitOf } from "../object-graph.js";
import type { Project } from "../project.js";
import { findEnvFiles } from "../secrets.js";
import { withProgress } from "../with-progress.js";
import { assertIdle } from "../worktrees/bring-in.js";
import { withWorktreeLock } from "../worktrees/commit-worktree.js";
import { discardWorktree } from "../worktrees/create-worktree.js";
import { forgetKeptIndex } from "../worktrees/kept-index.js";
import { registrationOf } from "../worktrees/registry.js";
import { pathsOf, readStatus } from "../worktrees/status.js";
import { findWorktreeByName, listWorktrees, refOf, type Worktree } from "../worktrees/worktree.js";
import type { Branch } from "./branch.js";
import { findDesignBranch } from "./design-branch.js";
import { assertNoneRunning } from "./gather-change.js";
import { refreshChangeSets } from "./refresh-change-sets.js";
import { sessionsIn, stampWorktree } from "./stamp-sessions.js";

export interface Removal {
  name: string;
  /** The branch, when it is kept because it holds commits that are not merged. */
  keptBranch: string | null;
  /** The sessions that were orphaned. */
  sessions: string[];
}

/** Removes a linked worktree and orphans its sessions. `force` gives up uncommitted files, never a branch's commits. */
export async function removeWorktree(
  project: Project,
  name: string,
  { force = false } = {},
): Promise<Removal> {
  const { repo } = project;
  const worktree = findWorktreeByName(repo, name);
  if (worktree.id === "main")
    throw new UserError(
      "main-checkout",
      "the main checkout holds the repository itself, and skein never removes it",
      "name another worktree; see `skein worktree list`",
    );
  await refreshChangeSets(project, worktree.id);
  return withWorktreeLock(project, worktree, async () => {
    const sessions = await assertUnused(project, worktree);
    const design = await findDesignBranch(project, worktree.id);
    for (const branch of [{ project, worktree }, design]) {
      const lost = branch?.worktree && !force ? await workAtRisk(branch.project, branch.worktree) : [];
      if (lost.length > 0)
        throw new UserError(
          "work-would-be-lost",
          `removing ${worktree.name} would lose ${nameSome(lost)}`,
          `commit or move what you need, or run \`skein worktree remove --force ${worktree.name}\``,
        );
    }
    const known = registrationOf(repo, worktree.id);
    // The record is written first, since this may be the very folder that skein runs in.
    if (!known?.borrowed)
      await stampWorktree(project, refOf(worktree), { orphaned: new Date().toISOString() });
    if (design) await discard(design);
    const keptBranch = await discard({
      project,
      ref: worktree,
      worktree,
      start: known?.start,
      merged: known?.merged,
    });
    return { name: worktree.name, keptBranch, sessions: known?.borrowed ? [] : sessions };
  });
}

/** Refuses a worktree that is in use, and returns its sessions. */
export async function assertUnused(project: Project, worktree: Worktree): Promise<string[]> {
  assertIdle(project, worktree);
  if (existsSync(join(worktree.gitDir, "locked")))
    throw new UserError(
      "worktree-locked",
      `git has ${worktree.name} locked`,
      `run \`git worktree unlock\` on ${worktree.path}`,
    );
  const inner = listWorktrees(project.repo).find(({ path }) => path.startsWith(`${worktree.path}/`));
  if (inner || project.repo.commonDir.startsWith(`${worktree.path}/`))
    throw new UserError(
      "worktree-nested",
      `${worktree.name} has ${inner?.path ?? "the repository"} inside it`,
      "move or remove that first",
    );
  const sessions = (await sessionsIn(project, worktree.id)).map(({ id }) => id);
  assertNoneRunning(project, sessions);
  return sessions;
}

/** What exists only in this folder. Ignored files count as made by a build, unless they are local settings. */
export async function workAtRisk(project: Project, worktree: Worktree): Promise<string[]> {
  const { repo } = project;
  const { path: root } = worktree;
  const [status, envFiles] = await withProgress(project, `Looking for unsaved work in ${worktree.name}`, () =>
    Promise.all([readStatus(root, { insideSubmodules: true }), findEnvFiles(root)]),
  );
  const local = new Set([
    ...(registrationOf(repo, worktree.id)?.copied ?? []),
    ...envFiles.map((path) => path.slice(root.length + 1)),
  ]);
  const tracked = new Set(local.size > 0 ? nulSeparated(await git(root, ["ls-files", "-z"])) : []);
  const others = listWorktrees(repo).filter(({ id }) => id !== worktree.id);
  const read = (folder: string, path: string) =>
    ifPresent(() => (statSync(join(folder, path)).isFile() ? readFileSync(join(folder, path)) : undefined));
  const isOnlyHere = (path: string) => {
    const content = read(root, path);
    return content !== undefined && !others.some((other) => read(other.path, path)?.equals(content));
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
  if (!existsSync(join(worktree.gitDir, "modules"))) return lost;
  // A submodule's commits live in the worktree's own git folder until they are pushed.
  const script =
    'test -z "$(git rev-list -1 HEAD --branches --not --remotes --tags)" || printf "%s\\0" "$displaypath"';
  const unpushed = nulSeparated(
    (await tryGit(root, ["submodule", "--quiet", "foreach", "--recursive", script])).stdout,
  );
  return [...lost, ...unpushed.map((path) => `commits in the submodule ${path}`)];
}

/** Returns the branch if it stays. It goes only when it was merged whole or has no commits of its own. */
async function discard({ project, ref, worktree, merged }: Branch): Promise<string | null> {
  const { repo } = project;
  const tip = ref.branch && (await commitOf(repo.root, `refs/heads/${ref.branch}`));
  const spent =
    tip &&
    ((tip === merged?.tip && !registrationOf(repo, ref.id)?.edited) ||
      !(await git(repo.root, ["rev-list", "-1", tip, "--not", "--exclude=skein/*", "--branches"])));
  const elsewhere =
    spent && (await git(repo.root, ["for-each-ref", "--format=%(worktreepath)", `refs/heads/${ref.branch}`]));
  const deleted = spent && (!elsewhere || elsewhere === worktree?.path) ? tip : undefined;
  forgetKeptIndex(repo, ref.id);
  if (worktree)
    await withProgress(project, `Removing the worktree ${ref.name}`, () =>
      discardWorktree(repo, worktree, deleted),
    );
  return tip && !deleted ? (ref.branch ?? null) : null;
}
