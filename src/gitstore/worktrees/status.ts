import { existsSync, lstatSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { git, NO_FETCH, NO_HOOKS, nulJoined, nulSeparated, tryGit } from "../git/git.js";
import { ifPresent } from "../system/files.js";
import type { Worktree } from "./worktree.js";

export interface FileStatus {
  path: string;
  /** `nested` is a repository that is not a submodule; git does not look inside. */
  kind: "tracked" | "untracked" | "unmerged" | "submodule" | "nested";
  /** The index differs from HEAD. */
  staged: boolean;
  /** The file differs from the index. */
  unstaged: boolean;
  /** HEAD does not have it. */
  added: boolean;
  deleted: boolean;
  /** The id of the content that the index holds. */
  stagedOid?: string;
  /** A submodule has uncommitted files of its own. */
  dirtyInside?: boolean;
}

export interface GitStatus {
  /** Absent before the first commit. */
  head?: string;
  /** Absent when HEAD is detached. */
  branch?: string;
  files: FileStatus[];
  /** If asked for: what an ignore rule matches, with a slash after a folder. */
  ignored: string[];
}

interface StatusOptions {
  env?: Record<string, string>;
  settings?: readonly string[];
  /** Also report submodules whose own files have changed. */
  insideSubmodules?: boolean;
  ignored?: boolean;
  /** Look at these paths only. */
  only?: readonly string[];
}

export async function readStatus(cwd: string, options: StatusOptions = {}): Promise<GitStatus> {
  const [status, dirty] = await Promise.all([
    ownStatus(cwd, options),
    options.insideSubmodules ? dirtySubmodules(cwd, options) : [],
  ]);
  for (const path of dirty) {
    const found = { unstaged: true, dirtyInside: true };
    const listed = status.files.find((file) => file.path === path);
    if (listed) Object.assign(listed, found);
    else
      status.files.push({ path, kind: "submodule", staged: false, added: false, deleted: false, ...found });
  }
  return status;
}

const pathspecs = ({ only = [] }: StatusOptions) => ["--", ...only.map((path) => `:(literal)${path}`)];

export async function submodulePaths(cwd: string, options: StatusOptions = {}): Promise<string[]> {
  const listing = await git(cwd, ["ls-files", "-z", "--stage", ...pathspecs(options)], { env: options.env });
  return Array.from(listing.matchAll(/(?<=^|\0)160000 [^\t]*\t([^\0]*)/g), ([, path = ""]) => path);
}

/** Left to look for itself, git would run the programs in each one's settings, which an agent may have written. */
async function dirtySubmodules(cwd: string, options: StatusOptions): Promise<string[]> {
  const dirty: string[] = [];
  for (const path of await submodulePaths(cwd, options)) {
    const folder = join(cwd, path);
    if (!existsSync(join(folder, ".git")) || !lstatSync(folder).isDirectory()) continue;
    const { files } = await readStatus(folder, {
      env: await withoutPrograms(folder),
      insideSubmodules: true,
    });
    if (files.length > 0) dirty.push(path);
  }
  return dirty;
}

/** The environment in which git looks at a nested repository and runs nothing that this names. */
export async function withoutPrograms(folder: string): Promise<Record<string, string>> {
  const env: Record<string, string> = { ...NO_FETCH, GIT_DIR: ".git", GIT_WORK_TREE: "." };
  const query = ["config", "-z", "--show-scope", "--name-only", "--get-regexp", "^filter\\."];
  const fields = nulSeparated((await tryGit(folder, query, { env })).stdout);
  const filters = fields.filter((_, index) => /^(local|worktree)$/.test(fields[index - 1] ?? ""));
  let count = Number(process.env.GIT_CONFIG_COUNT) || 0;
  for (const key of ["core.fsmonitor", ...filters]) {
    env[`GIT_CONFIG_KEY_${count}`] = key;
    env[`GIT_CONFIG_VALUE_${count++}`] = "";
  }
  return { ...env, GIT_CONFIG_COUNT: String(count) };
}

async function ownStatus(cwd: string, options: StatusOptions): Promise<GitStatus> {
  const args = [
    ...NO_HOOKS,
    ...(options.settings ?? []),
    ..."status --porcelain=v2 -z --branch --no-ahead-behind --no-renames --untracked-files=all".split(" "),
    "--ignore-submodules=dirty",
    ...(options.ignored ? ["--ignored=matching"] : []),
    ...pathspecs(options),
  ];
  const status: GitStatus = { files: [], ignored: [] };
  for (const line of nulSeparated(await git(cwd, args, { env: options.env }))) {
    const words = line.split(" ");
    const [type, code = "", detail = "", headMode] = words;
    if (type === "#") {
      if (code === "branch.oid" && detail !== "(initial)") status.head = detail;
      if (code === "branch.head" && detail !== "(detached)") status.branch = detail;
    } else if (type === "!") status.ignored.push(line.slice(2));
    else if (type === "?") {
      const path = line.slice(2).replace(/\/$/, "");
      const kind = line.endsWith("/") ? "nested" : "untracked";
      status.files.push({ path, kind, staged: false, unstaged: true, added: true, deleted: false });
    } else {
      const unmerged = type === "u";
      const kind = detail.startsWith("S") ? "submodule" : "tracked";
      status.files.push({
        path: words.slice(unmerged ? 10 : 8).join(" "),
        kind: unmerged ? "unmerged" : kind,
        staged: code[0] !== ".",
        unstaged: code[1] !== ".",
        added: !unmerged && headMode === "000000",
        deleted: words[unmerged ? 6 : 5] === "000000",
        stagedOid: unmerged ? undefined : words[7],
      });
    }
  }
  return status;
}

export const pathsOf = (files: readonly { path: string }[]) => [...new Set(files.map(({ path }) => path))];

/** Makes the index hold these files as they are on disk. Unlike `git add`, it looks at no others. */
export async function stageFiles(
  cwd: string,
  files: readonly FileStatus[],
  options: StatusOptions = {},
): Promise<void> {
  const update = async (flags: string[], chosen: readonly FileStatus[]) => {
    if (chosen.length === 0) return;
    const settings = [...NO_HOOKS, "-c", "core.safecrlf=false", ...(options.settings ?? [])];
    const input = nulJoined(pathsOf(chosen));
    await git(cwd, [...settings, "update-index", ...flags, "-z", "--stdin"], { env: options.env, input });
  };
  // Deletions go first and by name alone, since a symlink or a folder may now stand in their place.
  await update(
    ["--force-remove"],
    files.filter(({ deleted }) => deleted),
  );
  await update(
    ["--add", "--remove", "--replace"],
    files.filter(({ deleted }) => !deleted),
  );
}

/** Runs a git command on exactly these paths, however many there are and whatever they are called. */
export async function gitOnPaths(
  cwd: string,
  args: readonly string[],
  paths: readonly string[],
): Promise<void> {
  if (paths.length === 0) return;
  const fromInput = ["--pathspec-from-file=-", "--pathspec-file-nul"];
  await git(cwd, [...NO_HOOKS, "--literal-pathspecs", ...args, ...fromInput], { input: nulJoined(paths) });
}

export const isMerging = (worktree: Worktree) => existsSync(join(worktree.gitDir, "MERGE_HEAD"));

/**
 * The files that still hold up a merge. Editing or deleting one settles it, so that an agent with only
 * file tools can; one that is to stay as git left it needs `git add`. Markers hold it up either way.
 */
export function unresolvedFiles(worktree: Worktree, { files }: GitStatus): string[] {
  const began = ifPresent(() => statSync(join(worktree.gitDir, "MERGE_HEAD")).mtimeMs);
  const conflicted = new Set(began === undefined ? [] : conflictedAtFirst(worktree));
  const unresolved = files.filter(({ path, kind }) => {
    if (began === undefined) return kind === "unmerged";
    const file = join(worktree.path, path);
    const stats = ifPresent(() => lstatSync(file));
    if (!stats) return false;
    if (kind === "unmerged" && stats.mtimeMs <= began) return true;
    const touched = kind === "unmerged" || stats.mtimeMs > began || conflicted.has(path);
    return touched && stats.isFile() && /^(<{7} HEAD|>{7} \S+)\r?$/m.test(readFileSync(file, "latin1"));
  });
  return unresolved.map(({ path }) => path);
}

/** Git lists them in the message that it prepares for the merge. */
function conflictedAtFirst(worktree: Worktree): string[] {
  const message = ifPresent(() => readFileSync(join(worktree.gitDir, "MERGE_MSG"), "utf8")) ?? "";
  return Array.from(message.matchAll(/^.\t(.*)$/gm), ([, path = ""]) => path);
}
