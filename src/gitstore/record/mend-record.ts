import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { UserError } from "../../model/base/errors.js";
import { git, NO_HOOKS, tryGit } from "../git/git.js";
import { objectIds } from "../git/object-graph.js";
import type { Repository } from "../git/repository.js";
import { ifPresent, listIfPresent, readTextIfPresent } from "../system/files.js";
import { withLock } from "../system/lock.js";
import { restoreOverwritten } from "./kept-objects.js";
import {
  areIntact,
  dropCopy,
  installCopy,
  isTorn,
  listCopies,
  loosePath,
  moveRef,
  tornFolder,
} from "./move-ref.js";
import { changeSignalFile, RECORD_REF } from "./record-store.js";
import { SETTINGS_FILE } from "./record-view.js";

/** Damage that lies deeper than this is no crash's doing, and going back would cost more than it mends. */
const MOST_STEPS_BACK = 20;
/** A younger copy may be of a move that is still under way. */
const MOVE_MS = 10_000;
const RESTORE_TRIES = 5;

const inGitFolder = (repo: Repository, ...args: string[]) =>
  tryGit(repo.commonDir, ["--git-dir=.", ...NO_HOOKS, ...args]);

/**
 * Makes skein's refs whole again after a prune or a power cut: from the spare copies or, failing that, by going
 * back to the last whole commit, to which journals are then added as after any crash. It has a lock of its own,
 * so that it can be called with or without the record's.
 */
export function mendRecord(repo: Repository, warn: (message: string) => void): Promise<void> {
  return withLock(join(repo.localDir, "mend.lock"), async () => {
    restoreOverwritten(repo);
    setTornObjectsAside(repo);
    if ((await brokenRefs(repo)).length > 0) await restoreCopies(repo);
    for (const ref of await brokenRefs(repo)) {
      if (ref === RECORD_REF) await pointAtLastWhole(repo, warn);
      // The others mirror the remote, and the next sync makes them again.
      else await repoint(repo, ref, undefined);
    }
    for (const copy of listCopies(repo))
      if (Date.now() - copy.made > MOVE_MS && !(await areIntact(repo, [copy]))) dropCopy(copy);
  });
}

/** Git neither repairs nor replaces a torn object, and `git gc` dies on it. */
function setTornObjectsAside(repo: Repository): void {
  const [objects, aside] = [join(repo.commonDir, "objects"), tornFolder(repo)];
  for (const folder of listIfPresent(objects).filter((name) => name.length === 2)) {
    for (const oid of objectIds(
      listIfPresent(join(objects, folder))
        .map((name) => folder + name)
        .join(),
    )) {
      if (!isTorn(loosePath(repo, oid))) continue;
      mkdirSync(aside, { recursive: true });
      ifPresent(() => renameSync(loosePath(repo, oid), join(aside, oid)));
    }
  }
}

async function brokenRefs(repo: Repository): Promise<string[]> {
  const { stdout, stderr } = await inGitFolder(repo, "for-each-ref", "--format=%(refname)", "refs/skein/");
  // Git only warns of a ref whose file holds no id.
  const named = new Set(`${stdout}${stderr}`.match(/refs\/skein\/\S+/g));
  if (await idIn(repo, RECORD_REF)) named.add(RECORD_REF);
  const broken: string[] = [];
  for (const ref of named) {
    const tip = await idIn(repo, ref);
    const known = ref.includes("/code/") ? ["--not", "--branches", "--remotes"] : [];
    if (!tip || !(await isWhole(repo, tip, ...known))) broken.push(ref);
  }
  return broken;
}

async function idIn(repo: Repository, ref: string): Promise<string | undefined> {
  return objectIds((await inGitFolder(repo, "rev-parse", "--verify", "--quiet", ref)).stdout)[0];
}

async function isWhole(repo: Repository, commit: string, ...limits: string[]): Promise<boolean> {
  const args = ["rev-list", "--objects", "--quiet", `${commit}^{commit}`, ...limits, "--"];
  const { status, stderr } = await inGitFolder(repo, ...args);
  if (status === 0) return true;
  if (status !== null && !/alternate|Permission denied|Input\/output|Too many open/.test(stderr))
    return false;
  throw new UserError(
    "broken-record",
    `the record's objects cannot be reached: ${stderr.trim()}`,
    "make them readable again, as by mounting the disk that they are on; nothing was changed",
  );
}

async function restoreCopies(repo: Repository): Promise<void> {
  // Even an intact one: the prune that took the others may still be running.
  for (const copy of listCopies(repo)) {
    for (let tries = 0; tries < RESTORE_TRIES; tries++) {
      // A copy may be torn too. What is still missing afterwards is found by looking again.
      const release = await installCopy(repo, copy).catch(() => undefined);
      release?.();
      if (release) break;
    }
  }
}

async function pointAtLastWhole(repo: Repository, warn: (message: string) => void): Promise<void> {
  const was = await idIn(repo, RECORD_REF);
  const signalled = objectIds(readTextIfPresent(changeSignalFile(repo)) ?? "");
  const copies = listCopies(repo).filter(({ ref }) => ref === "state");
  const own = [...copies.flatMap(({ commit, from }) => (from ? [commit, from] : commit)), ...signalled];
  const tip =
    (await lastWhole(repo, was ? [was, ...own] : own)) ??
    (await lastWhole(repo, await danglingRecords(repo)));
  if (tip !== undefined && tip === was) return;
  await repoint(repo, RECORD_REF, tip);
  // A commit that skein did not make here must not pass for this user's own work.
  writeFileSync(changeSignalFile(repo), tip && own.includes(tip) ? tip : "");
  const lost = was ?? own[0];
  if (tip && (tip === lost || signalled.includes(tip))) warn(`${RECORD_REF} was damaged, and is mended`);
  else
    warn(
      `${RECORD_REF} was damaged${lost ? ` at ${lost}` : ""}, and ${tip ? `is back at its last whole commit, ${tip.slice(0, 10)}` : "starts anew"}; later work is kept only where it has a journal`,
    );
}

/** The first of these commits that exists, or its nearest whole ancestor. */
async function lastWhole(repo: Repository, commits: readonly string[]): Promise<string | undefined> {
  for (const commit of new Set(commits)) {
    const line: string[] = [];
    for (let at: string | undefined = commit; at && line.length < MOST_STEPS_BACK; ) {
      const { status, stdout } = await inGitFolder(repo, "cat-file", "commit", at);
      if (status !== 0) break;
      if (await isWhole(repo, at)) return at;
      line.push(at);
      at = /^tree \w+\nparent (\w+)/.exec(stdout)?.[1];
    }
    if (line.length === MOST_STEPS_BACK) return commit;
  }
  return undefined;
}

/** The tips of records that no ref reaches, newest first. */
async function danglingRecords(repo: Repository): Promise<string[]> {
  const { stdout } = await inGitFolder(repo, "fsck", "--connectivity-only", "--dangling", "--no-progress");
  const dated: [number, string][] = [];
  for (const oid of objectIds(stdout.match(/^dangling commit \w+/gm)?.join() ?? "")) {
    if ((await inGitFolder(repo, "cat-file", "-e", `${oid}:${SETTINGS_FILE}`)).status !== 0) continue;
    const commit = (await inGitFolder(repo, "cat-file", "commit", oid)).stdout;
    dated.push([Number(/^committer .*> (\d+)/m.exec(commit)?.[1]), oid]);
  }
  return dated.sort(([a], [b]) => b - a).map(([, oid]) => oid);
}

/** The ref is never absent on the way to `tip`, or a prune would take the whole record. */
async function repoint(repo: Repository, ref: string, tip: string | undefined): Promise<void> {
  const file = join(repo.commonDir, ref);
  if (!(await idIn(repo, ref)) && existsSync(file)) {
    // Git will neither update nor delete a ref whose file holds no id.
    const draft = join(repo.localDir, "mended-ref");
    writeFileSync(draft, `${tip ?? "1".repeat(40)}\n`);
    renameSync(draft, file);
  }
  if (tip) await moveRef(repo, ref, await idIn(repo, ref), tip);
  else await git(repo.commonDir, ["--git-dir=.", ...NO_HOOKS, "update-ref", "--no-deref", "-d", ref]);
}
