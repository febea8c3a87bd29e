import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { UserError } from "../../model/base/errors.js";
import { COLLECTIONS } from "../../model/base/ids.js";
import { LIMITS } from "../../model/base/limits.js";
import { readableEntry, readableHeader } from "../../model/sync/record-files.js";
import { TOMBSTONES } from "../../model/sync/unit.js";
import { eachLine, git, NO_HOOKS, tryGit } from "../git/git.js";
import { objectIds, objectsIn } from "../git/object-graph.js";
import type { Repository } from "../git/repository.js";
import { liveFolder } from "../live/claim.js";
import { dropAllCopies, moveRefToNew } from "../record/move-ref.js";
import { inBatches, type Project } from "../record/project.js";
import { RECORD_REF } from "../record/record-store.js";
import { RecordView, SETTINGS_FILE } from "../record/record-view.js";
import { ifPresent, listIfPresent, readTextIfPresent, writeAtomically } from "../system/files.js";
import { isAlive } from "../system/lock.js";
import { listExactFiles } from "../worktrees/snapshots/exact-files.js";
import { snapshotEnvironment, snapshotFolder } from "../worktrees/snapshots/snapshot-store.js";
import { AGREED_REF } from "./agreement.js";
import { rewriteHistory } from "./history.js";
import { FETCHED_REF } from "./remote.js";
import { type PendingPurge, purgeFolder, savePurge } from "./sync-state.js";

/**
 * Takes deleted units out of this clone's history, objects and snapshots. It can be repeated after a
 * crash. Returns the user's own refs that still reach the old history. Call it under the sync lock.
 */
export async function purgeHistory(project: Project, purges: readonly PendingPurge[]): Promise<string[]> {
  const { repo, record } = project;
  const snapshots = new Set(purges.flatMap((purge) => purge.snapshots ?? []));
  let earliest: string | undefined;
  await record.advance(async (view) => {
    const rewrite = await rewriteHistory(project, view, purges);
    for (const blob of rewrite.blobs)
      for (const oid of objectIds(await record.objects.text(blob))) snapshots.add(oid);
    if (purges[0]) savePurge(repo, { ...purges[0], snapshots: [...snapshots] });
    ({ earliest } = rewrite);
    return rewrite.tip;
  });
  const agreed = await RecordView.at(record.objects, AGREED_REF);
  const { tip } = await rewriteHistory(project, agreed, purges);
  if (tip && tip !== agreed.commit) await moveRefToNew(repo, AGREED_REF, agreed.commit, tip);
  if (await record.objects.read(FETCHED_REF))
    await git(repo.root, [...NO_HOOKS, "update-ref", "-d", FETCHED_REF]);
  // Skein keeps no reflog, but git appends to one that exists. Status 255 means that there is none.
  for (const ref of [RECORD_REF, AGREED_REF])
    await tryGit(repo.root, ["reflog", "expire", "--expire=all", ref]);
  const holders = earliest
    ? await git(repo.root, ["for-each-ref", "--format=%(refname)", `--contains=${earliest}`])
    : "";
  // The lock keeps any writer from being between its objects and its ref.
  await record.advance(async (view) => {
    await eraseDeadRecords(project);
    await eraseSnapshots(project, view, snapshots);
    return undefined;
  });
  return holders.split("\n").filter(Boolean);
}

/** Erases what these snapshots hold, less what the snapshots of other work hold too. */
async function eraseSnapshots(
  { repo }: Project,
  view: RecordView,
  snapshots: ReadonlySet<string>,
): Promise<void> {
  const objects = join(snapshotFolder(repo), "objects");
  if (snapshots.size === 0 || !existsSync(objects)) return;
  const env = snapshotEnvironment(repo);
  const grep = ["--git-dir=.", "grep", "--no-color", "-ohaE", "[0-9a-f]{40}", `${view.commit}`, "--"];
  const recorded = await tryGit(repo.commonDir, grep);
  if (recorded.status !== 0 && recorded.status !== 1) throw new Error(recorded.stderr);
  const journals = COLLECTIONS.map((collection) => liveFolder(repo, collection)).flatMap((folder) =>
    listIfPresent(folder).flatMap((name) =>
      name.endsWith(".jsonl") ? (readTextIfPresent(join(folder, name)) ?? []) : [],
    ),
  );
  // An entry's file is named after it, and its exact changes go when it has.
  const names = await git(repo.root, ["ls-tree", "-r", "--name-only", "--full-tree", `${view.commit}`]);
  const entries = new Set(names.match(/(?<=-)\w+(?=\.md$)/gm));
  const exact = listExactFiles(repo);
  const isLiving = ({ entry }: { entry: string }) =>
    entries.has(entry) || journals.some((text) => text.includes(entry));
  const dead = exact.filter((file) => !isLiving(file));
  const doomed = await objectsIn(
    repo.root,
    [...snapshots, ...dead.flatMap(({ text }) => objectIds(text))],
    env,
  );
  const living = exact.filter(isLiving).map(({ text }) => text);
  const inUse = new Set([recorded.stdout, ...journals, ...living].flatMap(objectIds));
  for (const oid of await objectsIn(repo.root, inUse, env)) doomed.delete(oid);
  // A kept index would let the next snapshot name a blob that is no longer there.
  for (const name of listIfPresent(snapshotFolder(repo)))
    if (name.endsWith(".index")) rmSync(join(snapshotFolder(repo), name), { force: true });
  await eraseObjects(repo.root, objects, doomed);
  for (const { path } of dead) rmSync(path, { force: true });
}

const GC_WAIT_MS = 120_000;

/**
 * Erases every version of the record that no ref reaches: replaced histories, old fetches and the leavings
 * of crashes. The user's own unreachable objects stay. Call it under the record's lock and the sync lock.
 */
async function eraseDeadRecords(project: Project): Promise<void> {
  const { repo } = project;
  const objects = join(repo.commonDir, "objects");
  await withoutGarbageCollection(repo, async () => {
    dropAllCopies(repo);
    const dead = await unreachableObjects(repo);
    const ofType = (wanted: string) => [...dead].flatMap(([oid, type]) => (type === wanted ? oid : []));
    const [records, others]: [string[], string[]] = [[], []];
    await inBatches(project, "Purging history", ofType("commit"), async (commit) =>
      ((await isRecord(project, commit)) ? records : others).push(commit),
    );
    // Once the commits are gone, only this list could tell a second attempt which objects were theirs.
    const listFile = join(purgeFolder(repo), "objects");
    const doomed = new Set([
      ...(await objectsIn(repo.root, records)),
      ...objectIds(readTextIfPresent(listFile) ?? ""),
    ]);
    for (const oid of ofType("blob").filter((oid) => !doomed.has(oid))) {
      const text = (await project.record.objects.blob(oid)).toString();
      // An entry or header that was written, but whose commit never was.
      if (readableEntry(oid, text) ?? readableHeader(oid, text)) doomed.add(oid);
    }
    const theirs = await objectsIn(repo.root, others);
    for (const oid of doomed) if (!dead.has(oid) || theirs.has(oid)) doomed.delete(oid);
    writeAtomically(listFile, [...doomed].join("\n"));
    await eraseObjects(repo.root, objects, doomed);
    rmSync(listFile);
  });
  for (const folder of listIfPresent(objects).map((name) => join(objects, name))) {
    for (const name of listIfPresent(folder))
      if (/^tmp_obj_\d+_\d+_\d+$/.test(name)) rmSync(join(folder, name));
  }
}

/** The type of each object that no ref, reflog or index reaches. Blobs too large for a record are left out. */
async function unreachableObjects(repo: Repository): Promise<Map<string, string>> {
  const dead = new Map<string, string>();
  await eachLine(repo.root, ["cat-file", "--batch-all-objects", "--batch-check", "--unordered"], (line) => {
    const [oid = "", type = "", size] = line.split(" ");
    if (Number(size) <= LIMITS.blobBytes) dead.set(oid, type);
  });
  const reachable = ["rev-list", "--objects", "--no-object-names", "--all", "--reflog", "--indexed-objects"];
  await eachLine(repo.root, ["--no-replace-objects", ...reachable, "--missing=allow-any"], (oid) =>
    dead.delete(oid),
  );
  return dead;
}

async function isRecord({ record }: Project, commit: string): Promise<boolean> {
  const view = await RecordView.at(record.objects, commit);
  // Git prunes old unreachable objects one by one, so the tree may be gone.
  if (!view.tree || !(await record.objects.read(view.tree))) return false;
  const names = (await view.list("")).map(({ name }) => name);
  return names.includes(SETTINGS_FILE) && [...COLLECTIONS, TOMBSTONES].some((name) => names.includes(name));
}

/** Holds git's own gc.pid, since a running `git gc` would copy the doomed objects into its new pack. */
async function withoutGarbageCollection(repo: Repository, action: () => Promise<void>): Promise<void> {
  const path = join(repo.commonDir, "gc.pid");
  const isCollecting = () => {
    const [pid, host] = readTextIfPresent(path)?.trim().split(" ") ?? [];
    return host === hostname() && isAlive({ pid: Number(pid), host, started: Date.now() }, Date.now() - 1000);
  };
  for (const deadline = Date.now() + GC_WAIT_MS; isCollecting(); await sleep(100)) {
    if (Date.now() > deadline)
      throw new UserError(
        "gc-running",
        "`git gc` is running, so the purge is not finished",
        "run the command again later",
      );
  }
  writeFileSync(path, `${process.pid} ${hostname()}`);
  await action().finally(() => ifPresent(() => rmSync(path)));
}

const PACK_PARTS = ["idx", "pack", "rev", "bitmap", "mtimes", "keep", "promisor"];

/**
 * Deletes exactly these objects from an object folder. `git gc --prune=now` would also take the user's own
 * unreachable objects, so each pack that holds one is written again without it.
 */
async function eraseObjects(cwd: string, objects: string, doomed: ReadonlySet<string>): Promise<void> {
  if (doomed.size === 0) return;
  // These indexes would name what is gone. Git works without them, and `git gc` writes them again.
  const packs = join(objects, "pack");
  const indexes = listIfPresent(packs).filter((name) => name.startsWith("multi-pack-index"));
  for (const path of ["info/commit-graph", "info/commit-graphs", ...indexes.map((name) => `pack/${name}`)])
    rmSync(join(objects, path), { recursive: true, force: true });

  const env = { GIT_OBJECT_DIRECTORY: objects };
  for (const name of listIfPresent(packs).filter((name) => name.endsWith(".idx"))) {
    const stem = join(packs, name.slice(0, -".idx".length));
    const held = objectIds(await git(cwd, ["show-index"], { input: readFileSync(`${stem}.idx`) }));
    const kept = held.filter((oid) => !doomed.has(oid));
    if (kept.length === held.length) continue;
    if (kept.length > 0) {
      const args = [
        "-c",
        "pack.packSizeLimit=0",
        "pack-objects",
        "--quiet",
        "--delta-base-offset",
        join(packs, "pack"),
      ];
      const written = await git(cwd, args, { input: `${kept.join("\n")}\n`, env });
      for (const mark of ["keep", "promisor"])
        if (existsSync(`${stem}.${mark}`)) writeFileSync(join(packs, `pack-${written}.${mark}`), "");
    }
    for (const part of PACK_PARTS) rmSync(`${stem}.${part}`, { force: true });
  }
  for (const oid of doomed) rmSync(join(objects, oid.slice(0, 2), oid.slice(2)), { force: true });
}
