import { chmodSync, renameSync, truncateSync, utimesSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { digestOf } from "../../../gitstore/config/trust-store.js";
import { NO_HOOKS, nulSeparated, tryGit } from "../../../gitstore/git/git.js";
import { isWithin, type Layer, statOf } from "./layers.js";

// `git add -A` fails on a tracked file that looks changed and cannot be read. So in place of a hidden one stands a
// blank that nobody can open, with the size and time that git's index knows.

/** Has git judge a file by what a stand-in can match. */
export const STAND_IN_SETTINGS = ["core.checkStat=minimal", "core.trustctime=false"];

const SECOND_MS = 1000;
const INDEX_ENTRY = /^(\d+) \w+ \d\t([^\0]+)\0.*?mtime: (\d+).*?size: (\d+)/gms;

/** Gives a stand-in, made in `folder`, to each layer that hides a tracked file. */
export async function withStandIns(
  layers: readonly Layer[],
  worktree: string,
  folder: string,
): Promise<Layer[]> {
  const hidesFile = ({ path, access }: Layer) =>
    access === "hidden" && isWithin(worktree, path) && statOf(path)?.isFile();
  const names = layers.filter(hidesFile).map(({ path }) => relative(worktree, path));
  if (names.length === 0) return [...layers];
  const list = async (...options: string[]) =>
    (await tryGit(worktree, ["--literal-pathspecs", "ls-files", "-z", ...options, "--", ...names])).stdout;
  const tracked = nulSeparated(await list()).map((name) => join(worktree, name));
  if (tracked.length === 0) return [...layers];
  await settleIndex(worktree, tracked);
  // Not the file's own size and time, which differ once the user has edited it.
  const entries = (await list("--stage", "--debug")).matchAll(INDEX_ENTRY);
  const standIns = new Map(
    Array.from(entries, ([, mode = "", name = "", seconds, size]) => [
      join(worktree, name),
      makeStandIn({ mode: Number.parseInt(mode, 8), seconds: Number(seconds), size: Number(size) }, folder),
    ]),
  );
  return layers.map((layer) => ({ ...layer, standIn: standIns.get(layer.path) }));
}

/** Git reads a file anyway if the index is from the same second, as in a new worktree. */
async function settleIndex(worktree: string, files: readonly string[]): Promise<void> {
  const age = Date.now() - Math.max(...files.map((path) => statOf(path)?.mtimeMs ?? 0));
  if (age >= 0 && age < SECOND_MS) await sleep(SECOND_MS - age + 10);
  await tryGit(worktree, [
    ...NO_HOOKS,
    "update-index",
    "-q",
    "--ignore-submodules",
    "--unmerged",
    "--refresh",
  ]);
}

function makeStandIn(
  { mode, seconds, size }: Record<"mode" | "seconds" | "size", number>,
  folder: string,
): string {
  const standIn = join(folder, `.hidden-${digestOf(size, seconds, mode)}`);
  if (statOf(standIn)) return standIn;
  const draft = `${standIn}.${process.pid}`;
  writeFileSync(draft, "");
  truncateSync(draft, size);
  utimesSync(draft, seconds, seconds);
  chmodSync(draft, mode & 0o100);
  renameSync(draft, standIn);
  return standIn;
}
