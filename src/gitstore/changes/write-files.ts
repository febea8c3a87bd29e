import { chmodSync, lstatSync, readdirSync, rmdirSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { ifPresent } from "../files.js";
import { git, nulJoined, nulSeparated, tryGit } from "../git.js";
import type { Repository } from "../repository.js";
import { type FileDelta, indexInfo, PRIVATE_INDEX, withScratch } from "../worktrees/snapshot-store.js";
import { pathsOf } from "../worktrees/status.js";

export const isIgnoreFile = ({ path }: FileDelta) => basename(path) === ".gitignore";

/** Gives files in a checkout their `to` versions from the snapshot store. Its index is not touched. */
export async function writeFiles(
  repo: Repository,
  root: string,
  deltas: readonly FileDelta[],
): Promise<void> {
  for (const { path } of deltas.filter(({ to }) => !to)) {
    rmSync(join(root, path), { force: true });
    for (
      let folder = dirname(path);
      folder !== "." && ifPresent(() => readdirSync(join(root, folder)))?.length === 0;
      folder = dirname(folder)
    )
      rmdirSync(join(root, folder));
  }
  const written = deltas.filter(({ to }) => to);
  if (written.length === 0) return;
  // Git knows only whether a file is executable, and would make a private one readable to all.
  const modes = written.flatMap(({ path, from, to }) => {
    const stats =
      from?.slice(0, 6) === to?.slice(0, 6) ? ifPresent(() => lstatSync(join(root, path))) : undefined;
    return stats?.isFile() ? { path, mode: stats.mode } : [];
  });
  await withScratch(repo, async (env) => {
    const input = indexInfo(written.map(({ path, to }) => [path, to]));
    await git(root, [...PRIVATE_INDEX, "update-index", "-z", "--index-info"], { env, input });
    await git(root, [...PRIVATE_INDEX, "checkout-index", "--all", "--force"], { env });
  });
  for (const { path, mode } of modes) chmodSync(join(root, path), mode);
}

/**
 * Undoes changes. A file can enter a snapshot merely because a .gitignore changed, so those go first,
 * and a file that they hide again is not deleted: it may be the user's .env.
 */
export async function restoreFiles(
  repo: Repository,
  root: string,
  deltas: readonly FileDelta[],
): Promise<void> {
  const rules = deltas.filter(isIgnoreFile);
  await writeFiles(repo, root, rules);
  const doomed = rules.length > 0 ? pathsOf(deltas.filter(({ to }) => !to)) : [];
  const checked =
    doomed.length > 0
      ? await tryGit(root, ["check-ignore", "--no-index", "-z", "--stdin"], {
          input: nulJoined(doomed.map((path) => `./${path}`)),
        })
      : undefined;
  const hidden = new Set(nulSeparated(checked?.stdout ?? "").map((path) => path.slice(2)));
  await writeFiles(
    repo,
    root,
    deltas.filter((delta) => !isIgnoreFile(delta) && !hidden.has(delta.path)),
  );
}
