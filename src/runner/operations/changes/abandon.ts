import { existsSync } from "node:fs";
import { join } from "node:path";
import { branchesOf, branchRange, type ChangeSet } from "../../../gitstore/changes/change-set.js";
import { recordState } from "../../../gitstore/changes/record-state.js";
import { retireWorktree, workAtRisk } from "../../../gitstore/changes/retire-worktree.js";
import { markAbandoned } from "../../../gitstore/changes/sequels.js";
import { mainCheckout } from "../../../gitstore/git/repository.js";
import { type Project, withProgress } from "../../../gitstore/record/project.js";
import { withSession } from "../../../gitstore/sessions/owned-session.js";
import { assertNotStopped } from "../../../gitstore/worktrees/checkout/change-checkout.js";
import { waitForIndex } from "../../../gitstore/worktrees/checkout/index-edit.js";
import { commitWorktree } from "../../../gitstore/worktrees/commits/commit-worktree.js";
import { pendingWork } from "../../../gitstore/worktrees/commits/merge-worktree.js";
import { writeCheckout } from "../../../gitstore/worktrees/create-worktree.js";
import type { Unrestored } from "../../../gitstore/worktrees/file-edit.js";
import { registrationOf } from "../../../gitstore/worktrees/registry.js";
import { isMerging } from "../../../gitstore/worktrees/status.js";
import { listWorktrees, refOf, type Worktree } from "../../../gitstore/worktrees/worktree.js";
import { UserError, usageError } from "../../../model/base/errors.js";
import { nameSome } from "../../../model/base/text.js";
import type { WorktreeRef } from "../../../model/session/entry.js";
import { rebuildWorktree } from "../../turn/new-worktree.js";
import { justFinished } from "../recovery/recover.js";
import { assertUnfinished, findChangeSet } from "./find-change-set.js";
import { assertNoRunGoing } from "./gather-change.js";
import { type Rewound, rewindOwned } from "./rewind.js";
import { assertUnused } from "./worktrees.js";

export type { Unrestored } from "../../../gitstore/worktrees/file-edit.js";

export interface Abandoned {
  name: string;
  /** Where the work is kept; null for a session in the user's own checkout, whose snapshots keep it. */
  branch: string | null;
  sessions: string[];
  /** In the user's own checkout, the files that changed. */
  files: string[];
  /** The files that could not be put back. If there are any, the result is only partial. */
  unrestored: Unrestored[];
  /** The worktrees of its runs' slices that were removed with it. Their branches stay too. */
  slices: string[];
  /** Its pull requests, and whether each was closed now. */
  pullRequests: { url: string; closed: boolean }[];
}

export interface AbandonOptions {
  /** Close its pull requests with `gh`. One that cannot be closed is a warning. */
  closePr?: boolean;
  signal?: AbortSignal;
}

const resultOf = (
  { name, ref, sessions }: ChangeSet,
  { files = [], unrestored = [] }: Partial<Pick<Rewound, "files" | "unrestored">> = {},
): Abandoned => ({
  name,
  branch: ref.branch ?? null,
  sessions: sessions.map(({ id }) => id),
  files,
  unrestored,
  slices: [],
  pullRequests: [],
});

/**
 * Sets a change set aside and archives its sessions. A branch is kept and its worktree removed; in the
 * user's own checkout the session's changes are undone.
 */
export async function abandonChange(
  project: Project,
  target: string,
  { closePr, signal }: AbandonOptions = {},
): Promise<Abandoned> {
  const set = await findChangeSet(project, target);
  if (!set.ref.branch) return inCheckout(set, "abandon", signal);
  // A pull request can still be closed afterwards.
  const isDone = set.abandoned && (closePr || justFinished(project, "retire", set.ref.id));
  const slices = isDone ? [] : await abandonBranch(set, signal);
  const urls = [set.pullRequest, registrationOf(project.repo, set.ref.id)?.design?.pullRequest];
  const pullRequests: Abandoned["pullRequests"] = [];
  for (const url of urls)
    if (url)
      pullRequests.push({ url, closed: closePr === true && (await closePullRequest(project, url, signal)) });
  return { ...resultOf(set), slices, pullRequests };
}

/** Returns the slices that went with it. They go first, so that repeating a command that was killed finishes the job. */
async function abandonBranch(set: ChangeSet, signal: AbortSignal | undefined): Promise<string[]> {
  const { project, worktree } = set;
  assertUnfinished(set);
  const slices = await slicesOf(set);
  for (const place of worktree ? [worktree, ...slices] : slices) await assertUnused(project, place);
  await withProgress(project, `Committing the work of ${set.name}`, async () => {
    for (const branch of [...branchesOf(set), ...slices.map((worktree) => ({ project, worktree }))])
      if (branch.worktree) await commitWorktree(branch.project, branch.worktree, pendingWork());
  });
  const removed: string[] = [];
  for (const slice of slices) if (await setAside(project, slice, slice, signal)) removed.push(slice.name);
  await setAside(project, set.ref, worktree, signal);
  return removed;
}

/** The worktrees that its runs made for their slices. One that a slice only borrowed is not theirs to remove. */
async function slicesOf({ project, ref }: ChangeSet): Promise<Worktree[]> {
  const { listRuns, readRun } = await import("../../../gitstore/runs/read-run.js");
  const made = new Set<string>();
  await assertNoRunGoing(project, ref);
  for (const { header } of await listRuns(project)) {
    if (header.worktree.id !== ref.id) continue;
    const { state, workflow } = await readRun(project, header.id);
    for (const [slice, { id }] of state.worktrees)
      if ((workflow.slices.find(({ id }) => id === slice)?.worktree ?? "new") === "new") made.add(id);
  }
  const isOpen = (id: string) => !registrationOf(project.repo, id)?.abandoned;
  return listWorktrees(project.repo).filter(
    ({ id, base }) => made.has(id) && base === ref.branch && isOpen(id),
  );
}

/** Marks a branch as abandoned. True if its worktree went too. */
async function setAside(
  project: Project,
  ref: WorktreeRef,
  worktree: Worktree | undefined,
  signal: AbortSignal | undefined,
): Promise<boolean> {
  const newState = { abandoned: new Date().toISOString() };
  let atRisk = worktree ? await workAtRisk(project, worktree) : [];
  assertNotStopped(signal);
  const retires = worktree && atRisk.length === 0 && !isMerging(worktree);
  if (retires) atRisk = await retireWorktree(project, worktree, { newState, signal });
  else await recordState(project, refOf(ref), newState);
  if (atRisk.length > 0)
    project.warn(`the worktree ${ref.name} stays, because only it holds ${nameSome(atRisk)}`);
  return retires === true && atRisk.length === 0;
}

async function closePullRequest(
  { repo, warn }: Project,
  url: string,
  signal?: AbortSignal,
): Promise<boolean> {
  const { gh } = await import("./publish.js");
  // skein may have been started in the folder that is now gone.
  const cwd = mainCheckout(repo) ?? repo.commonDir;
  const { exitCode, stderr } = await gh({ cwd, signal }, ["pr", "close", "--", url]);
  if (exitCode !== 0) warn(`gh did not close ${url}: ${stderr.trim() || "it gave no reason"}`);
  return exitCode === 0;
}

/** Takes up an abandoned change set again, or an orphaned one whose branch was kept. */
export async function reviveChange(
  project: Project,
  target: string,
  { signal }: { signal?: AbortSignal } = {},
): Promise<Abandoned> {
  const set = await findChangeSet(project, target);
  if (!set.ref.branch) return inCheckout(set, "revive", signal);
  if (set.merged || !(set.abandoned || set.orphaned)) throw notAbandoned(set);
  // An earlier attempt may have been killed before it wrote the files.
  if (set.worktree) await waitForIndex(set.worktree);
  if (set.worktree && !existsSync(join(set.worktree.gitDir, "index")))
    await writeCheckout(project.repo, set.worktree);
  await rebuildWorktree(project, set.ref, { commit: (await branchRange(set)).tip, start: set.start, signal });
  await recordState(project, refOf(set.ref), { abandoned: undefined, orphaned: undefined });
  return resultOf(set);
}

const notAbandoned = ({ name }: ChangeSet) =>
  new UserError(
    "not-abandoned",
    `the change set of ${name} is not abandoned`,
    `see \`skein change status ${name}\``,
  );

async function inCheckout(
  set: ChangeSet,
  request: "abandon" | "revive",
  signal?: AbortSignal,
): Promise<Abandoned> {
  const { project, session } = set;
  if (!session)
    throw usageError(
      "not-isolated",
      `${set.name} worked in your own checkout, and only a session's changes can be undone there`,
      "name one of its sessions",
    );
  const finished = justFinished(project, "rewind", session.header.id);
  if (finished?.request === request && (request === "abandon") === Boolean(set.abandoned))
    return resultOf(set, finished);
  if (request === "abandon") assertUnfinished(set);
  else if (!set.abandoned) throw notAbandoned(set);
  return withSession(project, session.header.id, async (owned) => {
    if (owned.entries.length > 0) return resultOf(set, await rewindOwned(owned, request, { signal }));
    await markAbandoned(
      project,
      owned.header.id,
      request === "abandon" ? new Date().toISOString() : undefined,
    );
    return resultOf(set);
  });
}
