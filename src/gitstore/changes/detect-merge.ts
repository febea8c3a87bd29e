import { memoized } from "../../model/base/collections.js";
import { idsInTrailers, TRAILERS } from "../../model/changes/change-status.js";
import type { Merged } from "../../model/generated/session.js";
import { git, nulSeparated, tryGit } from "../git/git.js";
import { commitOf, mergeBases } from "../git/object-graph.js";
import type { Repository } from "../git/repository.js";
import type { Registration } from "../worktrees/registry.js";
import { diffTrees, type FileDelta, mergeTrees } from "../worktrees/snapshots/snapshot-store.js";

/** Runs a git command whose answer follows from the commit ids in it. */
export type HistoryReader = (args: readonly string[]) => Promise<string>;

/** Asks git each question once. Branches that left their base at the same commit ask the same ones. */
export function historyReader(repo: Repository): HistoryReader {
  const ask = memoized((joined) => git(repo.root, joined.split("\0")));
  return (args) => ask(args.join("\0"));
}

/** Whether the branch at `tip` was merged, squashed or rebased into any of these tips of its base. */
export async function detectMerge(
  repo: Repository,
  branch: Registration,
  tip: string,
  bases: readonly string[],
  history = historyReader(repo),
): Promise<(Merged & Pick<Registration, "edited">) | undefined> {
  const at = new Date().toISOString();
  for (const base of await newestOf(repo, bases, history)) {
    const [fork] = await mergeBases(repo, tip, base);
    // The usual case: the base has not moved since the branch left it.
    if (!fork || (fork === base && fork !== tip)) continue;
    const from = fork === tip ? await formerFork(repo, branch, tip) : fork;
    const changes = await diffTrees(repo, from, tip);
    if (changes.length === 0) continue;
    let exact = fork === tip ? tip : undefined;
    if (!branch.replay) exact ??= await findSquash(repo, history, changes, fork, tip, base);
    let commit = exact ?? (await findEditedSquash(history, fork, tip, base));
    // After a revert, only what the base took in since then counts.
    while (commit) {
      const revert = await findRevert(repo, { from, tip, commit }, base);
      if (!revert) break;
      exact = commit = await findSquash(repo, history, changes, from, tip, base, revert);
    }
    if (commit && (await hasOwnWork(repo, branch, tip))) return { at, commit, from, tip, edited: !exact };
  }
  return undefined;
}

/** A remote's branch that merely lags behind the local one says nothing of its own. */
export async function newestOf(
  repo: Repository,
  tips: readonly string[],
  history = historyReader(repo),
): Promise<readonly string[]> {
  return tips.length < 2 ? tips : (await history(["merge-base", "--independent", ...tips])).split("\n");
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

/** Each costs a trial merge. A squash is nearly always the first. */
const CANDIDATES_TRIED = 8;

/** A commit of the base to which merging the branch would add nothing. Later ones may have changed the same lines. */
async function findSquash(
  repo: Repository,
  history: HistoryReader,
  changes: readonly FileDelta[],
  fork: string,
  tip: string,
  base: string,
  since = fork,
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
  const log = await history(["log", ...format, `${since}..${base}`, "--"]);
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

/**
 * Content cannot tell a squash that was edited from other work, but messages can: git's own lists the commits
 * that it gathers, and a forge's or a rebase's keeps their trailers. The base must account for every one.
 */
async function findEditedSquash(
  history: HistoryReader,
  fork: string,
  tip: string,
  base: string,
): Promise<string | undefined> {
  const landed = new Map<string, string>();
  for (const { commit, message } of await messages(
    history,
    "--grep=^commit ",
    `--grep=${TRAILERS.entries}: `,
    `${fork}..${base}`,
  ))
    for (const name of [
      ...idsInTrailers(message, "entries"),
      ...(message.match(/(?<=^commit )\w{40}\b/gm) ?? []),
    ])
      landed.set(name, commit);
  if (landed.size === 0) return undefined;
  const found = (await messages(history, "--no-merges", `${base}..${tip}`)).map(
    ({ commit, message }) => landed.get(commit) ?? landed.get(idsInTrailers(message, "entries").at(-1) ?? ""),
  );
  return found.every(Boolean) ? found[0] : undefined;
}

/** Newest first. */
async function messages(history: HistoryReader, ...args: string[]) {
  const log = await history(["log", "-z", "--no-show-signature", "--format=%H%B", ...args, "--"]);
  return nulSeparated(log).map((entry) => ({ commit: entry.slice(0, 40), message: entry.slice(40) }));
}

/** Git's own wording, in full and with `revert.reference`. */
const REVERTS = /^This reverts commit ([0-9a-f]{7,40})/gm;

export const GREP_REVERTS = "--grep=^This reverts commit ";

/** The commit of the base that reverts a merge, or one of its commits, and has not been reverted itself. */
export async function findRevert(
  repo: Repository,
  { from, tip, commit }: Omit<Merged, "at">,
  base: string,
): Promise<string | undefined> {
  const reverts = await messages(historyReader(repo), GREP_REVERTS, `${commit}..${base}`);
  if (reverts.length === 0) return undefined;
  const own = [commit, ...(await git(repo.root, ["rev-list", `${from}..${tip}`])).split("\n")];
  const cancelled: string[] = [];
  for (const revert of reverts) {
    if (cancelled.some((name) => revert.commit.startsWith(name))) continue;
    for (const [, name = ""] of revert.message.matchAll(REVERTS)) {
      if (own.some((id) => id.startsWith(name)) || (await commitOf(repo.root, `${name}^2`)) === tip)
        return revert.commit;
      cancelled.push(name);
    }
  }
  return undefined;
}
