import { appendFileSync, existsSync, lstatSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { nameSome } from "../../model/base/text.js";
import { applyNotSecrets, envFilesIn, isEnvFile, learnEnvFiles } from "../config/secrets.js";
import { NO_FETCH, nulJoined, nulSeparated, tryGit } from "../git/git.js";
import type { Project } from "../record/project.js";
import { ifPresent, listIfPresent, readTextIfPresent } from "../system/files.js";
import { FILE_LIMITS } from "./file-limits.js";
import { registrationOf } from "./registry.js";
import { baseRevisions, isCommitted, madeUpValues } from "./reusable-secrets.js";
import { type FileStatus, submodulePaths } from "./status.js";
import type { Worktree } from "./worktree.js";

const REASONS = {
  copied: "was copied in",
  secret: "holds a secret",
  large: `is over ${FILE_LIMITS.bytes / 1e6} MB`,
  nested: "is a repository of its own",
  submodule: "is a submodule with work that is not committed and pushed there",
  uncovered: "was ignored until a rule changed",
  misnamed: "has a name that is not UTF-8, and needs `git add`",
} as const;

/** A file that is committed only when a person names it. */
export interface Withheld {
  path: string;
  reason: keyof typeof REASONS;
}

export const describeWithheld = ({ path, reason }: Withheld) => `${path} ${REASONS[reason]}`;

/** `target` is what `skein change commit` would call the work. */
export function warnOfWithheld(project: Project, target: string, withheld: readonly Withheld[]): void {
  const notable = withheld.filter(({ reason }) => reason !== "copied").map(describeWithheld);
  const next = withheld.every(({ reason }) => reason === "submodule" || reason === "copied")
    ? "a merge refuses until it is"
    : `to include a file, run \`skein change commit ${target} FILE\``;
  if (notable.length > 0) project.warn(`not committed: ${nameSome(notable)}; ${next}`);
}

/** Local configuration is expected to stay behind; any other withheld file is work that a merge would miss. */
export const isLocalOnly = ({ path, reason }: Withheld) => reason === "copied" || isEnvFile(path);

const uncoveredList = ({ gitDir }: Worktree) => join(gitDir, "skein-uncovered");

/** Files that only a changed ignore rule brought to light are nobody's work. */
export function noteUncovered(worktree: Worktree, paths: readonly string[]): void {
  if (paths.length > 0) appendFileSync(uncoveredList(worktree), nulJoined(paths));
}

export const hasSubmodules = ({ path }: Worktree) => existsSync(join(path, ".gitmodules"));

/** Git says nothing of files in the folder of a submodule that is not checked out. */
export async function filledSubmodules(worktree: Worktree): Promise<Withheld[]> {
  if (!hasSubmodules(worktree)) return [];
  return (await submodulePaths(worktree.path)).flatMap((path) => {
    const names = listIfPresent(join(worktree.path, path));
    return names.length > 0 && !names.includes(".git") ? { path, reason: "submodule" as const } : [];
  });
}

/** A commit that only this worktree's copy of a submodule has would be missing wherever the branch is merged. */
async function isUnpushed(folder: string): Promise<boolean> {
  const args = ["--git-dir=.git", "rev-list", "-1", "HEAD", "--not", "--remotes", "--tags"];
  return (await tryGit(folder, args, { env: NO_FETCH })).stdout !== "";
}

export async function withheldFiles(
  project: Project,
  worktree: Worktree,
  files: readonly FileStatus[],
): Promise<Withheld[]> {
  if (files.length === 0) return [];
  const copied = new Set(registrationOf(project.repo, worktree.id)?.copied);
  const redactor = await applyNotSecrets(project, worktree.path);
  const envFiles = [...copied, ...files.map(({ path }) => path)].filter(isEnvFile);
  learnEnvFiles(redactor, [
    ...envFilesIn(worktree.path),
    ...envFiles.map((path) => join(worktree.path, path)),
  ]);
  const uncovered = new Set(nulSeparated(readTextIfPresent(uncoveredList(worktree)) ?? ""));
  // What the branch, its base or one being merged into it already holds is no new leak: a test's made-up key, say.
  const revisions = ["HEAD", "MERGE_HEAD", ...baseRevisions(worktree)];
  const committed = new Map<string, boolean>();
  let madeUp: Set<string> | undefined;

  async function reasonFor({
    path,
    kind,
    added,
    deleted,
    unstaged,
    dirtyInside,
  }: FileStatus): Promise<Withheld["reason"] | undefined> {
    if (kind === "nested") return "nested";
    if (added && copied.has(path)) return "copied";
    if (kind === "untracked" && uncovered.has(path)) return "uncovered";
    if (
      kind === "submodule" &&
      worktree.branch &&
      (dirtyInside || (await isUnpushed(join(worktree.path, path))))
    )
      return "submodule";
    const stats = ifPresent(() => lstatSync(join(worktree.path, path)));
    if (!stats && unstaged && path.includes("\ufffd")) return "misnamed";
    if (deleted || !stats?.isFile()) return undefined;
    if (stats.size > FILE_LIMITS.bytes) return added ? "large" : undefined;
    const content = readFileSync(join(worktree.path, path));
    if (content.subarray(0, 8000).includes(0)) return undefined;
    for (const secret of redactor.secretsIn(content.toString()).values()) {
      madeUp ??= madeUpValues(project.repo);
      // A key that the agent made up for a .env file is in use.
      if (madeUp.has(secret) && !isEnvFile(path)) continue;
      if (!committed.has(secret))
        committed.set(secret, await isCommitted(worktree.path, secret, revisions, path));
      if (!committed.get(secret)) return "secret";
    }
    return undefined;
  }

  const withheld: Withheld[] = [];
  for (const file of files) {
    const reason = await reasonFor(file);
    if (reason) withheld.push({ path: file.path, reason });
  }
  return withheld;
}
