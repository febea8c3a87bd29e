import { cpSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { newId } from "../../model/base/ids.js";
import { git, nulSeparated } from "../git/git.js";
import type { Repository } from "../git/repository.js";
import { dataFolder, ifPresent } from "../system/files.js";
import { markUnfinished, SPARE_PREFIX } from "./registry.js";

export interface SparePlan {
  /** The checkout whose settings apply. */
  like: string;
  /** What HEAD is to be: a branch's full name, or HEAD for a detached one. */
  ref: string;
  commit?: string;
}

/** What belongs to one checkout, or holds refs. The rest of a git folder is shared: objects, LFS files, keys. */
const OWN_ENTRIES =
  /^(HEAD|config|packed-refs|refs|reftable|logs|info|hooks|modules|worktrees|skein|sequencer|rebase-.*|fsmonitor.*)$/;
const OWN_SETTINGS =
  /^(include(if)?|extensions|index)\.|^core\.(repositoryformatversion|worktree|bare|sparsecheckout.*|fsmonitor|splitindex)$/;
/** Its refs are only a copy, so it must never judge which of the shared objects are garbage. */
const SETTINGS = `[core]
repositoryformatversion = 1
sparseCheckout = false
fsmonitor =
[extensions]
preciousObjects = true
[gc]
auto = 0
[maintenance]
auto = false
`;

const pathOf = (name: string) => join(dataFolder(), "worktrees", name);

/**
 * Runs `action` in an empty checkout that lasts no longer than it does. It shares the repository's objects and
 * settings but has refs of its own, so a hook sees the branch's real name, and no commit or stash made there
 * shows anywhere else.
 */
export async function inSpareCheckout<T>(
  repo: Repository,
  { like, ref, commit }: SparePlan,
  action: (path: string, gitDir: string) => Promise<T>,
): Promise<T> {
  const name = SPARE_PREFIX + newId();
  const release = markUnfinished(repo, name);
  try {
    const [settings, refs] = await Promise.all([
      git(like, ["config", "--list", "-z"]),
      git(like, [
        "for-each-ref",
        "--format=%(objectname) %(refname)",
        "refs/heads",
        "refs/remotes",
        "refs/tags",
      ]),
    ]);
    const gitDir = join(pathOf(name), ".git");
    mkdirSync(pathOf(""), { recursive: true });
    mkdirSync(pathOf(name), { mode: 0o700 });
    for (const folder of ["refs", "info"]) mkdirSync(join(gitDir, folder), { recursive: true });
    for (const entry of readdirSync(repo.commonDir, { withFileTypes: true }))
      if (entry.isFile() ? entry.name === "shallow" : !OWN_ENTRIES.test(entry.name))
        symlinkSync(join(repo.commonDir, entry.name), join(gitDir, entry.name));
    for (const file of ["info/attributes", "info/exclude"])
      ifPresent(() => cpSync(join(repo.commonDir, file), join(gitDir, file), { dereference: true }));
    const others = refs.split("\n").filter((line) => line && !line.endsWith(` ${ref}`));
    const lines = commit && ref !== "HEAD" ? [...others, `${commit} ${ref}`] : others;
    writeFileSync(join(gitDir, "packed-refs"), lines.map((line) => `${line}\n`).join(""));
    writeFileSync(join(gitDir, "HEAD"), ref === "HEAD" ? `${commit}\n` : `ref: ${ref}\n`);
    writeFileSync(join(gitDir, "config"), nulSeparated(settings).map(formatSetting).join("") + SETTINGS);
    return await action(pathOf(name), gitDir);
  } finally {
    await removeSpare(repo, name).finally(release);
  }
}

/** Settings are copied as they came out, since an `includeIf` would not match the spare's folder. */
function formatSetting(item: string): string {
  const [key = "", ...value] = item.split("\n");
  if (OWN_SETTINGS.test(key)) return "";
  const quote = (text: string) => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  const [section, ...inner] = key.split(".");
  const name = inner.pop();
  const heading = inner.length > 0 ? `${section} ${quote(inner.join("."))}` : section;
  return `[${heading}]\n${name}${value.length > 0 ? ` = ${quote(value.join("\n"))}` : ""}\n`;
}

/** Version 0.1 registered its spare checkouts as worktrees, and a kill may have left one. */
export async function removeSpare(repo: Repository, name: string): Promise<void> {
  for (const folder of [pathOf(name), join(repo.commonDir, "worktrees", name)])
    await rm(folder, { recursive: true, force: true, maxRetries: 3 });
}
