import { cpSync, existsSync, lstatSync, readlinkSync, symlinkSync } from "node:fs";
import { isAbsolute, join, relative } from "node:path";
import { git, NO_HOOKS, nulSeparated, tryGit } from "../git/git.js";
import type { Repository } from "../git/repository.js";
import type { Project } from "../record/project.js";
import { ifPresent, listIfPresent } from "../system/files.js";
import { register, registrationOf } from "./registry.js";
import { refOf, type Worktree } from "./worktree.js";

/** These filters find their state from any worktree. */
const SHARED_FILTERS = ["lfs", "annex"];

/**
 * A filter such as git-crypt keeps its key in a folder of its own name in the git folder, and looks only in
 * that of the worktree that it runs in. A link, unlike a copy, locks when the repository is locked.
 */
export async function linkFilterState(repo: Repository, gitDir: string): Promise<void> {
  const { stdout } = await tryGit(repo.root, ["config", "--name-only", "--get-regexp", "^filter\\."]);
  const filters = new Set(Array.from(stdout.matchAll(/^filter\.(.+)\.\w+$/gm), ([, name]) => name));
  for (const name of listIfPresent(repo.commonDir)) {
    if (!filters.has(name) || SHARED_FILTERS.includes(name) || existsSync(join(gitDir, name))) continue;
    symlinkSync(relative(gitDir, join(repo.commonDir, name)), join(gitDir, name));
  }
}

/** Copies the untracked files that match these patterns, such as `.env`, from another checkout. */
export async function copyIn(
  { repo }: Project,
  source: string,
  worktree: Worktree,
  patterns: readonly string[],
): Promise<void> {
  if (patterns.length === 0) return;
  const listed = await git(source, [
    "ls-files",
    "-z",
    "--others",
    "--",
    ...patterns.map((pattern) => `:(glob)${pattern.replace(/^\//, "")}`),
  ]);
  const copied = nulSeparated(listed).filter(
    (path) =>
      !path.endsWith("/") &&
      !path.startsWith(".skein/") &&
      !ifPresent(() => lstatSync(join(worktree.path, path))),
  );
  register(repo, refOf(worktree), { copied });
  for (const path of copied) cpSync(join(source, path), join(worktree.path, path));
}

/**
 * Counts the untracked links that lead out by an absolute path as copied in. A set-up command often links
 * `node_modules`, which the usual ignore rule, with its slash, does not cover.
 */
export async function noteLinksOut({ repo }: Project, worktree: Worktree): Promise<void> {
  const untracked = await git(worktree.path, ["ls-files", "-z", "--others", "--exclude-standard"]);
  const links = nulSeparated(untracked).filter((name) => {
    const path = join(worktree.path, name);
    return ifPresent(() => lstatSync(path).isSymbolicLink() && isAbsolute(readlinkSync(path)));
  });
  if (links.length === 0) return;
  register(repo, refOf(worktree), {
    copied: [...(registrationOf(repo, worktree.id)?.copied ?? []), ...links],
  });
}

/** Fills in the submodules that `source` has checked out, from there: nothing is fetched or configured. */
export async function copySubmodules(project: Project, source: string, target: string): Promise<void> {
  if (!existsSync(join(target, ".gitmodules"))) return;
  const { stdout } = await tryGit(target, [
    "config",
    "-z",
    "--file=.gitmodules",
    "--get-regexp",
    "^submodule\\..*\\.path$",
  ]);
  for (const item of nulSeparated(stdout)) {
    const [key = "", path = ""] = item.split("\n");
    if (!existsSync(join(source, path, ".git"))) continue;
    const settings = [
      "-c",
      "protocol.file.allow=always",
      "-c",
      `${key.replace(/path$/, "url")}=${join(source, path)}`,
    ];
    const update = ["submodule", "--quiet", "update", "--checkout", "--no-fetch", "--", path];
    const result = await tryGit(target, [...NO_HOOKS, ...settings, ...update]);
    if (result.status === 0) await copySubmodules(project, join(source, path), join(target, path));
    else
      project.warn(`the submodule ${path} is not checked out in the new worktree: ${result.stderr.trim()}`);
  }
}
