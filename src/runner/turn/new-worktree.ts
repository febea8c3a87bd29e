import { cpSync } from "node:fs";
import { join } from "node:path";
import { addDesignBranch, findDesignBranch } from "../../gitstore/changes/design-branch.js";
import { isSetupTrusted } from "../../gitstore/config/trust-store.js";
import { readSettings } from "../../gitstore/desk/sync-desk.js";
import { type Project, withProgress } from "../../gitstore/record/project.js";
import { checkedOutBranch } from "../../gitstore/worktrees/base-branch.js";
import { followDeltas } from "../../gitstore/worktrees/checkout/follow-deltas.js";
import { commitWorktree } from "../../gitstore/worktrees/commits/commit-worktree.js";
import { pendingWork } from "../../gitstore/worktrees/commits/merge-worktree.js";
import {
  createWorktree,
  discardWorktree,
  type NewWorktree,
} from "../../gitstore/worktrees/create-worktree.js";
import { applyEdits, readContent } from "../../gitstore/worktrees/file-edit.js";
import { copyIn, copySubmodules, noteLinksOut } from "../../gitstore/worktrees/furnish-worktree.js";
import { forget, markUnfinished, register, registrationOf } from "../../gitstore/worktrees/registry.js";
import { isOpaque } from "../../gitstore/worktrees/snapshots/replay-changes.js";
import { diffTrees, PLACEHOLDER } from "../../gitstore/worktrees/snapshots/snapshot-store.js";
import { type Snapshot, snapshotOf } from "../../gitstore/worktrees/snapshots/take-snapshot.js";
import { isMerging, pathsOf } from "../../gitstore/worktrees/status.js";
import {
  findWorktreeById,
  headOf,
  homeCheckout,
  refOf,
  type Worktree,
} from "../../gitstore/worktrees/worktree.js";
import { UserError } from "../../model/base/errors.js";
import { newId } from "../../model/base/ids.js";
import { CappedText } from "../../model/base/limits.js";
import { nameSome } from "../../model/base/text.js";
import type { ProjectSettings } from "../../model/generated/project.js";
import type { WorktreeRef } from "../../model/session/entry.js";

export interface Furnishing {
  /** The checkout that ignored files and submodules are copied from. Default: the user's. */
  source?: Worktree;
  /** Changes the files before the set-up command sees them. */
  fill?(worktree: Worktree): Promise<void>;
  /** Stops the set-up command. */
  signal?: AbortSignal;
}

const SETUP_OUTPUT_SHOWN = 4000;

/** A worktree on a new skein branch, ready to work in. If it cannot be made ready, nothing is left of it. */
export async function newWorktree(project: Project, options: NewWorktree & Furnishing): Promise<Worktree> {
  await project.recovery.unfinishedCheckouts(project);
  // A caller that chose the id sees to a crash itself.
  if (options.id) return makeWorktree(project, options);
  const id = newId();
  const release = markUnfinished(project.repo, id);
  return makeWorktree(project, { ...options, id }).finally(release);
}

async function makeWorktree(project: Project, options: NewWorktree & Furnishing): Promise<Worktree> {
  const settings = await readSettings(project);
  const worktree = await withProgress(project, "Checking out a new worktree", () =>
    createWorktree(project, { ...options, usualBase: options.usualBase ?? settings.base }),
  );
  try {
    await furnish(project, worktree, settings, options);
    return worktree;
  } catch (error) {
    await discardWorktree(project.repo, worktree, await headOf(worktree));
    forget(project.repo, worktree.id);
    throw error;
  }
}

/** The worktree with this id, made again if it is not here: after it was abandoned, or in another clone. */
export async function rebuildWorktree(
  project: Project,
  ref: WorktreeRef,
  known: { commit?: string; start?: string; signal?: AbortSignal } = {},
): Promise<Worktree> {
  await project.recovery.unfinishedCheckouts(project);
  const existing = findWorktreeById(project.repo, ref.id);
  if (existing) return existing;
  const { restoreWorktree } = await import("../../gitstore/worktrees/create-worktree.js");
  const settings = await readSettings(project);
  const release = markUnfinished(project.repo, ref.id);
  const worktree = await withProgress(project, `Checking out ${ref.name}`, () =>
    restoreWorktree(project.repo, registrationOf(project.repo, ref.id)?.ref ?? ref, known),
  ).finally(release);
  try {
    await furnish(project, worktree, settings, known);
    return worktree;
  } catch (error) {
    await discardWorktree(project.repo, worktree);
    throw error;
  }
}

async function furnish(
  project: Project,
  worktree: Worktree,
  { copy = [], setup }: ProjectSettings,
  options: Furnishing,
): Promise<void> {
  const source = (options.source ?? homeCheckout(project.repo)).path;
  await copySubmodules(project, source, worktree.path);
  await copyIn(project, source, worktree, [copy].flat());
  await options.fill?.(worktree);
  if (!setup) return;
  if (!isSetupTrusted(project, setup)) {
    project.warn(
      `the set-up command was not run in ${worktree.name}, because it is not trusted; see \`skein trust\``,
    );
    return;
  }
  const { runCommand } = await import("../shell/run-command.js");
  const output = new CappedText(SETUP_OUTPUT_SHOWN);
  const env = { SKEIN_SOURCE: source, SKEIN_BRANCH: worktree.branch ?? "" };
  const end = await withProgress(project, `Setting up ${worktree.name}`, () =>
    runCommand({
      command: setup,
      cwd: worktree.path,
      env,
      signal: options.signal,
      onStdout: (text) => output.append(text),
    }),
  );
  if (end.kind === "exited" && end.exitCode === 0) return noteLinksOut(project, worktree);
  const ending = end.kind === "exited" ? `exited with ${end.exitCode}` : "was stopped";
  const printed = (await project.redactor()).redact(output.toString());
  throw new UserError(
    "setup-failed",
    `the set-up command ${ending}, so no worktree was made\n${printed}`.trimEnd(),
    "check `setup` in .skein/skein.yaml",
  );
}

export interface ForkOptions {
  label: string;
  /** Default: the parent's files as they are now. Needed when the parent has no folder. */
  snapshot?: Snapshot;
  /** Default: the parent's base. */
  base?: string;
  signal?: AbortSignal;
}

/** A new worktree with another's files. What was uncommitted there is uncommitted here. */
export async function forkWorktree(
  project: Project,
  parent: Worktree | WorktreeRef,
  options: ForkOptions,
): Promise<Worktree> {
  const { repo } = project;
  const source = "path" in parent ? parent : undefined;
  if (source && !options.snapshot && isMerging(source))
    throw new UserError(
      "operation-in-progress",
      `a merge is in progress in ${parent.name}`,
      "finish or abort it first",
    );
  const { tree, head } = options.snapshot ?? (source ? await snapshotOf(repo, source) : { tree: "" });
  const worktree = await newWorktree(project, {
    label: options.label,
    from: head ?? "HEAD",
    base: options.base,
    usualBase: parent.base ?? (source && !parent.branch ? await checkedOutBranch(source.path) : undefined),
    source,
    signal: options.signal,
    async fill(fork) {
      const { path: root } = fork;
      const deltas = await diffTrees(repo, head ?? "HEAD", tree);
      const { files } = await followDeltas(
        repo,
        fork,
        deltas.filter((delta) => !isOpaque(delta)),
      );
      // Nobody works here yet, and the parent's version of a file goes before one that was copied in.
      const edits = files.map(({ path, wanted }) => ({
        path,
        expected: readContent(root, path),
        // Files as they are now come past git's filters, with their permissions.
        wanted: (wanted && source && !options.snapshot && readContent(source.path, path)) || wanted,
      }));
      applyEdits(root, edits, `.skein-${fork.id}.tmp`);
      const large = pathsOf(
        deltas.filter(({ to }) => to === PLACEHOLDER.version && source && !options.snapshot),
      );
      for (const path of large) cpSync(join(source?.path ?? "", path), join(root, path));
      const missing = pathsOf(deltas.filter(isOpaque)).filter((path) => !large.includes(path));
      if (missing.length > 0)
        project.warn(
          `the fork lacks the uncommitted changes to ${nameSome(missing)}: snapshots hold no large files or submodules`,
        );
    },
  });
  const known = registrationOf(repo, parent.id);
  // The parent's commits are part of the fork's change set.
  if (parent.branch && known?.start) register(repo, refOf(worktree), { start: known.start });
  const design = await findDesignBranch(project, parent.id);
  if (design && known?.design && !design.merged) {
    if (design.worktree) await commitWorktree(design.project, design.worktree, pendingWork());
    await addDesignBranch(project, worktree, known.design.repository, design.ref.branch);
  }
  return worktree;
}
