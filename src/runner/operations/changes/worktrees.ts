import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Branch } from "../../../gitstore/changes/change-set.js";
import { findDesignBranch } from "../../../gitstore/changes/design-branch.js";
import { sessionsIn } from "../../../gitstore/changes/record-state.js";
import { refreshChangeSets } from "../../../gitstore/changes/refresh-change-sets.js";
import { retireWorktree, workAtRisk } from "../../../gitstore/changes/retire-worktree.js";
import { git, NO_HOOKS, tryGit } from "../../../gitstore/git/git.js";
import { commitOf, isAncestor } from "../../../gitstore/git/object-graph.js";
import { mainCheckout, type Repository } from "../../../gitstore/git/repository.js";
import type { Project } from "../../../gitstore/record/project.js";
import { listSessions } from "../../../gitstore/sessions/list-sessions.js";
import { checkedOutBranch, isSkeinBranch } from "../../../gitstore/worktrees/base-branch.js";
import { withWorktreeLock } from "../../../gitstore/worktrees/commits/commit-worktree.js";
import { assertIdle } from "../../../gitstore/worktrees/commits/merge-worktree.js";
import { listRegistrations, registrationOf } from "../../../gitstore/worktrees/registry.js";
import { diffTrees, mergeTrees } from "../../../gitstore/worktrees/snapshots/snapshot-store.js";
import {
  findWorktreeByName,
  isNamed,
  linkedGitFolders,
  listWorktrees,
  type Worktree,
} from "../../../gitstore/worktrees/worktree.js";
import { groupBy } from "../../../model/base/collections.js";
import { UserError } from "../../../model/base/errors.js";
import { nameSome } from "../../../model/base/text.js";
import type { WorktreeRow } from "../../../model/changes/change-status.js";
import type { WorktreeRef } from "../../../model/session/entry.js";
import { assertNoneRunning, assertNoRunGoing, isInsideRun } from "./gather-change.js";

/** Every worktree of this clone, the user's own too, with its sessions. */
export async function worktreeRows(project: Project): Promise<WorktreeRow[]> {
  const { repo } = project;
  await refreshChangeSets(project);
  const sessions = groupBy(await listSessions(project), ({ header }) => header.worktree.id);
  const stateOf = (id: string) => (registrationOf(repo, id)?.merged ? "merged" : "open");
  return Promise.all(
    listWorktrees(repo).map(async ({ id, name, path, gitDir, branch, base }) => ({
      id,
      name,
      path,
      branch: branch ?? (await checkedOutBranch(path)) ?? null,
      base: base ?? null,
      state: branch ? stateOf(id) : "yours",
      current: gitDir === repo.gitDir,
      sessions: (sessions.get(id) ?? []).map(({ header }) => header.id),
    })),
  );
}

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
  return removeFound(project, findWorktreeByName(project.repo, name), force);
}

/** An unknown name stops it before anything is removed. A worktree that must stay holds up no other. */
export async function removeWorktrees(project: Project, names: readonly string[], { force = false } = {}) {
  const { repo } = project;
  const all = listWorktrees(repo);
  const found = names.map((name) => all.find((ref) => isNamed(ref, name)) ?? findWorktreeByName(repo, name));
  const removed: Removal[] = [];
  const kept: { name: string; error: unknown }[] = [];
  // Git runs in the current one, so that goes last.
  const isCurrent = ({ gitDir }: Worktree) => Number(gitDir === repo.gitDir);
  const list = worktreeLister(repo);
  for (const worktree of [...new Set(found)].sort((a, b) => isCurrent(a) - isCurrent(b)))
    await removeFound(project, worktree, force, list).then(
      (removal) => removed.push(removal),
      (error) => kept.push({ name: worktree.name, error }),
    );
  return { removed, kept };
}

/** For many removals in a row: it reads the worktrees again only when one has been added. */
export function worktreeLister(repo: Repository): () => Worktree[] {
  let seen = new Set<string>();
  let listed: Worktree[] | undefined;
  return () => {
    const folders = linkedGitFolders(repo);
    if (folders.some((folder) => !seen.has(folder))) listed = undefined;
    seen = new Set(folders);
    listed ??= listWorktrees(repo);
    return listed.filter(({ id, gitDir }) => id === "main" || seen.has(gitDir));
  };
}

export async function removeFound(
  project: Project,
  worktree: Worktree,
  force: boolean,
  list?: () => Worktree[],
): Promise<Removal> {
  const { repo } = project;
  if (worktree.id === "main")
    throw new UserError(
      "main-checkout",
      "the main checkout holds the repository itself, and skein never removes it",
      "name another worktree; see `skein worktree list`",
    );
  await refreshChangeSets(project, worktree.id);
  return withWorktreeLock(project, worktree, async () => {
    const sessions = await assertUnused(project, worktree, list);
    const design = await findDesignBranch(project, worktree.id);
    for (const branch of [{ project, worktree }, design])
      if (branch?.worktree && !force)
        assertNothingLost(worktree, await workAtRisk(branch.project, branch.worktree));
    const known = registrationOf(repo, worktree.id);
    const newState = known?.borrowed ? undefined : { orphaned: new Date().toISOString() };
    assertNothingLost(worktree, await retireWorktree(project, worktree, { newState, force }));
    if (design?.worktree)
      assertNothingLost(design.worktree, await retireWorktree(design.project, design.worktree, { force }));
    if (design) await deleteIfSpent(design);
    const keptBranch = await deleteIfSpent({ project, ref: worktree });
    return { name: worktree.name, keptBranch, sessions: known?.borrowed ? [] : sessions };
  });
}

function assertNothingLost({ name }: Worktree, lost: readonly string[]): void {
  if (lost.length > 0)
    throw new UserError(
      "work-would-be-lost",
      `removing ${name} would lose ${nameSome(lost)}`,
      `commit or move what you need, or run \`skein worktree remove --force ${name}\``,
    );
}

/** Refuses a worktree that is in use, and returns its sessions. */
export async function assertUnused(
  project: Project,
  worktree: Worktree,
  list = () => listWorktrees(project.repo),
): Promise<string[]> {
  assertIdle(project, worktree);
  if (existsSync(join(worktree.gitDir, "locked")))
    throw new UserError(
      "worktree-locked",
      `git has ${worktree.name} locked`,
      `run \`git worktree unlock\` on ${worktree.path}`,
    );
  const inner = list().find(({ path }) => path.startsWith(`${worktree.path}/`));
  if (inner || project.repo.commonDir.startsWith(`${worktree.path}/`))
    throw new UserError(
      "worktree-nested",
      `${worktree.name} has ${inner?.path ?? "the repository"} inside it`,
      "move or remove that first",
    );
  const sessions = (await sessionsIn(project, worktree.id)).map(({ id }) => id);
  assertNoneRunning(project, sessions);
  if (!isInsideRun()) await assertNoRunGoing(project, worktree);
  return sessions;
}

/** Returns the branch if it stays. It goes only if, at this moment, its work is on another. */
async function deleteIfSpent({ project, ref }: Branch): Promise<string | null> {
  // skein may have been started in the folder that is now gone.
  const repo = { ...project.repo, root: mainCheckout(project.repo) ?? project.repo.commonDir };
  const name = `refs/heads/${ref.branch}`;
  const tip = ref.branch && (await commitOf(repo.root, name));
  if (!ref.branch || !tip) return null;
  const holder = await holderOfWork(repo, ref, tip);
  if (!holder || (await git(repo.root, ["for-each-ref", "--format=%(worktreepath)", name])))
    return ref.branch;
  const input = `verify ${holder}\ndelete ${name} ${tip}\n`;
  const { status } = await tryGit(repo.root, [...NO_HOOKS, "update-ref", "--stdin"], { input });
  return status === 0 ? null : ref.branch;
}

/** The merged change set that took in all of this branch, which was made for it. */
async function mergedParent(repo: Repository, { base }: WorktreeRef, tip: string) {
  if (!isSkeinBranch(base)) return undefined;
  const parent = listRegistrations(repo).find(({ ref, superseded }) => ref.branch === base && !superseded);
  return parent?.merged && (await isAncestor(repo, tip, parent.merged.tip)) ? parent : undefined;
}

/** A ref that holds all of a branch's work, as "NAME COMMIT". */
async function holderOfWork(repo: Repository, ref: WorktreeRef, tip: string): Promise<string | undefined> {
  const containing = async (commit: string, ...patterns: string[]) =>
    (
      await tryGit(repo.root, [
        "for-each-ref",
        "--format=%(refname) %(objectname)",
        `--contains=${commit}`,
        ...patterns,
      ])
    ).stdout
      .split("\n")
      .filter((line) => line && !line.startsWith("refs/heads/skein/"));
  const { merged, mergedInto: base = ref.base, edited, undone } = registrationOf(repo, ref.id) ?? {};
  if (!merged) {
    if (undone) return undefined;
    const [holder] = await containing(tip, "refs/heads");
    // A slice's work went wherever its run's was squashed.
    const parent = holder ? undefined : await mergedParent(repo, ref, tip);
    return parent?.merged ? holderOfWork(repo, parent.ref, parent.merged.tip) : holder;
  }
  const [whole] = await containing(tip, "refs/heads");
  if (whole || edited || merged.tip !== tip) return whole;
  const [holder] = await containing(merged.commit, `refs/heads/${base}`, `refs/remotes/*/${base}`);
  if (!holder) return undefined;
  // It may have been taken out again by hand. Lines that were rewritten since give a conflict instead.
  const now = holder.slice(-40);
  const trial = await mergeTrees(repo, [merged.from], now, tip);
  return trial.kind === "clean" && (await diffTrees(repo, now, trial.tree)).length > 0 ? undefined : holder;
}
