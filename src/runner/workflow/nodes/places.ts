import { createHash } from "node:crypto";
import { statSync } from "node:fs";
import { join } from "node:path";
import { git } from "../../../gitstore/git/git.js";
import { isAncestor, mergeBases } from "../../../gitstore/git/object-graph.js";
import { type Project, warnOnce } from "../../../gitstore/record/project.js";
import type { OwnedRun } from "../../../gitstore/runs/owned-run.js";
import { findBaseTip } from "../../../gitstore/worktrees/base-branch.js";
import type { CommitChoices } from "../../../gitstore/worktrees/commits/commit-worktree.js";
import { discardWorktree } from "../../../gitstore/worktrees/create-worktree.js";
import {
  activeWriters,
  beginWriting,
  registrationOf,
  type Writer,
} from "../../../gitstore/worktrees/registry.js";
import { cappedDiff, EMPTY_TREE } from "../../../gitstore/worktrees/snapshots/snapshot-store.js";
import { takeSnapshot } from "../../../gitstore/worktrees/snapshots/take-snapshot.js";
import {
  findWorktreeById,
  findWorktreeByName,
  headOf,
  refOf,
  requireWorktree,
  type Worktree,
} from "../../../gitstore/worktrees/worktree.js";
import { messageOf, UserError } from "../../../model/base/errors.js";
import { idFromBytes } from "../../../model/base/ids.js";
import { capText } from "../../../model/base/limits.js";
import { nameSome, oneLine } from "../../../model/base/text.js";
import { runTrailer } from "../../../model/changes/change-status.js";
import { changeOfFiles, type TouchedFile } from "../../../model/changes/commit-subject.js";
import type { RunReleased } from "../../../model/generated/run-event.js";
import { type NodeState, RUN_LIMITS } from "../../../model/run/run.js";
import { unmergedSlices } from "../../../model/run/run-queries.js";
import { alreadyRedacted, holdsMarker } from "../../../model/secrets/redacted.js";
import type { WorktreeRef } from "../../../model/session/entry.js";
import { leavesWorktree } from "../../../model/workflow/workflow.js";

/** All that an attempt may do with its run: read it, and add events and log text. The driver owns and commits it. */
export type RunJournal = Pick<OwnedRun, "project" | "run" | "emit" | "log">;

/** The commands at work in one worktree share a writer, which saves each of them a lock. */
interface Commands {
  running: number;
  writer?: Writer;
  lingering?: NodeJS.Timeout;
  /** Nodes whose changes may not be committed yet. */
  unsaved: Set<string>;
}

/** The next command starts only once the last one's end is on the disk, and takes the writer over. */
const LINGER_MS = 20;

const committing = () => import("../../../gitstore/worktrees/commits/commit-worktree.js");

/** A run's worktrees: making them, and committing what its commands leave in them. */
export class Places {
  readonly #owned: RunJournal;
  readonly #slices = new Map<string, Promise<Worktree>>();
  readonly #commands = new Map<string, Commands>();
  /** By worktree, the last commit that was begun. */
  readonly #saves = new Map<string, Promise<unknown>>();
  /** An earlier process may have died before it committed what its commands left. */
  readonly #resumed: boolean;
  #root: Worktree | undefined;

  constructor(owned: RunJournal) {
    this.#owned = owned;
    this.#resumed = owned.run.state.attempts.length > 0;
  }

  get root(): Worktree {
    this.#root ??= requireWorktree(this.#owned.project.repo, this.#owned.run.header.worktree);
    return this.#root;
  }

  slice(id: string, signal?: AbortSignal): Promise<Worktree> {
    const worktree = this.#slices.get(id) ?? this.#openSlice(id, signal);
    this.#slices.set(id, worktree);
    worktree.catch(() => this.#slices.delete(id));
    return worktree;
  }

  /** Where a node works. */
  async enter(state: NodeState, signal: AbortSignal): Promise<Worktree> {
    const { place } = state;
    if (place === undefined) return this.root;
    const worktree = await this.slice(place, signal);
    if (this.#reopensSlice(state)) await this.#catchUp(worktree);
    return worktree;
  }

  /** Marks a command as changing files until the returned function is called. */
  beginCommand(worktree: Worktree, node: string): () => void {
    const commands = this.#commands.get(worktree.id) ?? { running: 0, unsaved: new Set() };
    this.#commands.set(worktree.id, commands);
    commands.running++;
    commands.writer ??= beginWriting(this.#owned.project.repo, worktree.id);
    return () => {
      commands.running--;
      commands.unsaved.add(node);
      commands.lingering ??= setTimeout(() => this.#releaseIfIdle(worktree), LINGER_MS).unref();
      commands.lingering.refresh();
    };
  }

  /** Commits what commands left, so that it is not taken for the next node's work. Free if none has run. */
  async saveCommands(worktree: Worktree): Promise<void> {
    const mayBeLeft = this.#resumed && !this.#saves.has(worktree.id);
    if (mayBeLeft || this.#commands.get(worktree.id)?.unsaved.size)
      await this.save(worktree, { isInterim: true });
    // Nodes that start together all wait for the commit that the first of them began.
    else await this.#saves.get(worktree.id);
  }

  /** Commits a skein worktree unless a writer is active. A failure only warns: the files are still there. */
  async save(worktree: Worktree, choices?: CommitChoices): Promise<void> {
    this.#releaseIfIdle(worktree);
    if (!worktree.branch || this.#commands.get(worktree.id)?.running) return;
    // Before each command, the same file would be named again.
    const project = { ...this.#owned.project, warn: (text: string) => warnOnce(this.#owned.project, text) };
    const message = this.#message(worktree);
    const saved = committing()
      .then(({ commitWorktree }) => commitWorktree(project, worktree, message, choices))
      .catch((error) => project.warn(`the work in ${worktree.name} is not committed: ${messageOf(error)}`));
    this.#saves.set(worktree.id, saved);
    await saved;
  }

  /** A slice or a worker must get all that its needs did, even while other nodes are still writing. */
  async saveAsItStands(worktree: Worktree): Promise<void> {
    const { commitWorktree } = await committing();
    await commitWorktree(this.#owned.project, worktree, this.#message(worktree), { force: true });
  }

  /** The files of a node's worktree as they are now. */
  async treeOf({ place }: NodeState): Promise<string> {
    return takeSnapshot(this.#owned.project.repo, place === undefined ? this.root : await this.slice(place));
  }

  /** The commit that a review or gate compares with. Once the base was brought in, the start would show its work too. */
  async #beginningOf(worktree: Worktree): Promise<string> {
    const { repo } = this.#owned.project;
    const { start = EMPTY_TREE, reviewBase = start, base } = this.#owned.run.header;
    if (!worktree.branch || base === undefined) return reviewBase;
    const [tip, head] = await Promise.all([findBaseTip(repo, base), headOf(worktree)]);
    const [fork] = tip && head && tip.commit !== reviewBase ? await mergeBases(repo, tip.commit, head) : [];
    const hasMoved =
      fork && fork !== head && fork !== reviewBase && !(await isAncestor(repo, fork, reviewBase));
    return hasMoved ? fork : reviewBase;
  }

  /** `git diff` from where the work began to this tree. */
  async changesSoFar(
    worktree: Worktree,
    tree: string,
    form: readonly string[],
    limit: number,
  ): Promise<{ from: string; diff: string }> {
    const from = await this.#beginningOf(worktree);
    return {
      from,
      diff: await diffToRead(this.#owned.project, from, tree, { form, limit, cwd: worktree.path }),
    };
  }

  /** What a slice has changed since it last stood level with the root, also once it is merged. */
  async diffOf(slice: string): Promise<string> {
    const { repo } = this.#owned.project;
    const ref = this.#owned.run.state.worktrees.get(slice);
    const worktree = ref && findWorktreeById(repo, ref.id);
    if (worktree) await this.saveCommands(worktree);
    const [own, root] = [`refs/heads/${ref?.branch}`, `refs/heads/${this.root.branch}`];
    const ahead = await git(repo.root, ["rev-list", "--first-parent", root, `^${own}`, "--"]);
    const from = ahead ? `${ahead.slice(-40)}^` : root;
    return diffToRead(this.#owned.project, from, own, { limit: RUN_LIMITS.reviewDiff });
  }

  /** Commits every skein worktree, and returns where each then stands. */
  async close(): Promise<Pick<RunReleased, "heads" | "secretInCode">> {
    const { project, run } = this.#owned;
    const heads: Record<string, string> = {};
    for (const ref of [run.header.worktree, ...run.state.worktrees.values()]) {
      this.#releaseIfIdle(ref);
      const worktree = ref.branch ? findWorktreeById(project.repo, ref.id) : undefined;
      if (!worktree) continue;
      await this.save(worktree);
      const head = await headOf(worktree);
      if (head) heads[worktree.id] = head;
    }
    const shown = [run.header.worktree, ...unmergedSlices(run.state).values()].filter(({ id }) => heads[id]);
    const secrets = await Promise.all(shown.map((ref) => this.#leftSecret(ref)));
    if (run.state.status === "succeeded") await this.#discardUnmerged();
    if (Object.keys(heads).length === 0) return {};
    return { heads, secretInCode: secrets.includes(true) || undefined };
  }

  /** As `change abandon` does it: the branch stays, and so does a folder that holds anything more. */
  async #discardUnmerged(): Promise<void> {
    const { project, run } = this.#owned;
    for (const { id } of run.workflow.slices.filter(({ discard }) => discard)) {
      const worktree = findWorktreeById(project.repo, run.state.worktrees.get(id)?.id ?? "");
      const merged = [...run.state.nodes.values()].some(
        ({ node, attempts }) => node.from === id && attempts.length > 0,
      );
      if (!worktree || merged || activeWriters(project.repo, worktree.id).length > 0) continue;
      const { retireWorktree, workAtRisk } = await import("../../../gitstore/changes/retire-worktree.js");
      const newState = { abandoned: new Date().toISOString() };
      const kept = await workAtRisk(project, worktree)
        .then((files) => (files.length > 0 ? files : retireWorktree(project, worktree, { newState })))
        .then((files) => files.length > 0 && `only it holds ${nameSome(files)}`, messageOf);
      if (kept) project.warn(`the worktree ${worktree.name} stays: ${kept}`);
    }
  }

  /** A command may write a secret to a file, and only now is that value sure to be known as one. */
  async holdsSecret(worktree: WorktreeRef, to: string): Promise<boolean> {
    const { project, run } = this.#owned;
    const { redactedPatch } = await import("../../../gitstore/changes/change-trees.js");
    const from = run.header.start ?? EMPTY_TREE;
    return holdsMarker((await redactedPatch(project, { repo: project.repo, from, to }, worktree.id)) ?? "");
  }

  /** Uncommitted files count, since a change set shows them. Files that cannot be read cannot be vouched for. */
  async #leftSecret(ref: WorktreeRef): Promise<boolean> {
    const { repo } = this.#owned.project;
    const tree = await takeSnapshot(repo, requireWorktree(repo, ref)).catch(() => undefined);
    return tree === undefined || this.holdsSecret(ref, tree);
  }

  /** A slice that starts over, or whose work a check outside it sent back, must see the root as it is now. */
  #reopensSlice({ place, needs, generation, revision }: NodeState): boolean {
    if (generation === 1) return false;
    if (needs.some((need) => need.place === undefined)) return true;
    const { state } = this.#owned.run;
    return revision?.objections.some(({ node }) => state.node(node).place !== place) ?? needs.length === 0;
  }

  #releaseIfIdle({ id }: { id: string }): void {
    const commands = this.#commands.get(id);
    if (!commands || commands.running > 0) return;
    commands.writer?.end();
    commands.writer = undefined;
  }

  #message(worktree: Worktree) {
    const { header } = this.#owned.run;
    const unsaved = this.#commands.get(worktree.id)?.unsaved ?? new Set();
    const nodes = oneLine([...unsaved].slice(0, 20).join(", "), 30) || "work in progress";
    unsaved.clear();
    return {
      subject: (files: readonly TouchedFile[]) => `${changeOfFiles(files)} (${nodes})`,
      trailers: runTrailer(header.id),
    };
  }

  async #openSlice(id: string, signal: AbortSignal | undefined): Promise<Worktree> {
    const { project, run } = this.#owned;
    const known = run.state.worktrees.get(id);
    if (
      known &&
      registrationOf(project.repo, known.id)?.abandoned &&
      !findWorktreeById(project.repo, known.id)
    )
      return takeUpAgain(project, known, run.state.heads[known.id], signal);
    if (known) return requireWorktree(project.repo, known);
    const choice = run.workflow.slices.find((slice) => slice.id === id)?.worktree ?? "new";
    await this.saveAsItStands(this.root);
    const worktree =
      choice === "new"
        ? await newSliceWorktree(project, {
            run: run.header.id,
            slice: id,
            root: this.root,
            signal,
          })
        : findWorktreeByName(project.repo, choice);
    this.#owned.emit({ kind: "isolated", slice: id, worktree: refOf(worktree) });
    return worktree;
  }

  /** Where this cannot be done cleanly, the slice's merge node deals with it later. */
  async #catchUp(slice: Worktree): Promise<void> {
    const { mergeWorktree } = await import("../../../gitstore/worktrees/commits/merge-worktree.js");
    await this.save(slice);
    await this.saveAsItStands(this.root);
    const subject = alreadyRedacted(`Bring ${this.root.branch} into ${slice.branch}`);
    await mergeWorktree(this.#owned.project, this.root, slice, {
      subject,
      trailers: runTrailer(this.#owned.run.header.id),
    });
  }
}

/** For a model or a gate, so the files' names count toward the limit too. */
async function diffToRead(
  { repo }: Project,
  from: string,
  to: string,
  options: { form?: readonly string[]; limit: number; cwd?: string },
): Promise<string> {
  const diff = await cappedDiff(repo, from, to, { ...options, limit: 0.8 * options.limit });
  return capText(diff, options.limit).trimEnd();
}

/** Throws unless this is a folder inside the worktree. */
export function workingFolder(worktree: Worktree, folder: string): string {
  if (folder === ".") return worktree.path;
  const path = join(worktree.path, folder);
  if (!leavesWorktree(folder) && statSync(path, { throwIfNoEntry: false })?.isDirectory()) return path;
  throw new UserError(
    "bad-node",
    `the working-directory "${folder}" is not a folder in the worktree`,
    "give a path relative to its top",
  );
}

/** For a discarded slice that a rerun needs after all. */
async function takeUpAgain(
  project: Project,
  ref: WorktreeRef,
  commit: string | undefined,
  signal?: AbortSignal,
) {
  const [{ rebuildWorktree }, { recordState }] = await Promise.all([
    import("../../turn/new-worktree.js"),
    import("../../../gitstore/changes/record-state.js"),
  ]);
  const worktree = await rebuildWorktree(project, ref, { commit, signal });
  await recordState(project, ref, { abandoned: undefined });
  return worktree;
}

interface NewSlice {
  run: string;
  slice: string;
  root: Worktree;
  signal?: AbortSignal;
}

/** For a slice that the run's events give no worktree yet. It replaces one that a crash left half set up. */
async function newSliceWorktree(project: Project, { run, slice, root, signal }: NewSlice): Promise<Worktree> {
  const { repo } = project;
  const id = idFromBytes(createHash("sha256").update(`${run}/${slice}`).digest());
  const unfinished = findWorktreeById(repo, id);
  // No node has worked in it, and its branch is kept if anyone has committed there.
  if (unfinished) await discardWorktree(repo, unfinished, registrationOf(repo, id)?.start);
  const { newWorktree } = await import("../../turn/new-worktree.js");
  return newWorktree(project, {
    id,
    label: `${slice} of ${root.name}`,
    from: root.branch,
    base: root.branch,
    signal,
  });
}
