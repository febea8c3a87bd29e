import { cpSync, existsSync, renameSync, rmSync } from "node:fs";
import { DESK } from "../../../gitstore/config/desk-folder.js";
import { NO_HOOKS, refusalError, tryGit } from "../../../gitstore/git/git.js";
import { cloneId, hasFetchedGraph } from "../../../gitstore/live/local-state.js";
import type { Project } from "../../../gitstore/record/project.js";
import { artifactsFolder, prepareArtifacts } from "../../../gitstore/runs/artifacts.js";
import { takeoverChange } from "../../../gitstore/runs/owned-run.js";
import { readRun, type StoredRun } from "../../../gitstore/runs/read-run.js";
import { resolveRemote } from "../../../gitstore/sync/remote.js";
import { acquireLease, assertNotTaken } from "../../../gitstore/sync/run-lease.js";
import { readSyncState } from "../../../gitstore/sync/sync-state.js";
import { codeOf, UserError } from "../../../model/base/errors.js";
import type { TrustItem } from "../../../model/extensions/trust.js";
import type { WorktreeRef } from "../../../model/session/entry.js";
import { rebuildWorktree } from "../../turn/new-worktree.js";
import { syncRecord } from "../sync/sync-record.js";
import { assertRunTrusted } from "./vet-run.js";
import { assertValuesSeen } from "./vet-values.js";

export interface TakeOptions {
  /** For an owner, or another taker, that died without syncing. */
  force?: boolean;
  /** Gets a workflow that is neither committed nor trusted here, and values that could steer the run round a signed gate. The run is taken only if this gives true. */
  confirmWorkflow?(item: TrustItem): Promise<boolean> | boolean;
  /** Told the inputs, which another clone chose, before the run is taken. */
  onInputs?(inputs: Readonly<Record<string, unknown>>): void;
  /** Told before each exchange with the remote. */
  onRemote?(doing: string): void;
}

/** Makes this clone the owner of a run, with its worktrees as the last owner left them. */
export async function takeRun(
  project: Project,
  prefix: string,
  { force = false, onRemote, onInputs, confirmWorkflow }: TakeOptions = {},
): Promise<void> {
  const { repo, record } = project;
  const chosen = readSyncState(repo).remote;
  if (chosen) {
    onRemote?.(`Pulling from ${chosen.name}`);
    const { warnings, forks, conflicts } = await syncRecord(project, { pull: true });
    for (const warning of warnings) project.warn(warning);
    for (const { session, fork } of forks)
      project.warn(`what was added to session ${session} here goes on in ${fork}`);
    for (const path of conflicts)
      project.warn(`${DESK}/${path} was edited here and elsewhere, and holds both versions`);
  }
  const run = await readRun(project, prefix);
  const { header, state } = run;
  if (run.live || state.status === "succeeded") return;
  if (state.owner === cloneId(repo) && !(force && (await wasTaken(project, run)))) {
    if (hasFetchedGraph(repo, header.id)) await assertRunTrusted(project, run, confirmWorkflow);
    return assertValuesSeen(project, run, { confirm: confirmWorkflow, reopens: false });
  }
  if (state.status === "running" && !force) {
    throw new UserError(
      "run-busy",
      `run ${header.id} was running in another clone when that last synced`,
      "let it stop and sync there; if that clone is gone, add --force",
    );
  }
  onInputs?.(state.inputs);
  // A failure here must not use up the lease.
  await assertRunTrusted(project, run, confirmWorkflow);
  await assertValuesSeen(project, run, { confirm: confirmWorkflow, reopens: false });
  await bringWorktree(project, run, header.worktree);
  // Merged slices too: a revision or rerun goes back into them.
  for (const worktree of state.worktrees.values()) await bringWorktree(project, run, worktree);
  await refreshArtifacts(project, header.id);
  if (chosen && readSyncState(repo).shared.includes(header.id)) {
    onRemote?.(`Claiming run ${header.id} on ${chosen.name} with an empty commit; no record or code is sent`);
    await acquireLease(project, await resolveRemote(repo, undefined, chosen), run, force);
  }
  await record.commit(async () => {
    // Another process of this clone may have done all this meanwhile.
    const now = await readRun(project, header.id);
    return now.tenure === run.tenure ? takeoverChange(now, repo) : undefined;
  });
}

function wasTaken(project: Project, run: StoredRun): Promise<boolean> {
  return assertNotTaken(project, run.header.id).then(
    () => false,
    (error) => codeOf(error) === "run-taken" || Promise.reject(error),
  );
}

async function bringWorktree(
  project: Project,
  { header, state }: StoredRun,
  ref: WorktreeRef,
): Promise<void> {
  if (ref.id === "main") return;
  const commit = state.heads[ref.id] ?? header.start;
  if (commit && (await project.record.objects.read(commit))?.type !== "commit") {
    throw new UserError(
      "code-missing",
      `the work of run ${header.id} is not in this clone`,
      "run `skein sync --code` in the clone that has it, then try again",
    );
  }
  const { path, name } = await rebuildWorktree(project, ref, { commit, start: header.start });
  if (!commit) return;
  // The worktree may be left from an earlier spell as owner.
  const args = [...NO_HOOKS, "merge", "--quiet", "--ff-only", "--no-autostash", "--end-of-options", commit];
  const { status, stderr } = await tryGit(path, args);
  if (status === 0) return;
  throw refusalError(
    "worktree-diverged",
    `the worktree ${name} cannot be brought to ${commit.slice(0, 10)}, where run ${header.id} stopped`,
    stderr.trim(),
    `merge that commit in ${path}, then try again`,
  );
}

/** After an earlier spell as owner, the record's artifacts are newer; files that it could not hold are kept. */
async function refreshArtifacts(project: Project, id: string): Promise<void> {
  const folder = artifactsFolder(id);
  const earlier = `${folder}.earlier`;
  if (!existsSync(earlier) && existsSync(folder)) renameSync(folder, earlier);
  if (!existsSync(earlier)) return;
  rmSync(folder, { recursive: true, force: true });
  await prepareArtifacts(project, id, false);
  cpSync(earlier, folder, { recursive: true, force: false, verbatimSymlinks: true });
  rmSync(earlier, { recursive: true });
}
