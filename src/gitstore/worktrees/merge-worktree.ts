import { lstatSync } from "node:fs";
import { join } from "node:path";
import { alreadyRedacted, safe } from "../../model/secrets/redacted.js";
import { UserError } from "../../model/user-error.js";
import { ifPresent } from "../files.js";
import { git } from "../git.js";
import { identityEnvironment } from "../identity.js";
import { mergeBases } from "../object-graph.js";
import type { Project } from "../project.js";
import { commitMessage } from "../record/write-commit.js";
import { isBusy, type Message, settleWorktree, UNATTENDED, withWorktreeLock } from "./commit-worktree.js";
import { mergeTrees } from "./merge-trees.js";
import { diffTrees, exportTree, type FileDelta } from "./snapshot-store.js";
import { pathsOf, readStatus } from "./status.js";
import { isLocalOnly } from "./withheld-files.js";
import type { Worktree } from "./worktree.js";

export type Obstacle =
  { kind: "conflict"; files: string[] } | { kind: "uncommitted"; worktree: string; files: string[] };

export type WorktreeMerge = { kind: "merged"; commit: string } | { kind: "up-to-date" } | Obstacle;

export const pendingWork = (worktree: Worktree, trailers?: Message["trailers"]): Message => ({
  subject: safe`Save the work in ${alreadyRedacted(worktree.name)}`,
  trailers,
});

/** Commits a worktree's pending work, or says why its branch does not hold all of it. */
export function gatherWork(
  project: Project,
  worktree: Worktree,
  { trailers, force }: Pick<Message, "trailers"> & { force?: boolean } = {},
): Promise<Obstacle | undefined> {
  return withWorktreeLock(project, worktree, async () => {
    const settled =
      !force && isBusy(project, worktree)
        ? undefined
        : await settleWorktree(project, worktree, pendingWork(worktree, trailers));
    if (settled?.kind === "conflict") return settled;
    const left =
      settled?.withheld.filter((file) => !isLocalOnly(file)) ?? (await readStatus(worktree.path)).files;
    return left.length > 0
      ? { kind: "uncommitted", worktree: worktree.name, files: pathsOf(left) }
      : undefined;
  });
}

/**
 * Merges one skein worktree's branch into another's. The merge is made aside and the target only
 * fast-forwards to it, so an obstacle leaves the target as it was. Hold neither worktree's lock.
 */
export async function mergeWorktree(
  project: Project,
  source: Worktree,
  target: Worktree,
  message: Message,
): Promise<WorktreeMerge> {
  const { repo } = project;
  if (!source.branch || !target.branch)
    throw new UserError(
      "not-isolated",
      `${source.branch ? target.name : source.name} is not on a skein branch`,
      "use a worktree that skein made",
    );
  const obstacle = await gatherWork(project, source, message);
  if (obstacle) return obstacle;
  return withWorktreeLock(project, target, async () => {
    const settled = isBusy(project, target)
      ? undefined
      : await settleWorktree(project, target, pendingWork(target, message.trailers));
    if (settled?.kind === "conflict")
      return { kind: "uncommitted", worktree: target.name, files: settled.files };
    const tips = await git(repo.root, [
      "rev-parse",
      `refs/heads/${target.branch}`,
      `refs/heads/${source.branch}`,
    ]);
    const [ours = "", theirs = ""] = tips.split("\n");
    const bases = await mergeBases(repo, ours, theirs);
    if (bases.includes(theirs)) return { kind: "up-to-date" };
    const merged = await mergeTrees(repo, bases, ours, theirs);
    if (merged.kind === "conflict") return merged;
    const [deltas, status] = await Promise.all([diffTrees(repo, ours, merged.tree), readStatus(target.path)]);
    const dirty = new Set(pathsOf(status.files));
    const files = [
      ...new Set([
        ...pathsOf(deltas).filter((path) => dirty.has(path)),
        ...filesInTheWay(target.path, deltas),
      ]),
    ];
    if (files.length > 0) return { kind: "uncommitted", worktree: target.name, files };
    await exportTree(repo, merged.tree, ours);
    const env = identityEnvironment(project.record.identity);
    const commit = await git(
      repo.root,
      [...UNATTENDED, "commit-tree", "-p", ours, "-p", theirs, merged.tree],
      {
        env,
        input: commitMessage(message),
      },
    );
    await git(
      target.path,
      [...UNATTENDED, "merge", "--quiet", "--ff-only", "--no-autostash", "--no-verify-signatures", commit],
      {
        env: { ...env, GIT_REFLOG_ACTION: `commit (merge of ${source.branch})` },
      },
    );
    return { kind: "merged", commit };
  });
}

/** Untracked files where these changes add one, or need a folder. Git overwrites ignored ones without a word. */
export function filesInTheWay(root: string, deltas: readonly FileDelta[]): string[] {
  const tracked = new Set(pathsOf(deltas.filter(({ from }) => from)));
  const needed = new Set<string>();
  for (const { path, from } of deltas) {
    if (from) continue;
    for (let end = path.length; end > 0; end = path.lastIndexOf("/", end - 1)) needed.add(path.slice(0, end));
  }
  return [...needed].filter(
    (path) => !tracked.has(path) && ifPresent(() => !lstatSync(join(root, path)).isDirectory()),
  );
}
