import { nameSome } from "../../model/name-some.js";
import { UserError } from "../../model/user-error.js";
import { git } from "../git.js";
import { commitOf } from "../object-graph.js";
import type { Project } from "../project.js";
import { assertIdle } from "../worktrees/bring-in.js";
import { settleWorktree, withWorktreeLock } from "../worktrees/commit-worktree.js";
import {
  diffTrees,
  EMPTY_TREE,
  editTree,
  exportTree,
  type FileDelta,
  PRIVATE_INDEX,
  versionsIn,
  withScratch,
} from "../worktrees/snapshot-store.js";
import { type FileStatus, gitOnPaths, pathsOf, readStatus, stageFiles } from "../worktrees/status.js";
import { warnOfWithheld, withheldFiles } from "../worktrees/withheld-files.js";
import { type Branch, worktreeOf } from "./branch.js";
import { assertUnfinished, branchesOf, type ChangeSet, findChangeSet, trailersOf } from "./change-set.js";
import { entriesOf } from "./change-trees.js";
import { assertNoOverlap, choosePaths } from "./choose-paths.js";
import { isInsideRun, unresolved } from "./gather-change.js";
import { changesOf, isOpaque, replayChanges } from "./replay-changes.js";
import { assertNoOperation, commitAsUser } from "./user-commit.js";

export interface CommitOptions {
  message?: string;
  /** Files or folders to commit as they are, even those that would be held back. */
  paths?: readonly string[];
}

export interface Committed {
  /** Null when there was nothing to commit. */
  commit: string | null;
  files: string[];
}

/** Commits a change set's pending work. In the user's own checkout that is the session's changes and no others. */
export async function commitChange(
  project: Project,
  target: string | undefined,
  options: CommitOptions = {},
): Promise<Committed> {
  const set = await findChangeSet(project, target);
  assertUnfinished(set);
  if (!set.ref.branch)
    return withWorktreeLock(project, worktreeOf(set), () => commitInCheckout(set, options));
  let committed: Committed = { commit: null, files: [] };
  for (const branch of branchesOf(set)) {
    const made = await commitOnBranch(set, branch, branch === set ? options : { message: options.message });
    if (made.commit) committed = made;
  }
  return committed;
}

async function commitOnBranch(
  set: ChangeSet,
  branch: Branch,
  { message, paths = [] }: CommitOptions,
): Promise<Committed> {
  const { project } = branch;
  const worktree = worktreeOf(branch);
  const subject = (await project.redactor()).redact(message?.trim() || set.title);
  return withWorktreeLock(project, worktree, async () => {
    if (!isInsideRun()) assertIdle(project, worktree);
    const named =
      paths.length > 0
        ? choosePaths(project.repo, worktree.path, paths, pathsOf((await readStatus(worktree.path)).files))
        : undefined;
    const settled = await settleWorktree(
      project,
      worktree,
      { subject, trailers: trailersOf(set) },
      { named },
    );
    if (settled.kind === "conflict") throw unresolved(set, worktree, settled.files);
    warnOfWithheld(project, set.name, settled.withheld);
    const { commit = null } = settled;
    return { commit, files: commit ? pathsOf(await diffTrees(project.repo, `${commit}^`, commit)) : [] };
  });
}

async function commitInCheckout(set: ChangeSet, { message, paths = [] }: CommitOptions): Promise<Committed> {
  const { project } = set;
  const { repo } = project;
  const worktree = worktreeOf(set);
  assertNoOperation(worktree);
  if (!isInsideRun()) assertIdle(project, worktree);
  const entries = await entriesOf(set);
  const [changes, { head = EMPTY_TREE, files }] = await Promise.all([
    changesOf(repo, set.name, entries),
    readStatus(worktree.path),
  ]);
  const own = new Set(pathsOf(changes));
  const dirty = files.filter(({ path }) => own.has(path));
  let tree = head;
  let whole: FileStatus[] = [];
  if (paths.length > 0) {
    const named = choosePaths(repo, worktree.path, paths, pathsOf(dirty));
    whole = dirty.filter(({ path }) => named(path));
  } else if (dirty.length > 0) {
    const command = `skein change commit ${set.name}`;
    assertNoOverlap(entries, pathsOf(dirty), command);
    const withheld = await withheldFiles(project, worktree, dirty);
    warnOfWithheld(project, set.name, withheld);
    const chosen = new Set(pathsOf(dirty));
    for (const { path } of withheld) chosen.delete(path);
    const opaque = new Set(pathsOf(changes.filter(isOpaque)));
    whole = dirty.filter(({ path }) => chosen.has(path) && opaque.has(path));
    const replayed = changes.filter(({ path }) => chosen.has(path) && !opaque.has(path));
    const { deltas, conflicts } = await replayChanges(repo, replayed, await versionsIn(repo, head));
    if (conflicts.length > 0)
      throw new UserError(
        "entangled-changes",
        `the session's changes cannot be separated from your own in ${nameSome(conflicts)}`,
        `to commit files as they are, name them: ${command} FILE...`,
      );
    tree = await editTree(
      repo,
      head,
      deltas.map(({ path, to }) => [path, to]),
    );
    await exportTree(repo, tree, head);
  }
  return withScratch(repo, async ({ GIT_INDEX_FILE }) => {
    const env = { GIT_INDEX_FILE };
    await git(worktree.path, [...PRIVATE_INDEX, "read-tree", tree], { env });
    await stageFiles(worktree.path, whole, { env, settings: PRIVATE_INDEX });
    const included = new Set(
      pathsOf(
        await diffTrees(repo, head, await git(worktree.path, [...PRIVATE_INDEX, "write-tree"], { env })),
      ),
    );
    if (included.size === 0) return { commit: null, files: [] };
    const staged = dirty.filter((file) => included.has(file.path) && isStagedApart(file, changes));
    if (staged.length > 0 && paths.length === 0)
      throw new UserError(
        "staged-changes",
        `you have staged another version of ${nameSome(pathsOf(staged))}`,
        "commit or unstage that first; nothing was changed",
      );
    if (((await commitOf(worktree.path, "HEAD")) ?? EMPTY_TREE) !== head)
      throw new UserError("head-moved", "HEAD moved meanwhile", "try again");
    const commit = await commitAsUser(worktree.path, set, message, {
      env,
      settings: ["-c", "core.splitIndex=false"],
    });
    // A hook may have added files of its own.
    const committed = pathsOf(await diffTrees(repo, head, commit));
    await gitOnPaths(worktree.path, ["reset", "--quiet", commit], committed);
    return { commit, files: committed };
  });
}

/** Whether the index holds a version of the user's own. One that the session wrote or moved there is not. */
function isStagedApart(
  { path, staged, unstaged, stagedOid }: FileStatus,
  changes: readonly FileDelta[],
): boolean {
  const isStaged = (version?: string) => version?.endsWith(` ${stagedOid}`);
  return (
    staged &&
    unstaged &&
    !changes.some((change) => isStaged(change.to) || (change.path !== path && isStaged(change.from)))
  );
}
