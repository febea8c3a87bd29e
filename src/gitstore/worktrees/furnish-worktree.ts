import { cpSync, existsSync, lstatSync } from "node:fs";
import { join } from "node:path";
import { ifPresent } from "../files.js";
import { git, NO_HOOKS, nulSeparated, tryGit } from "../git.js";
import type { Project } from "../project.js";
import { register } from "./registry.js";
import { refOf, type Worktree } from "./worktree.js";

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
