import { nameSome } from "../../model/name-some.js";
import { UserError } from "../../model/user-error.js";
import { gitFailure, tryGit } from "../git.js";
import { identityEnvironment } from "../identity.js";
import { isAncestor, mergeBases } from "../object-graph.js";
import type { Project } from "../project.js";
import { requireCommit } from "./base-branch.js";
import { isBusy, settleWorktree, UNATTENDED, withWorktreeLock } from "./commit-worktree.js";
import { filesInTheWay, pendingWork } from "./merge-worktree.js";
import { diffTrees } from "./snapshot-store.js";
import { pathsOf, readStatus } from "./status.js";
import type { Worktree } from "./worktree.js";

export interface Update {
  kind: "merged" | "up-to-date" | "conflict";
  files: string[];
}

export function assertIdle(project: Project, worktree: Worktree): void {
  if (!isBusy(project, worktree)) return;
  throw new UserError(
    "worktree-busy",
    `a turn or node is changing files in ${worktree.name}`,
    "wait for it, or stop it",
  );
}

/**
 * Merges a revision into a skein worktree. Conflicts are left there with their markers, for a person or
 * an agent; the next commit of the worktree concludes the merge once they are gone.
 */
export function bringIn(project: Project, worktree: Worktree, revision: string): Promise<Update> {
  const { repo } = project;
  return withWorktreeLock(project, worktree, async () => {
    assertIdle(project, worktree);
    const settled = await settleWorktree(project, worktree, pendingWork(worktree));
    if (settled.kind === "conflict") return settled;
    const [head, theirs] = await Promise.all([
      requireCommit(worktree.path, "HEAD"),
      requireCommit(repo.root, revision),
    ]);
    if (await isAncestor(repo, theirs, head)) return { kind: "up-to-date", files: [] };
    const [base = head] = await mergeBases(repo, head, theirs);
    const added = new Set(pathsOf((await diffTrees(repo, base, theirs)).filter(({ from }) => !from)));
    const inTheWay = filesInTheWay(
      worktree.path,
      (await diffTrees(repo, head, theirs)).filter(({ path, from }) => from || added.has(path)),
    );
    if (inTheWay.length > 0)
      throw new UserError(
        "files-in-the-way",
        `the update would overwrite untracked files in ${worktree.name}: ${nameSome(inTheWay)}`,
        "move them away and try again",
      );
    const name = revision.replace(/^refs\/(heads|remotes)\//, "");
    const flags = [
      "--quiet",
      "--ff",
      "--commit",
      "--no-squash",
      "--no-edit",
      "--no-autostash",
      "--no-verify-signatures",
    ];
    const args = [
      ...UNATTENDED,
      "merge",
      ...flags,
      `--message=Bring ${name} into ${worktree.branch}`,
      "--end-of-options",
      revision,
    ];
    const result = await tryGit(worktree.path, args, {
      env: identityEnvironment(project.record.identity),
    });
    if (result.status === 0) return { kind: "merged", files: [] };
    const files = pathsOf((await readStatus(worktree.path)).files.filter(({ kind }) => kind === "unmerged"));
    if (files.length === 0) throw gitFailure(args, result);
    return { kind: "conflict", files };
  });
}
