import type { Comparison } from "../../../gitstore/changes/change-trees.js";
import { git } from "../../../gitstore/git/git.js";
import { inBatches, type Project } from "../../../gitstore/record/project.js";
import { listRuns, readRun } from "../../../gitstore/runs/read-run.js";
import { listSessions } from "../../../gitstore/sessions/list-sessions.js";
import { readSession } from "../../../gitstore/sessions/read-session.js";
import { activeWriters } from "../../../gitstore/worktrees/registry.js";
import { listWorktrees, type Worktree } from "../../../gitstore/worktrees/worktree.js";
import { groupBy, memoized } from "../../../model/base/collections.js";
import { changesInOrder, patchOf, type ShownDiff, safeDiff } from "../../../model/changes/shown-diff.js";
import { lastCommitOf, snapshotsOf } from "../../../model/changes/turn-position.js";
import type { Attempt, RunSummary } from "../../../model/run/run.js";
import { ranCommands, unmergedSlices } from "../../../model/run/run-queries.js";
import type { Run } from "../../../model/run/run-state.js";
import { type Entry, type SessionHeader, turnsOf, type WorktreeRef } from "../../../model/session/entry.js";
import { isStartedByPerson, type Session } from "../../../model/session/session.js";

import type { NamedWork } from "../changes/find-change-set.js";

const WORKTREES_AT_ONCE = 4;

const changeTrees = () => import("../../../gitstore/changes/change-trees.js");

const inOrder = (entries: Entry[]) => entries.sort((a, b) => (a.started < b.started ? -1 : 1));

const foundSecret = ({ state }: Run) =>
  state.events.some((event) => (event.kind === "released" || event.kind === "asked") && event.secretInCode);

/** A run looks for secrets in its files when it asks and when it stops. One that was killed has not looked. */
function mayHoldSecret(run: Run): boolean {
  const last = run.state.events.findLast(
    (event) =>
      event.kind === "started" || event.kind === "asked" || (event.kind === "released" && event.heads),
  );
  return foundSecret(run) || (!!run.header.worktree.branch && last?.kind === "started");
}

function changedFiles(entry: Entry): boolean {
  const snapshots = snapshotsOf(entry);
  return Boolean(patchOf(entry)) || snapshots?.before !== snapshots?.after;
}

type Stamps = (ref: WorktreeRef) => string;

/** All that the record knows of the work that a diff shows. */
interface Recorded {
  entries: Entry[];
  secret: boolean;
}

/** The diffs of one report or site. A change set comes from the operation behind `change diff`. */
export class ReportDiffs {
  readonly #project: Project;
  readonly #watched: boolean;
  #stamps: Promise<Stamps> | undefined;
  #lists: Promise<{ sessions: Map<string, SessionHeader[]>; runs: Map<string, RunSummary[]> }> | undefined;

  /** If `watched`, the watcher's word is taken for which worktrees have changed. */
  constructor(project: Project, watched = false) {
    this.#watched = watched;
    this.#project = project;
  }

  async ofSession(session: Pick<Session, "header" | "entries">): Promise<ShownDiff> {
    const { header, entries } = session;
    const { worktree: ref, start } = header;
    if (ref.branch && isStartedByPerson(header)) {
      const work = { ref, session: { ...session, warnings: [] } };
      return this.#ofBranch(work, entries, start, lastCommitOf(entries));
    }
    const own = await this.#ofEntries(header.id, ref, entries);
    // A run's page has its branch, which each of a thousand nodes need not repeat.
    return ref.branch ? { ...own, caveat: own.caveat ?? "own-turns" } : own;
  }

  /** `sessions` are the run's own. */
  async ofRun({ header, state }: Run, sessions: readonly Session[]): Promise<ShownDiff> {
    const { worktree: ref, id, start } = header;
    const entries = entriesIn(sessions, ref);
    if (ref.branch) return this.#ofBranch({ ref, run: header }, entries, start, state.heads[ref.id]);
    const agents = await this.#ofEntries(id, ref, entries);
    return ranCommands(state) ? { ...agents, caveat: agents.caveat ?? "agents-only" } : agents;
  }

  /** By slice, the work that has not reached the run's root. */
  async ofSlices({ state }: Run, sessions: readonly Session[]): Promise<Map<string, ShownDiff>> {
    const diffs = new Map<string, ShownDiff>();
    for (const [slice, ref] of unmergedSlices(state)) {
      const diff = await this.#ofBranch({ ref }, entriesIn(sessions, ref));
      if (diff.files.length > 0) diffs.set(slice, diff);
    }
    return diffs;
  }

  /** Exactly the tree that it asks about. Undefined where this clone lacks that. */
  async ofGate(run: Run, attempt: Attempt, sessions: readonly Session[]): Promise<ShownDiff | undefined> {
    const patch = await (await changeTrees()).askedPatch(this.#project, run, attempt);
    if (patch === undefined) return undefined;
    const entries = sessions.flatMap((session) => session.entries);
    const { branch, id } = run.header.worktree;
    const shared = branch ? (await this.#recordedIn(id)).entries : [];
    return safeDiff(patch, [...shared, ...entries], foundSecret(run));
  }

  /**
   * For each skein worktree or branch, a text that changes whenever its files do. People change those behind the
   * record's back, so the record alone cannot say that a page is current.
   */
  stamps(): Promise<Stamps> {
    this.#stamps ??= this.#takeStamps();
    return this.#stamps;
  }

  async #takeStamps(): Promise<Stamps> {
    const { repo } = this.#project;
    const format = "--format=%(refname) %(objectname)";
    const refs = await git(repo.root, ["for-each-ref", format, "refs/heads", "refs/skein/remote/code"]);
    const tips = new Map(refs.split("\n").map((line) => [line.slice(0, -41), line.slice(-40)]));
    const files = new Map<string, string>();
    const worktrees = listWorktrees(repo).filter(({ branch }) => branch);
    const { stampFiles, watchedStamps } = await import("../../../gitstore/changes/worktree-stamps.js");
    const watched = this.#watched ? watchedStamps(this.#project).read() : undefined;
    const stamp = async (worktree: Worktree) => {
      const busy = (await this.#isBusy(worktree.id)) ? "busy" : undefined;
      files.set(
        worktree.id,
        busy ?? watched?.get(worktree.id) ?? (await stampFiles(this.#project, worktree)),
      );
    };
    await inBatches(this.#project, "Looking at worktrees", worktrees, stamp, WORKTREES_AT_ONCE);
    return ({ id, branch }) =>
      branch
        ? [tips.get(`refs/heads/${branch}`), tips.get(`refs/skein/remote/code/${id}`), files.get(id)].join()
        : "";
  }

  /** `from` and `to` are the commits that the record names, for a clone without the branch. */
  async #ofBranch(work: NamedWork, own: Entry[], from?: string, to?: string): Promise<ShownDiff> {
    const project = this.#project;
    const { id } = work.ref;
    // The record has not yet seen these files, so it cannot say whether they hold a secret.
    if (await this.#isBusy(id)) return { files: changesInOrder(own), caveat: "working" };
    const [{ changeSetOf }, { compareChangeSet }, recorded, { sessions }] = await Promise.all([
      import("../changes/find-change-set.js"),
      import("../changes/diff.js"),
      this.#recordedIn(id),
      this.#listed(),
    ]);
    const comparisons = await changeSetOf(project, work, sessions.get(id) ?? [])
      .then((set) => compareChangeSet(set))
      .catch(() => undefined);
    const exact = comparisons && (await this.#shown(comparisons, id, recorded));
    if (exact) return exact;
    const committed = from && to && (await this.#shown([{ repo: project.repo, from, to }], id, recorded));
    if (committed) return { ...committed, caveat: committed.caveat ?? "as-recorded" };
    return { files: changesInOrder(own), caveat: "not-here" };
  }

  async #ofEntries(name: string, ref: WorktreeRef, entries: Entry[]): Promise<ShownDiff> {
    const changers = entries.filter(changedFiles);
    const imported = turnsOf(entries).find((turn) => turn.imported);
    if (imported && !changers.some(snapshotsOf)) {
      const patch = await (await changeTrees()).importedPatch(this.#project, entries);
      return { files: changesInOrder([{ ...imported, patch }]) };
    }
    // A single patch is the net effect already.
    if (changers.length <= 1) return { files: changesInOrder(changers) };
    const { compareEntries } = await changeTrees();
    const comparison =
      changers.every(snapshotsOf) &&
      (await compareEntries(this.#project.repo, name, entries).catch(() => undefined));
    const net = comparison && (await this.#shown([comparison], ref.id, { entries, secret: false }));
    return net || { files: changesInOrder(changers), caveat: "not-here" };
  }

  async #shown(comparisons: Comparison[], worktree: string, { entries, secret }: Recorded) {
    const { redactedPatch } = await changeTrees();
    const patches = await Promise.all(comparisons.map((one) => redactedPatch(this.#project, one, worktree)));
    return patches.includes(undefined) ? undefined : safeDiff(patches.join("\n"), entries, secret);
  }

  /** Other sessions and runs write to a skein worktree too, and a run's slices are merged into it. */
  readonly #recordedIn = memoized(async (worktree: string): Promise<Recorded> => {
    const listed = await this.#listed();
    const summaries = listed.runs.get(worktree) ?? [];
    const runs = await Promise.all(summaries.map(({ header }) => readRun(this.#project, header.id)));
    const ids = new Set([
      ...(listed.sessions.get(worktree) ?? []).map(({ id }) => id),
      ...summaries.flatMap(({ sessions }) => sessions),
    ]);
    const sessions = await Promise.all(
      [...ids].map((id) => readSession(this.#project, id).catch(() => undefined)),
    );
    // Only the patches are kept, since this lasts as long as the whole site takes.
    const entries = sessions
      .flatMap((session) => session?.entries.filter(patchOf) ?? [])
      .map((entry) => (entry.kind === "turn" ? { ...entry, steps: [] } : entry));
    return { entries, secret: runs.some(mayHoldSecret) };
  });

  async #isBusy(worktree: string): Promise<boolean> {
    if (activeWriters(this.#project.repo, worktree).length > 0) return true;
    const runs = (await this.#listed()).runs.get(worktree) ?? [];
    return runs.some(({ live, status }) => live && status === "running");
  }

  /** Sessions and runs by the worktrees that they write to. */
  #listed() {
    this.#lists ??= Promise.all([listSessions(this.#project), listRuns(this.#project)]).then(
      ([all, runs]) => {
        const byWorktree = new Map<string, RunSummary[]>();
        for (const run of runs)
          for (const { id } of [run.header.worktree, ...run.slices])
            byWorktree.set(id, [...(byWorktree.get(id) ?? []), run]);
        const headers = all.map(({ header }) => header);
        return { sessions: groupBy(headers, ({ worktree }) => worktree.id), runs: byWorktree };
      },
    );
    return this.#lists;
  }
}

const entriesIn = (sessions: readonly Session[], { id }: WorktreeRef) =>
  inOrder(sessions.filter(({ header }) => header.worktree.id === id).flatMap(({ entries }) => entries));
