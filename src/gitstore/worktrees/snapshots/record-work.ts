import { once } from "node:events";
import { lstatSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { groupBy } from "../../../model/base/collections.js";
import { messageOf } from "../../../model/base/errors.js";
import { LIMITS } from "../../../model/base/limits.js";
import { nameSome } from "../../../model/base/text.js";
import type { EntryUpdate } from "../../../model/session/live-entry.js";
import { applyNotSecrets, isEnvFile, learnEnvFiles } from "../../config/secrets.js";
import { git, spawnGit } from "../../git/git.js";
import { objectsIn } from "../../git/object-graph.js";
import type { Repository } from "../../git/repository.js";
import type { Project } from "../../record/project.js";
import { ifPresent, listIfPresent } from "../../system/files.js";
import { FILE_LIMITS } from "../file-limits.js";
import { pathsOf } from "../status.js";
import { noteUncovered } from "../withheld-files.js";
import type { Worktree } from "../worktree.js";
import {
  catFile,
  exactVersion,
  forgetFound,
  oidOf,
  readFound,
  saveExactChanges,
  statOwnFile,
  UNKEPT,
  unkept,
  whyUnkept,
} from "./exact-files.js";
import { replayExactly, reversed } from "./replay-changes.js";
import {
  cappedDiff,
  diffObjects,
  diffTrees,
  editTree,
  type FileDelta,
  isFolder,
  looseObjectPath,
  objectsOf,
  snapshotEnvironment,
  snapshotFolder,
  touchObject,
  type Version,
} from "./snapshot-store.js";
import { type Snapshot, type SnapshotOptions, snapshotOf } from "./take-snapshot.js";
import { folderOf, type Work } from "./watch-work.js";

export const isIgnoreFile = ({ path }: { path: string }) => basename(path) === ".gitignore";

const isCrowded = (version: Version) => whyUnkept(version) === "crowded";

/**
 * Keeps an entry's work for a rewind, and returns it as the record has it: as git would commit it.
 * `before` is the final snapshot with that work taken back, so the two differ by nothing else. A failure only warns.
 */
export async function recordWork(
  project: Project,
  worktree: Worktree,
  entry: string,
  start: Pick<Snapshot, "tree" | "omitted">,
  finished: Work | Promise<Work>,
  options?: SnapshotOptions,
): Promise<EntryUpdate> {
  const { repo } = project;
  try {
    const wanted = async () => pathsOf((await finished).changes.filter(({ to }) => !isCrowded(to)));
    const [work, { tree: after, head }] = await Promise.all([
      finished,
      snapshotOf(repo, worktree, { ...options, whenCrowded: wanted }),
    ]);
    saveExactChanges(repo, entry, { start: start.tree, changes: work.changes });
    forgetFound(repo, entry);
    const unrecorded = pathsOf(work.changes.filter(({ to }) => isCrowded(to)));
    if (unrecorded.length > 0)
      project.warn(`the changes to ${nameSome(unrecorded)} were not recorded: they are ${UNKEPT.crowded}`);
    const diff = (from: string) =>
      from === after
        ? ([[], ""] as [FileDelta[], string])
        : Promise.all([
            diffObjects(repo, from, after),
            cappedDiff(repo, from, after, { cwd: worktree.path }),
          ]);
    let [deltas, patch] = await diff(start.tree);
    const corrections = await othersPart(
      repo,
      worktree,
      start,
      work,
      deltas.filter((delta) => !isFolder(delta)),
    );
    const before = corrections.size > 0 ? await editTree(repo, start.tree, corrections) : start.tree;
    if (before !== start.tree) [deltas, patch] = await diff(before);

    const snapshots = { before, after, ...(head && { head }) };
    if (deltas.length > 0 || work.changes.length > 0)
      keepSnapshots(repo, [start.tree, before, after], [...deltas, ...work.changes]).catch((error) =>
        project.warn(`the snapshots could not be tidied: ${messageOf(error)}`),
      );
    if (after === before) return { snapshots };
    const redactor = await applyNotSecrets(project, worktree.path);
    const names = pathsOf(deltas.filter((delta) => !isFolder(delta)));
    learnEnvFiles(
      redactor,
      names.filter(isEnvFile).map((name) => join(worktree.path, name)),
    );
    const files = names.slice(0, LIMITS.listedFiles).map((name) => redactor.redact(name));
    return { snapshots, files, patch: redactor.redact(patch) };
  } catch (error) {
    project.warn(`the changes to files were not recorded: ${messageOf(error)}`);
    return {};
  }
}

/** For each file whose change, in git's view, is not all the entry's: its version with only the others' part made. */
async function othersPart(
  repo: Repository,
  worktree: Worktree,
  start: Pick<Snapshot, "omitted">,
  { changes, disturbed }: Work,
  deltas: readonly FileDelta[],
): Promise<Map<string, Version>> {
  const { path: root } = worktree;
  const histories = groupBy(changes, ({ path }) => path);
  const rulesChanged = deltas.some(isIgnoreFile);
  const corrections = new Map<string, Version>();
  const uncovered: string[] = [];
  for (const { path, from, to } of deltas) {
    const history = histories.get(path) ?? [];
    const found = history[0]?.from;
    const wasOmitted = start.omitted?.has(path);
    const wasHidden =
      !from &&
      !wasOmitted &&
      (history.length === 0
        ? rulesChanged
        : found && whyUnkept(found) !== "repository" && (rulesChanged || !disturbed.has(path)));
    if (wasHidden) uncovered.push(path);
    const isHidden = !to && statOwnFile(root, path);
    if (history.length === 0 || wasHidden || isHidden || whyUnkept(found) === "tangled") {
      corrections.set(path, to);
      continue;
    }
    if (history.some((change) => whyUnkept(change.from) || whyUnkept(change.to))) {
      if (wasOmitted) corrections.set(path, to);
      continue;
    }
    const now = exactVersion(repo, root, path);
    const isUnbroken = history.every(
      (change, at) => change.to === (at + 1 < history.length ? history[at + 1]?.from : now),
    );
    if (isUnbroken && !disturbed.has(path) && !wasOmitted && (found || !from)) continue;
    const {
      deltas: [undone],
      conflicts,
    } = await replayExactly(repo, reversed(history), new Map([[path, now]]));
    const replayed = undone ? undone.to : now;
    const without = conflicts.length > 0 ? found : replayed;
    corrections.set(
      path,
      without === now ? to : await asCommitted(repo, root, { path, from: without, to: now }, to),
    );
  }
  if (worktree.branch) noteUncovered(worktree, uncovered);
  return corrections;
}

/** Git's version of a change's exact `from`, given git's version of its `to`. */
async function asCommitted(
  repo: Repository,
  root: string,
  { path, from, to }: FileDelta,
  current: Version,
): Promise<Version> {
  if (!from?.startsWith("100")) return from;
  const input = await catFile(repo, root, ["blob", oidOf(from)]);
  if (!input) return current;
  // Git leaves line ends alone in a file that it already holds with them.
  const conversion =
    to && current?.endsWith(oidOf(to)) && input.includes("\r\n") ? "--no-filters" : `--path=${path}`;
  const oid = await git(root, ["-c", "core.safecrlf=false", "hash-object", "-w", "--stdin", conversion], {
    env: snapshotEnvironment(repo),
    input,
  });
  const mode = current && from.slice(0, 6) === to?.slice(0, 6) ? current : from;
  return `${mode.slice(0, 6)} ${oid}`;
}

/** The work of an entry whose process died: all that has changed since it began, whoever changed it. */
export async function workSince(
  repo: Repository,
  worktree: Worktree,
  entry: string,
  start: string,
): Promise<Work> {
  const found = readFound(repo, entry);
  const { tree } = await snapshotOf(repo, worktree, { whenCrowded: async () => [] });
  for (const delta of await diffTrees(repo, start, tree)) {
    const { path, from } = delta;
    if (found.has(path) || (!from && folderOf(found, path))) continue;
    found.set(path, (from ?? delta.to)?.startsWith("160000") ? unkept("repository") : from);
  }
  const changes = [...found]
    .filter(([path, from]) => !path.endsWith("/") && !isCrowded(from))
    .map(([path, from]) => ({ path, from, to: exactVersion(repo, worktree.path, path) }))
    .filter(({ from, to }) => from !== to);
  return { changes, disturbed: new Set() };
}

const DAY_MS = 24 * 60 * 60 * 1000;

/** As long as git keeps a reflog entry. */
const KEPT_DAYS = 90;

/** More than this is a switch of branches or the like, which the repository's history keeps. */
const MOST_COPIED = 2000;

/** Makes the change between two snapshots outlast `git gc`, and once a day deletes the snapshots that are old. */
async function keepSnapshots(
  repo: Repository,
  trees: readonly string[],
  deltas: readonly FileDelta[],
): Promise<void> {
  const borrowed = [...trees, ...objectsOf(deltas)].filter((oid) => !touchObject(repo, oid));
  if (borrowed.length > 0 && borrowed.length <= MOST_COPIED) await copyFromRepository(repo, borrowed);

  const stamp = join(snapshotFolder(repo), "expired");
  const last = statSync(stamp, { throwIfNoEntry: false })?.mtimeMs;
  if (last !== undefined && Date.now() - last < DAY_MS) return;
  writeFileSync(stamp, "");
  if (last === undefined) return;
  await expireSnapshots(repo, Date.now() - KEPT_DAYS * DAY_MS);
}

/** What passes the size limit stays borrowed. */
async function copyFromRepository(repo: Repository, oids: readonly string[]): Promise<void> {
  const env = snapshotEnvironment(repo);
  const pack = spawnGit(repo.root, ["pack-objects", "--quiet", "--stdout", "--window=0"], { env });
  // Git would skip the objects that it can see in the repository.
  const unpack = spawnGit(repo.root, ["unpack-objects", "-q", `--max-input-size=${FILE_LIMITS.bytes}`], {
    env: { ...env, GIT_ALTERNATE_OBJECT_DIRECTORIES: "" },
  });
  pack.stdin.end(`${oids.join("\n")}\n`);
  pack.stdout.pipe(unpack.stdin);
  unpack.on("close", () => pack.stdout.destroy());
  await Promise.all([once(pack, "close"), once(unpack, "close")]);
}

/** Deletes what was last used before `cutoff`, unless a later snapshot holds it too. */
async function expireSnapshots(repo: Repository, cutoff: number): Promise<void> {
  const folder = snapshotFolder(repo);
  const isOld = (path: string) => (ifPresent(() => lstatSync(path).mtimeMs) ?? cutoff) < cutoff;
  // Kept indexes, which would name what is about to go, and the scratch folders of killed processes.
  for (const name of listIfPresent(folder))
    if (name !== "objects" && isOld(join(folder, name)))
      rmSync(join(folder, name), { recursive: true, force: true });

  const oids = listIfPresent(join(folder, "objects"))
    .flatMap((prefix) => listIfPresent(join(folder, "objects", prefix)).map((rest) => prefix + rest))
    .filter((name) => /^[0-9a-f]{40}$/.test(name));
  const old = new Set(oids.filter((oid) => isOld(looseObjectPath(repo, oid))));
  if (old.size === 0) return;
  const recent = oids.filter((oid) => !old.has(oid));
  const needed = await objectsIn(repo.root, recent, snapshotEnvironment(repo));
  for (const oid of old) {
    const path = looseObjectPath(repo, oid);
    // A running turn may have used it in the meantime.
    if (!needed.has(oid) && isOld(path)) rmSync(path, { force: true });
  }
}
