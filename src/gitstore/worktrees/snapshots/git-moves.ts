import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { groupBy } from "../../../model/base/collections.js";
import { commitOf, mergeBases } from "../../git/object-graph.js";
import type { Repository } from "../../git/repository.js";
import { ifPresent, readTextIfPresent } from "../../system/files.js";
import type { Worktree } from "../worktree.js";
import { asCheckedOut, unkept, whyUnkept } from "./exact-files.js";
import { replayExactly } from "./replay-changes.js";
import type { Scan } from "./scan-files.js";
import { diffTrees, EMPTY_TREE, type FileDelta } from "./snapshot-store.js";

/** Where git's own logs stood, from which it can be told later what git has done since. */
export interface GitPosition {
  reflogBytes: number;
  stashes: string[];
  merging?: string;
}

interface HeadMove {
  from: string;
  to: string;
  /** A commit records files and changes none. A reset or a dropped stash may have changed none. */
  kind: "commit" | "checkout" | "doubtful";
  /** It is a stash, made before HEAD moved, so it shows what the files held at that moment. */
  isWitness?: boolean;
}

type MovedFile = FileDelta & Omit<HeadMove, "from" | "to">;

const reflogOf = ({ gitDir }: Worktree) => join(gitDir, "logs/HEAD");

export function gitPosition(repo: Repository, worktree: Worktree): GitPosition {
  const stashes = readTextIfPresent(join(repo.commonDir, "logs/refs/stash")) ?? "";
  return {
    reflogBytes: ifPresent(() => statSync(reflogOf(worktree)).size) ?? 0,
    stashes: stashes
      .split("\n")
      // All worktrees share the list, and what a person stashes in theirs moves no file in a skein worktree.
      // Git calls a stash "WIP on BRANCH: …" or "On BRANCH: …".
      .filter((line) => line && (!worktree.branch || line.includes(`n ${worktree.branch}: `)))
      .map((line) => line.slice(41, 81)),
    merging: readTextIfPresent(join(worktree.gitDir, "MERGE_HEAD"))?.slice(0, 40),
  };
}

async function movesBetween(
  repo: Repository,
  worktree: Worktree,
  since: GitPosition,
  before: Scan,
  after: Scan,
): Promise<HeadMove[]> {
  const now = gitPosition(repo, worktree);
  const [start = EMPTY_TREE, end = EMPTY_TREE] = [before.heads.get(""), after.heads.get("")];
  const moves: HeadMove[] = [];
  const stashed = async (stash: string) => {
    const untracked = await commitOf(worktree.path, `${stash}^3`);
    return [[`${stash}^`, stash] as const, ...(untracked ? [[EMPTY_TREE, untracked] as const] : [])];
  };
  for (const stash of now.stashes.filter((oid) => !since.stashes.includes(oid))) {
    // Every worktree shares the list of stashes, but only a stash made here adds to this reflog.
    const isWitness =
      now.reflogBytes > since.reflogBytes && (await commitOf(worktree.path, `${stash}^`)) === start;
    for (const [to, from] of await stashed(stash)) moves.push({ from, to, kind: "doubtful", isWitness });
  }

  const log =
    now.reflogBytes > since.reflogBytes ? readFileSync(reflogOf(worktree)).subarray(since.reflogBytes) : "";
  let at = start;
  for (const [, to = "", action = ""] of log.toString().matchAll(/^\w{40} (\w{40}) [^\t\n]*\t?([^:\n]*)/gm)) {
    if (to === at || /^0+$/.test(to)) continue;
    const isCommit =
      action.startsWith("commit") && (action !== "commit (merge)" || since.merging !== undefined);
    const otherKind = action === "reset" ? "doubtful" : "checkout";
    const kind = isCommit ? "commit" : otherKind;
    const last = moves.at(-1);
    // The steps of a rebase take its commits away and bring them back.
    if (last?.kind === kind && last.to === at) last.to = to;
    else moves.push({ from: at, to, kind });
    at = to;
  }
  // Without a reflog, only a commit that follows straight on is taken for the turn's.
  if (at !== end)
    moves.push({
      from: at,
      to: end,
      kind: (await commitOf(worktree.path, `${end}^`)) === at || at === EMPTY_TREE ? "commit" : "checkout",
    });

  if (now.merging && now.merging !== since.merging) {
    const [base = EMPTY_TREE] = await mergeBases(repo, end, now.merging);
    moves.push({ from: base, to: now.merging, kind: "checkout" });
  }
  for (const stash of since.stashes.filter((oid) => !now.stashes.includes(oid)))
    for (const [from, to] of await stashed(stash)) moves.push({ from, to, kind: "doubtful" });
  return moves;
}

/** The changes between two scans, less what a switch, pull, merge, rebase, reset or stash brought about. */
export async function withoutGitMoves(
  repo: Repository,
  worktree: Worktree,
  { since, before, after }: { since: GitPosition; before: Scan; after: Scan },
  changes: readonly FileDelta[],
): Promise<FileDelta[]> {
  const moves = await movesBetween(repo, worktree, since, before, after);
  if (moves.every(({ kind }) => kind === "commit")) return [...changes];
  const steps: MovedFile[] = [];
  for (const { from, to, ...move } of moves)
    for (const delta of await diffTrees(repo, from, to)) steps.push({ ...delta, ...move });
  const histories = groupBy(steps, ({ path }) => path);

  const own: FileDelta[] = [];
  const rest = new Map(changes.map((change) => [change.path, change]));
  // What was edited and then stashed is still the turn's work when the stash is popped.
  for (const [path, [first]] of histories) {
    const found = before.files.get(path)?.version;
    if (!first?.isWitness || whyUnkept(found) || found?.slice(-40) === first.from?.slice(-40)) continue;
    const stashed = await asCheckedOut(repo, worktree.path, path, first.from);
    own.push({ path, from: found, to: stashed });
    rest.set(path, { path, from: stashed, to: after.files.get(path)?.version });
  }
  for (const change of rest.values()) {
    const { path, from, to } = change;
    const history = histories.get(path) ?? [];
    const moved = history.filter(({ kind }) => kind !== "commit");
    const holds = ({ files }: Scan, version: string | undefined) =>
      files.has(path)
        ? version !== undefined && files.get(path)?.committed === version
        : version === undefined;
    if (moved.length === 0) own.push(change);
    else if (whyUnkept(to) === "repository") continue;
    else if (
      moved.length === history.length &&
      holds(before, moved[0]?.from) &&
      holds(after, moved.at(-1)?.to)
    )
      continue;
    else if (whyUnkept(from) || whyUnkept(to)) own.push(change);
    else {
      const start = await movedStart(repo, worktree.path, change, moved);
      if (start !== to) own.push({ path, from: start, to });
    }
  }
  return own;
}

/** What a file that both git and someone else changed would hold had only git done so. */
async function movedStart(
  repo: Repository,
  root: string,
  { path, from, to }: FileDelta,
  steps: readonly MovedFile[],
): Promise<string | undefined> {
  const exact: FileDelta[] = [];
  for (const step of steps)
    exact.push({
      path,
      from: await asCheckedOut(repo, root, path, step.from),
      to: await asCheckedOut(repo, root, path, step.to),
    });
  if (exact.some((step) => whyUnkept(step.from) || whyUnkept(step.to))) return unkept("tangled");
  if (steps.every(({ kind }) => kind === "doubtful")) {
    // If the file holds the move's result already, making the move again changes nothing.
    const again = await replayExactly(repo, exact, new Map([[path, to]]));
    if (again.deltas.length > 0 || again.conflicts.length > 0) return from;
  }
  const {
    deltas: [moved],
    conflicts,
  } = await replayExactly(repo, exact, new Map([[path, from]]));
  if (conflicts.length > 0) return unkept("tangled");
  return moved ? moved.to : from;
}
