import { existsSync } from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import { DESK, deskFolder, IGNORE_ALL } from "../../../gitstore/config/desk-folder.js";
import { chatFilesFolder } from "../../../gitstore/desk/chat-store.js";
import { nulSeparated, tryGit } from "../../../gitstore/git/git.js";
import type { Repository } from "../../../gitstore/git/repository.js";
import { keptById } from "../../../gitstore/live/local-state.js";
import {
  comparablePath,
  configFolder,
  expandHome,
  listIfPresent,
  readTextIfPresent,
  writeAtomically,
} from "../../../gitstore/system/files.js";
import type { Worktree } from "../../../gitstore/worktrees/worktree.js";
import { shellWord } from "../../../model/base/text.js";
import { isWithin, type Layer, statOf } from "./layers.js";
import { entriesOf, UNSEARCHED } from "./rule-layers.js";
import { sharedGitLayers } from "./shared-git.js";
import { STAND_IN_SETTINGS } from "./stand-ins.js";

const SETTINGS = [".claude/settings.json", ".claude/settings.local.json", ".mcp.json"];

const guard = (what: string, path: string, more?: Partial<Layer>): Layer => ({
  path,
  access: "read",
  what,
  ...more,
});
const gitSetting = (path: string, more?: Partial<Layer>) =>
  guard("part of git's hooks or configuration", path, more);

export interface GitSettings {
  /** The files that they are read from, and the folder of hooks if it was moved. */
  paths: string[];
  signsCommits: boolean;
  usesLfs: boolean;
  /** It is a partial clone, which stores whatever it fetches as a pack. */
  needsPacks: boolean;
  /** The user's own file of ignored names. */
  excludes: string;
}

export async function readGitSettings(worktree: string): Promise<GitSettings> {
  const fields = nulSeparated((await tryGit(worktree, ["config", "-z", "--show-origin", "--list"])).stdout);
  const setting = (key: string) =>
    fields.findLast((field) => field.startsWith(`${key}\n`))?.slice(key.length + 1);
  const files = fields
    .filter((field) => field.startsWith("file:"))
    .map((field) => field.slice("file:".length));
  return {
    paths: [...files, setting("core.hookspath") ?? []]
      .flat()
      .map((path) => resolve(worktree, expandHome(path)))
      .filter((path) => path !== worktree),
    excludes: resolve(
      worktree,
      expandHome(setting("core.excludesfile") ?? join(configFolder(), "../git/ignore")),
    ),
    signsCommits: fields.some((field) => /^(commit|tag)\.gpgsign/.test(field)),
    usesLfs: setting("filter.lfs.clean") !== undefined,
    needsPacks: fields.some((field) => /^(remote\..*\.promisor|extensions\.partialclone)\n/.test(field)),
  };
}

/** The folder of packs is read-only. */
const WITHOUT_PACKS = ["gc.auto=0", "maintenance.auto=false", "fetch.unpackLimit=2147483647"];

/** Settings without which `git add -A`, `commit` and `fetch` would fail on what is guarded. `folder` takes a file for them. */
export function gitOverrides(
  git: GitSettings,
  worktree: string,
  denied: readonly Layer[],
  folder: string,
): Record<string, string> {
  const overrides = [
    ...WITHOUT_PACKS,
    ...(git.signsCommits ? ["commit.gpgsign=false", "tag.gpgsign=false"] : []),
  ];
  const hidden = denied.filter(({ path, access }) => access === "hidden" && isWithin(worktree, path));
  if (hidden.length > 0) {
    const lines = hidden.map(({ path }) => `/${relative(worktree, path).replace(/[*?[\\ ]/g, "\\$&")}`);
    writeAtomically(join(folder, "gitignore"), [readTextIfPresent(git.excludes) ?? "", ...lines].join("\n"));
    overrides.push(`core.excludesfile=${join(folder, "gitignore")}`);
  }
  if (hidden.some(({ standIn }) => standIn)) overrides.push(...STAND_IN_SETTINGS);
  const words = overrides.map(shellWord);
  return { GIT_CONFIG_PARAMETERS: [process.env.GIT_CONFIG_PARAMETERS || [], words].flat().join(" ") };
}

/** The worktree, and what git needs in order to commit there. */
export function workLayers(repo: Repository, worktree: Worktree, git: GitSettings): Layer[] {
  const writable = (path: string, make = false): Layer => ({ path, access: "write", make });
  if (worktree.gitDir === repo.commonDir) return [writable(worktree.path), writable(repo.commonDir)];
  const layers = [writable(worktree.path), ...sharedGitLayers(repo, worktree, git)];
  if (!worktree.branch) return layers;
  const branches = join(repo.commonDir, "refs/heads");
  // With a reftable that is a file.
  if (statOf(branches)?.isFile()) return layers;
  return [...layers, guard("one of the user's branches", branches), writable(join(branches, "skein"), true)];
}

export function projectGuards(repo: Repository, worktree: Worktree, git: GitSettings): Layer[] {
  const { commonDir, localDir } = repo;
  const record = (name: string, more?: Partial<Layer>) =>
    guard("part of skein's record", join(commonDir, name), more);
  const everyones = listIfPresent(commonDir)
    .filter((name) => /^skein-\d+$/.test(name))
    .map((name) => join(commonDir, name));
  const desk = (path: string, more?: Partial<Layer>) =>
    guard("the desk, which belongs to skein and the person using it", path, more);
  const placeholder = { path: join(deskFolder(repo), ".gitignore"), text: IGNORE_ALL, inOwnFolder: true };
  return [
    ...[...new Set([worktree.path, repo.root])].flatMap((root) => [
      desk(join(root, DESK), join(root, DESK) === deskFolder(repo) ? { placeholder } : {}),
      ...SETTINGS.map((name) => guard("a file of hooks and permissions", join(root, name))),
    ]),
    // A search of the checkout would otherwise show the model `!!` runs, and drafts with their secrets unmasked.
    guard("where the user's chat files are", chatFilesFolder(repo), { access: "empty" }),
    ...git.paths.map((path) => gitSetting(path)),
    ...[...new Set([commonDir, worktree.gitDir])].flatMap((folder) =>
      gitFolderGuards(folder, folder === commonDir),
    ),
    ...(statOf(join(worktree.path, ".git"))?.isFile() ? [gitSetting(join(worktree.path, ".git"))] : []),
    guard("another checkout's", join(commonDir, "worktrees"), { make: true }),
    ...listIfPresent(worktree.gitDir)
      .filter((name) => name.startsWith("skein-worktree"))
      .map((name) => guard("skein's own", join(worktree.gitDir, name))),
    record("refs/skein", { make: true }),
    // Git would show another commit in place of the record's.
    record("refs/replace", { make: true }),
    ...(git.needsPacks ? [] : [guard("git's history", join(commonDir, "objects/pack"), { make: true })]),
    ...[localDir, ...everyones].map((path) => guard("skein's own", path, { access: "empty", make: true })),
    // The shell reads what SessionStart hooks have exported.
    guard("skein's own", keptById(repo, "hook-env"), { make: true }),
  ];
}

const NESTED_DEPTH = 3;

/** For submodules, and for other repositories that the worktree held at `since`. The agent can remove those it cloned. */
export function nestedGuards({ path: root }: Worktree, since: number): Layer[] {
  const foldersIn = (parent: string, depth: number): string[] =>
    entriesOf(parent)
      .filter((entry) => entry.isDirectory() && !UNSEARCHED.test(entry.name) && entry.name !== DESK)
      .map(({ name }) => join(parent, name))
      .flatMap((folder) => [folder, ...(depth > 1 ? foldersIn(folder, depth - 1) : [])]);
  const older = foldersIn(root, NESTED_DEPTH).filter(
    (folder) => (statOf(join(folder, ".git"))?.birthtimeMs ?? since) < since,
  );
  return [...new Set([...submodulesIn(root), ...older])].flatMap((folder) => {
    const path = join(folder, ".git");
    const stats = statOf(path);
    if (stats?.isDirectory()) return gitFolderGuards(path);
    if (stats) return stats.isFile() ? gitSetting(path) : [];
    // A repository made in it would count as the submodule.
    return listIfPresent(folder).length === 0 ? guard("a submodule that is not checked out", folder) : [];
  });
}

function submodulesIn(parent: string): string[] {
  const list = join(parent, ".gitmodules");
  const text = (statOf(list)?.isFile() && readTextIfPresent(list)) || "";
  return Array.from(text.matchAll(/^\s*path\s*=\s*"?(.+?)"?\s*$/gm), ([, path = ""]) => join(parent, path))
    .filter((folder) => folder.startsWith(`${parent}/`) && comparablePath(folder) === folder)
    .flatMap((folder) => [folder, ...submodulesIn(folder)]);
}

/** For a git folder and those of its submodules, whose names may have slashes. */
function gitFolderGuards(folder: string, hasHooks = true): Layer[] {
  const below = (parent: string): Layer[] =>
    listIfPresent(parent)
      .map((name) => join(parent, name))
      .filter((path) => statOf(path)?.isDirectory())
      .flatMap((path) => (existsSync(join(path, "HEAD")) ? gitFolderGuards(path) : below(path)));
  const setting = (name: string, text?: string) => {
    const path = join(folder, name);
    return gitSetting(path, { placeholder: text === undefined ? undefined : { path, text } });
  };
  return [
    setting("config"),
    setting("config.worktree", ""),
    setting("commondir", canNameItself(folder) ? "./\n" : undefined),
    ...(hasHooks ? [] : [setting("gitdir")]),
    ...(hasHooks ? [gitSetting(join(folder, "hooks"), { make: true })] : []),
    ...below(join(folder, "modules")),
  ];
}

/** Whether a `commondir` that leads back here changes nothing. Git would lock a reftable twice, and ignore core.worktree. */
function canNameItself(folder: string): boolean {
  if (existsSync(join(folder, "reftable"))) return false;
  // A submodule's folder has another name, and its core.worktree only repeats where it is found from.
  return (
    basename(folder) !== ".git" || !/^\s*worktree\s*=/im.test(readTextIfPresent(join(folder, "config")) ?? "")
  );
}
