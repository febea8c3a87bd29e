import type { Merged } from "../../model/generated/session.js";
import { git, tryGit } from "../git.js";
import { mergeBases } from "../object-graph.js";
import type { Repository } from "../repository.js";
import { mergeTrees } from "../worktrees/merge-trees.js";
import type { Registration } from "../worktrees/registry.js";
import { diffTrees, type FileDelta } from "../worktrees/snapshot-store.js";

/** Each costs a trial merge. A squash is nearly always the first. */
const CANDIDATES_TRIED = 8;

/** Whether the branch at `tip` was merged, squashed or rebased into any of these tips of its base. */
export async function detectMerge(
  repo: Repository,
  branch: Registration,
  tip: string,
  bases: readonly string[],
): Promise<Merged | undefined> {
  const at = new Date().toISOString();
  for (const base of bases) {
    const [fork] = await mergeBases(repo, tip, base);
    // The usual case: the base has not moved since the branch left it.
    if (!fork || (fork === base && fork !== tip)) continue;
    const from = fork === tip ? await formerFork(repo, branch, tip) : fork;
    const changes = await diffTrees(repo, from, tip);
    if (changes.length === 0) continue;
    const commit = fork === tip ? tip : await findSquash(repo, changes, fork, tip, base);
    if (commit && (await hasOwnWork(repo, branch, tip))) return { at, commit, from, tip };
  }
  return undefined;
}

/** Where the branch left its base, now that the base holds all of it. */
async function formerFork(repo: Repository, { checked, start }: Registration, tip: string): Promise<string> {
  const [fork] = checked?.bases.length
    ? (await tryGit(repo.root, ["merge-base", tip, ...checked.bases])).stdout.split("\n")
    : [];
  return fork && fork !== tip ? fork : (start ?? tip);
}

/** A branch that only caught up with its base, or inherited a parent's commits, has nothing to be merged. */
async function hasOwnWork(
  repo: Repository,
  { ref, start, worked }: Registration,
  tip: string,
): Promise<boolean> {
  if (worked) return true;
  const [reflog, commits] = await Promise.all([
    git(repo.root, ["log", "--walk-reflogs", "--format=%H %gs", `refs/heads/${ref.branch}`, "--"]),
    git(repo.root, ["rev-list", tip, ...(start ? [`^${start}`] : [])]),
  ]);
  const onBranch = new Set(commits.split("\n"));
  let committed = false;
  return reflog
    .split("\n")
    .reverse()
    .some((line) => {
      const isCommit = /^\w+ (commit|cherry-pick|revert|am)\b/.test(line);
      committed ||= isCommit;
      return (
        (isCommit || (committed && /^\w+ (pull.*)?rebase\b/.test(line))) && onBranch.has(line.slice(0, 40))
      );
    });
}

/** A commit of the base to which merging the branch would add nothing. Later ones may have changed the same lines. */
async function findSquash(
  repo: Repository,
  changes: readonly FileDelta[],
  fork: string,
  tip: string,
  base: string,
): Promise<string | undefined> {
  const wanted = new Map(changes.map(({ path, to }) => [path, to?.slice(7) ?? "0".repeat(40)]));
  const format = [
    "--first-parent",
    "-m",
    "--reverse",
    "--raw",
    "--no-abbrev",
    "--no-renames",
    "--no-show-signature",
    "-z",
    "--format=%x01%H",
  ];
  const log = await git(repo.root, ["log", ...format, `${fork}..${base}`, "--"]);
  const reached = new Map<string, string>();
  const candidates: { commit: string; touched: number }[] = [];
  for (const entry of log.split("\u0001").slice(1)) {
    const touched = [...entry.matchAll(/ (\w{40}) \w\0([^\0]+)\0/g)].filter(([, , path = ""]) =>
      wanted.has(path),
    );
    for (const [, oid = "", path = ""] of touched) reached.set(path, oid);
    if (touched.length === 0 || reached.size < wanted.size) continue;
    const commit = entry.slice(0, 40);
    if ([...wanted].every(([path, oid]) => reached.get(path) === oid)) return commit;
    candidates.push({ commit, touched: touched.length });
  }
  // A squash touches every file at once, and is either soon after the fork or recent.
  const likely = candidates.sort((a, b) => b.touched - a.touched).map(({ commit }) => commit);
  const half = CANDIDATES_TRIED / 2;
  for (const commit of new Set([...likely.slice(0, half), ...likely.slice(-half)])) {
    const merged = await mergeTrees(repo, [fork], commit, tip);
    if (merged.kind === "clean" && (await diffTrees(repo, commit, merged.tree)).length === 0) return commit;
  }
  return undefined;
}
