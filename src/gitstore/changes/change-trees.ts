import type { Attempt } from "../../model/run/run.js";
import type { Run } from "../../model/run/run-state.js";
import { alreadyRedacted, type Redacted } from "../../model/secrets/redacted.js";
import { type Entry, turnsOf } from "../../model/session/entry.js";
import { envFilesIn, learnEnvFiles } from "../config/secrets.js";
import type { Repository } from "../git/repository.js";
import type { Project } from "../record/project.js";
import { readSession } from "../sessions/read-session.js";
import { changesOf, replayChanges, reversed } from "../worktrees/snapshots/replay-changes.js";
import { cappedDiff, EMPTY_TREE, editTree, type Version } from "../worktrees/snapshots/snapshot-store.js";
import { snapshotOf, withoutCopied } from "../worktrees/snapshots/take-snapshot.js";
import { isMerging } from "../worktrees/status.js";
import { findWorktreeById, type Worktree } from "../worktrees/worktree.js";
import { type Branch, branchRange, type ChangeSet } from "./change-set.js";

/** Two trees or commits to compare, readable in a repository's snapshot environment. */
export interface Comparison {
  repo: Repository;
  from: string;
  to: string;
  /** Put before each path, for files of another repository. */
  prefix?: string;
}

export const prefixOptions = (prefix = "") => [`--src-prefix=a/${prefix}`, `--dst-prefix=b/${prefix}`];

/** The entries whose changes make up a change set in the user's own checkout. */
export async function entriesOf({ project, session, sessions }: ChangeSet): Promise<Entry[]> {
  if (session) return session.entries;
  const all = await Promise.all(sessions.map(({ id }) => readSession(project, id)));
  return all.flatMap(({ entries }) => entries).sort((a, b) => (a.started < b.started ? -1 : 1));
}

/** What these entries changed in all, less what others changed in between where the two can be told apart. */
export async function compareEntries(
  repo: Repository,
  name: string,
  entries: readonly Entry[],
): Promise<Comparison> {
  const changes = await changesOf(repo, name, entries);
  const after = new Map(changes.map(({ path, to }) => [path, to]));
  const first = new Map(changes.toReversed().map(({ path, from }) => [path, from]));
  const { deltas, conflicts } = await replayChanges(repo, reversed(changes), after);
  const before = new Map<string, Version>([
    ...after,
    ...deltas.map(({ path, to }) => [path, to] as const),
    ...conflicts.map((path) => [path, first.get(path)] as const),
  ]);
  const [from, to] = await Promise.all([
    editTree(repo, EMPTY_TREE, before),
    editTree(repo, EMPTY_TREE, after),
  ]);
  return { repo, from, to };
}

/** What the imported turns among these entries did in all, with their subagents. */
export async function importedPatch(project: Project, entries: readonly Entry[]): Promise<Redacted> {
  const own = turnsOf(entries).filter(({ imported }) => imported);
  if (own.length === 0) return alreadyRedacted("");
  const started = own.flatMap(({ steps }) =>
    steps.flatMap((step) => ("sessions" in step && step.sessions) || []),
  );
  // One may have been deleted, or not imported yet.
  const subagents = await Promise.allSettled(started.map((id) => readSession(project, id)));
  const turns = subagents
    .flatMap((read) => (read.status === "fulfilled" ? turnsOf(read.value.entries) : []))
    .concat(own)
    .sort((a, b) => (a.ended ?? a.started).localeCompare(b.ended ?? b.started));
  const { composePatches } = await import("../../model/changes/compose-edits.js");
  return alreadyRedacted(composePatches(turns.flatMap(({ patch }) => patch ?? [])));
}

/** From HEAD to a worktree's files as they are now, less those that were copied in. */
export async function compareUncommitted(repo: Repository, worktree: Worktree): Promise<Comparison> {
  const snapshot = await snapshotOf(repo, worktree);
  return { repo, from: snapshot.head ?? EMPTY_TREE, to: await withoutCopied(repo, worktree, snapshot) };
}

/** All of a branch's work, committed or not. */
export async function compareBranch(branch: Branch): Promise<Comparison> {
  const {
    project: { repo },
    worktree,
    merged,
  } = branch;
  const { from, tip, base } = await branchRange(branch);
  if (!worktree || merged) return { repo, from, to: tip };
  // Half way through an update the files already hold the base's changes.
  return {
    repo,
    from: (isMerging(worktree) && base?.commit) || from,
    to: (await compareUncommitted(repo, worktree)).to,
  };
}

/** Undefined where this clone lacks either side. */
export async function redactedPatch(
  project: Project,
  { repo, from, to, prefix = "" }: Comparison,
  worktreeId: string,
): Promise<Redacted | undefined> {
  const form = ["--patch", ...prefixOptions(prefix)];
  const patch = await cappedDiff(repo, from, to, { form }).catch(() => undefined);
  if (patch === undefined) return undefined;
  const redactor = await project.redactor();
  learnEnvFiles(redactor, envFilesIn(findWorktreeById(repo, worktreeId)?.path ?? repo.root));
  return redactor.redact(patch);
}

/** The changes that a gate asked about, with secrets masked. Undefined where this clone lacks its tree. */
export async function askedPatch(
  project: Project,
  { header, state }: Run,
  { gate, node }: Attempt,
): Promise<Redacted | undefined> {
  const { start = EMPTY_TREE, reviewBase = start, worktree } = header;
  const from = gate?.from ?? reviewBase;
  const place = state.worktrees.get(state.node(node).place ?? "") ?? worktree;
  return gate && redactedPatch(project, { repo: project.repo, from, to: gate.tree }, place.id);
}
