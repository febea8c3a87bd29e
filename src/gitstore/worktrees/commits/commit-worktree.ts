import { existsSync } from "node:fs";
import { join } from "node:path";
import { messageOf, UserError } from "../../../model/base/errors.js";
import { nameSome } from "../../../model/base/text.js";
import { runTrailer, sessionTrailer, TRAILERS } from "../../../model/changes/change-status.js";
import { subjectOfWork, type TouchedFile } from "../../../model/changes/commit-subject.js";
import type { Entry } from "../../../model/session/entry.js";
import type { Session } from "../../../model/session/session.js";
import { git, NO_HOOKS } from "../../git/git.js";
import { identityEnvironment, withoutLocalPaths } from "../../git/repository.js";
import type { Project } from "../../record/project.js";
import { type Change, commitMessage } from "../../record/write-commit.js";
import { withLock } from "../../system/lock.js";
import { assertFewNewFiles } from "../file-limits.js";
import { activeWriters } from "../registry.js";
import {
  type GitStatus,
  gitOnPaths,
  isMerging,
  pathsOf,
  readStatus,
  stageFiles,
  unresolvedFiles,
} from "../status.js";
import { filledSubmodules, type Withheld, warnOfWithheld, withheldFiles } from "../withheld-files.js";
import { headOf, type Worktree } from "../worktree.js";

export type CommitMessage = Pick<Change, "subject" | "trailers">;

/** A subject may wait until the files are known. */
export interface WorkMessage extends Pick<Change, "trailers"> {
  subject: Change["subject"] | ((files: readonly TouchedFile[]) => string);
}

export interface CommitChoices {
  force?: boolean;
  /** See `settleWorktree`. */
  only?: readonly string[];
  /** A later commit will warn of what is left inside submodules, so this one looks only if one has moved. */
  isInterim?: boolean;
}

export type Settled =
  { kind: "settled"; commit?: string; withheld: Withheld[] } | { kind: "conflict"; files: string[] };

/** skein's own commits on its own branches run no hooks and wait for no passphrase. */
export const UNATTENDED = [
  ...NO_HOOKS,
  "-c",
  "gc.auto=0",
  "-c",
  "maintenance.auto=false",
  "-c",
  "commit.gpgSign=false",
];

export function withWorktreeLock<T>(
  project: Project,
  worktree: Worktree,
  action: () => Promise<T>,
): Promise<T> {
  return withLock(join(project.repo.localDir, "writers", `${worktree.id}.lock`), action);
}

export const isBusy = (project: Project, worktree: Worktree) =>
  activeWriters(project.repo, worktree.id).length > 0;

/**
 * Commits the work in a skein worktree to its branch and returns the commit. It leaves the user's own
 * checkouts alone, and leaves the commit to the last writer while others are active, unless forced.
 */
export async function commitWorktree(
  project: Project,
  worktree: Worktree,
  message: WorkMessage,
  { force = false, ...choices }: CommitChoices = {},
): Promise<string | undefined> {
  if (!worktree.branch) return undefined;
  return withWorktreeLock(project, worktree, async () => {
    if (!force && isBusy(project, worktree)) return undefined;
    const settled = await settleWorktree(project, worktree, message, choices);
    if (settled.kind === "conflict") {
      project.warn(
        `nothing in ${worktree.name} is committed while conflicts remain in ${nameSome(settled.files)}`,
      );
      return undefined;
    }
    warnOfWithheld(project, worktree.name, settled.withheld);
    return settled.commit;
  });
}

/**
 * Commits all that may be committed, and the files `named` regardless. `only` promises that no other file
 * has changed, which spares a look at all of them. The caller holds the worktree's lock.
 */
export async function settleWorktree(
  project: Project,
  worktree: Worktree,
  { subject, trailers }: WorkMessage,
  { named, only, isInterim }: { named?: (path: string) => boolean } & Omit<CommitChoices, "force"> = {},
): Promise<Settled> {
  const { path } = worktree;
  const merging = isMerging(worktree);
  if (only?.length === 0 && !merging) return { kind: "settled", withheld: [] };
  const look = (insideSubmodules: boolean) =>
    readStatus(path, { only: merging ? undefined : only, insideSubmodules });
  let status = await look(!isInterim);
  if (isInterim && status.files.some(({ kind }) => kind === "submodule")) status = await look(true);
  assertOnBranch(worktree, status);
  const unresolved = unresolvedFiles(worktree, status);
  if (unresolved.length > 0) return { kind: "conflict", files: unresolved };
  assertFewNewFiles(path, status.files);
  const withheld = await withheldFiles(
    project,
    worktree,
    status.files.filter((file) => !named?.(file.path)),
  );
  withheld.push(...(await filledSubmodules(worktree)));
  const left = new Set(pathsOf(withheld));
  // Concluding a merge without a file would silently drop the other side's changes to it.
  const missing = status.files.filter((file) => file.staged && left.has(file.path));
  if (merging && missing.length > 0) return { kind: "conflict", files: pathsOf(missing) };
  const chosen = status.files.filter((file) => !left.has(file.path));
  if (chosen.length === 0 && !merging) return { kind: "settled", withheld };
  await gitOnPaths(path, ["reset", "--quiet"], pathsOf(missing));
  await stageFiles(
    path,
    chosen.filter(({ unstaged }) => unstaged),
  );
  const message = {
    subject: typeof subject === "string" ? subject : (await project.redactor()).redact(subject(chosen)),
    trailers,
  };
  return { kind: "settled", commit: await commitIndex(project, worktree, status, message), withheld };
}

/** Undefined if the changes come to nothing. */
async function commitIndex(
  project: Project,
  worktree: Worktree,
  { head, branch }: GitStatus,
  message: CommitMessage,
): Promise<string | undefined> {
  const env = identityEnvironment(project.record.identity);
  const run = (args: string[], input?: string) =>
    git(worktree.path, [...UNATTENDED, ...args], { env, input });
  if (!head || isConcluding(worktree)) {
    await run(
      ["commit", "--quiet", "--allow-empty", "--cleanup=whitespace", "--file=-"],
      commitMessage(message),
    );
    return headOf(worktree);
  }
  // `git commit` would look at every file once more.
  const [tree, former] = await Promise.all([
    run(["write-tree"]),
    project.record.objects.read(`${head}^{tree}`),
  ]);
  if (tree === former?.oid) return undefined;
  const commit = await run(["commit-tree", "-p", head, tree], commitMessage(message));
  await run(["update-ref", "-m", `commit: ${message.subject}`, `refs/heads/${branch}`, commit, head]);
  return commit;
}

/** Only `git commit` clears away what git keeps of an operation in progress. */
const isConcluding = ({ gitDir }: Worktree) =>
  ["MERGE_HEAD", "MERGE_MSG", "SQUASH_MSG", "CHERRY_PICK_HEAD", "REVERT_HEAD"].some((name) =>
    existsSync(join(gitDir, name)),
  );

function assertOnBranch(worktree: Worktree, { branch }: GitStatus): void {
  if (branch === worktree.branch) return;
  throw new UserError(
    "off-branch",
    `the worktree ${worktree.name} is on ${branch ?? "a detached HEAD"}, not on ${worktree.branch}`,
    `finish what git is doing there, and run \`git switch ${worktree.branch}\` in it`,
  );
}

/** Commits what an entry left in a skein worktree, with trailers that lead back to it. A failure only warns. */
export async function commitEntryWork(
  project: Project,
  session: Session,
  worktree: Worktree,
  entry: Entry,
  choices?: CommitChoices,
): Promise<string | undefined> {
  const { id, origin } = session.header;
  const trailers = {
    ...sessionTrailer(id),
    [TRAILERS.entries]: entry.id,
    ...(origin?.run && runTrailer(origin.run)),
  };
  const tidy = (text: string) => withoutLocalPaths(text, project.repo, worktree.path);
  try {
    return await commitWorktree(
      project,
      worktree,
      { subject: (files) => subjectOfWork(entry, files, tidy), trailers },
      choices,
    );
  } catch (error) {
    project.warn(`the work in ${worktree.name} is not committed: ${messageOf(error)}`);
    return undefined;
  }
}
