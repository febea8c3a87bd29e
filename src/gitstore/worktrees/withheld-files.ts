import { lstatSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { nameSome } from "../../model/name-some.js";
import { ifPresent } from "../files.js";
import { tryGit } from "../git.js";
import type { Project } from "../project.js";
import { envFilesIn, isEnvFile, learnEnvFiles } from "../secrets.js";
import { FILE_LIMITS } from "./file-limits.js";
import { registrationOf } from "./registry.js";
import type { FileStatus } from "./status.js";
import type { Worktree } from "./worktree.js";

const REASONS = {
  copied: "was copied in",
  secret: "holds a secret",
  large: `is over ${FILE_LIMITS.bytes / 1e6} MB`,
  nested: "is a repository of its own",
  misnamed: "has a name that is not UTF-8, and needs `git add`",
} as const;

/** A file that is committed only when a person names it. */
export interface Withheld {
  path: string;
  reason: keyof typeof REASONS;
}

/** `target` is what `skein change commit` would call the work. */
export function warnOfWithheld(project: Project, target: string, withheld: readonly Withheld[]): void {
  const notable = withheld
    .filter(({ reason }) => reason !== "copied")
    .map(({ path, reason }) => `${path} ${REASONS[reason]}`);
  if (notable.length > 0)
    project.warn(
      `not committed: ${nameSome(notable)}; to include a file, run \`skein change commit ${target} FILE\``,
    );
}

/** Local configuration is expected to stay behind; any other withheld file is work that a merge would miss. */
export const isLocalOnly = ({ path, reason }: Withheld) => reason === "copied" || isEnvFile(path);

export async function withheldFiles(
  project: Project,
  worktree: Worktree,
  files: readonly FileStatus[],
): Promise<Withheld[]> {
  if (files.length === 0) return [];
  const copied = new Set(registrationOf(project.repo, worktree.id)?.copied);
  const redactor = await project.redactor();
  const envFiles = [...copied, ...files.map(({ path }) => path)].filter(isEnvFile);
  learnEnvFiles(redactor, [
    ...envFilesIn(worktree.path),
    ...envFiles.map((path) => join(worktree.path, path)),
  ]);
  const committed = new Map<string, boolean>();

  async function reasonFor({
    path,
    kind,
    added,
    deleted,
    unstaged,
  }: FileStatus): Promise<Withheld["reason"] | undefined> {
    if (kind === "nested") return "nested";
    if (added && copied.has(path)) return "copied";
    const stats = ifPresent(() => lstatSync(join(worktree.path, path)));
    if (!stats && unstaged && path.includes("\ufffd")) return "misnamed";
    if (deleted || !stats?.isFile()) return undefined;
    if (stats.size > FILE_LIMITS.bytes) return added ? "large" : undefined;
    const content = readFileSync(join(worktree.path, path));
    if (content.subarray(0, 8000).includes(0)) return undefined;
    for (const secret of redactor.secretsIn(content.toString()).values()) {
      if (!committed.has(secret)) committed.set(secret, await isCommitted(worktree, secret, path));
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

/** What the branch, or one being merged into it, already holds is no new leak: a test's made-up key, say. */
async function isCommitted(worktree: Worktree, secret: string, path: string): Promise<boolean> {
  const input = secret
    .split(/\r?\n/)
    .reduce((longest, line) => (line.length > longest.length ? line : longest));
  for (const where of [
    ["HEAD", "--", path],
    ["HEAD", "--"],
    ["MERGE_HEAD", "--"],
  ]) {
    const args = ["--literal-pathspecs", "grep", "--quiet", "--fixed-strings", "-f", "-", ...where];
    if ((await tryGit(worktree.path, args, { input })).status === 0) return true;
  }
  return false;
}
