import { setTimeout as sleep } from "node:timers/promises";
import { refuseInsideAgentShell } from "../../../gitstore/config/trust-store.js";
import { syncDesk } from "../../../gitstore/desk/sync-desk.js";
import { isAncestor } from "../../../gitstore/git/object-graph.js";
import { isFromPrune } from "../../../gitstore/git/refusals.js";
import type { Repository } from "../../../gitstore/git/repository.js";
import { findUnit } from "../../../gitstore/live/find-id.js";
import { markUnread } from "../../../gitstore/live/local-state.js";
import { inBatches, type Project, withProgress } from "../../../gitstore/record/project.js";
import { MOST_PRUNES } from "../../../gitstore/record/record-store.js";
import type { RecordView } from "../../../gitstore/record/record-view.js";
import { readRun, readStoredRun } from "../../../gitstore/runs/read-run.js";
import { settlePending } from "../../../gitstore/sync/agreement.js";
import { type CodePush, planCode, pushCode } from "../../../gitstore/sync/code-refs.js";
import { type Pulled, pullRecord } from "../../../gitstore/sync/pull-record.js";
import {
  type DefinitionChoice,
  type PushPlan,
  planPush,
  pushRecord,
  withoutPurges,
} from "../../../gitstore/sync/push-record.js";
import {
  fetchRemote,
  isSameRemote,
  pushUrl,
  type Remote,
  resolveRemote,
} from "../../../gitstore/sync/remote.js";
import {
  addShared,
  readSyncState,
  type SyncState,
  updateSyncState,
  withSyncLock,
} from "../../../gitstore/sync/sync-state.js";
import { type ListedUnit, listDeletedUnits, listUnits } from "../../../gitstore/sync/units.js";
import { messageOf, UserError, usageError } from "../../../model/base/errors.js";
import { COLLECTIONS } from "../../../model/base/ids.js";
import type { CodeItem, Departure, SyncReport } from "../../../model/sync/reports.js";
import { folderOf, nameOf, type RecordUnit, withDescendants } from "../../../model/sync/unit.js";
import { finishPurges, removeTraces } from "./delete-sessions.js";
import { definitionsUsedBy } from "./used-definitions.js";

export { DESK } from "../../../gitstore/config/desk-folder.js";

export interface SyncOptions extends SharingChoices {
  /** Chooses the remote, for this sync and all later ones. */
  remote?: string;
  /** Chooses the remote only if none is chosen yet, and so does not vouch for one that has moved. */
  firstRemote?: string;
  /** Only read. */
  pull?: boolean;
  /** Fetch and report, but change neither record. */
  dryRun?: boolean;
  /** Asked before anything is shared for the first time. Without it, nothing new is. */
  confirm?(departure: Departure): Promise<boolean>;
}

const MOST_ATTEMPTS = 25;
/** A push can be refused just because another is being written. One refused this often with no rival is final. */
const REFUSALS_BELIEVED = 3;
/** A first pull that brings more is a team's past, which nobody means to read through. */
const MOST_FIRST_NEWS = 100;

/** Pulls everything, then pushes what is shared. The only operation that pushes the record. */
export async function syncRecord(project: Project, options: SyncOptions = {}): Promise<SyncReport> {
  const { repo, record } = project;
  if (options.pull && (options.ids?.length || options.all || options.code || options.definitions))
    throw usageError(
      "conflicting-options",
      "--pull only reads, so it cannot share anything",
      "leave out --pull",
    );
  await syncDesk(project);
  return withSyncLock(repo, async () => {
    const chosen = readSyncState(repo).remote;
    const remote = await resolveRemote(
      repo,
      options.remote ?? (chosen ? undefined : options.firstRemote),
      chosen,
    );
    await settlePending(project, "local", (await record.view()).commit);
    const report: SyncReport = {
      status: options.dryRun ? "previewed" : "synced",
      remote: remote.name,
      url: pushUrl(remote),
      ...{ pulled: [], pushed: [], code: [], forks: [], conflicts: [], warnings: [], kept: [], held: [] },
    };
    try {
      await exchangeDespitePrunes(project, remote, options, report);
    } catch (error) {
      // What arrived or left must still be told: turns may have moved to a fork, and code may be public.
      if (!(error instanceof UserError) || report.pulled.length + report.code.length === 0) throw error;
      Object.assign(report, { status: "partial", pushed: [] }).held.push({
        message: error.message,
        hint: error.hint,
      });
    } finally {
      for (const ref of await finishPurges(project))
        report.warnings.push(`${ref} still holds the record from before a purge`);
    }
    report.warnings.push(...(await forksOfPurged(project, report)));
    await warnOfRepeatedWork(project, report);
    for (const { path, error } of (await syncDesk(project)).problems) {
      if (error.code === "definition-conflict") report.conflicts.push(path);
      else report.warnings.push(`${error.message}; it was not synced`);
    }
    return { ...report, conflicts: [...new Set(report.conflicts)], warnings: [...new Set(report.warnings)] };
  });
}

/** Reading a run warns if an owner went on with it, unsynced, while another clone took it over. */
async function warnOfRepeatedWork(project: Project, { pulled }: SyncReport): Promise<void> {
  const view = await project.record.view();
  const updated = pulled.filter(({ kind, change }) => kind === "run" && change === "updated");
  await inBatches(project, "Reading runs", updated, ({ id }) =>
    readStoredRun(project, view, id).catch((error) => project.warn(messageOf(error))),
  );
}

/** Another clone may have shared a fork that was not here to be listed when the session was purged. */
async function forksOfPurged(project: Project, { pushed }: SyncReport): Promise<string[]> {
  const purged = pushed.filter(({ change }) => change === "purged").map(({ id }) => id);
  if (purged.length === 0) return [];
  return (await listUnits(project))
    .filter(({ forkOf = "" }) => purged.includes(forkOf))
    .map(
      ({ id, forkOf }) =>
        `session ${id} is a fork of ${forkOf}, and keeps what it copied; \`skein session delete --purge ${id}\` removes it`,
    );
}

/** `git gc --prune=now` deletes the commits that are being pushed, as no ref here reaches them yet. */
async function exchangeDespitePrunes(
  project: Project,
  remote: Remote,
  options: SyncOptions,
  report: SyncReport,
): Promise<void> {
  for (let prunes = 0; ; prunes++) {
    try {
      return await exchange(project, remote, options, report);
    } catch (error) {
      if (!isFromPrune(messageOf(error)) || prunes === MOST_PRUNES) throw error;
      await project.record.mend();
    }
  }
}

async function exchange(
  project: Project,
  remote: Remote,
  options: SyncOptions,
  report: SyncReport,
): Promise<void> {
  let refused: { tip: string | undefined; times: number; error: UserError } | undefined;
  const scope = definitionScope(options);
  for (let attempt = 1; ; attempt++) {
    const pulled = await pull(project, remote, options, report);
    if (options.pull) return;
    // Code goes once, and first, so that nobody learns of a commit that they cannot fetch.
    const departure = await withProgress(project, "Finding what to send", () =>
      planDeparture(project, remote, pulled, scope, {
        ...options,
        code: options.code && attempt === 1,
      }),
    );
    let { plan } = departure;
    report.pushed = plan.items;
    report.kept = plan.kept;
    report.warnings.push(...plan.warnings);
    if (attempt === 1) report.held = [...plan.held];
    // Until it is pushed, code is listed only in a preview.
    const preview = { ...report, code: departure.code.map(codeItem) };
    if (options.dryRun) return void Object.assign(report, preview);
    if (departure.sharesMore && attempt === 1) {
      refuseInsideAgentShell("sharing a session or run");
      if (!(await options.confirm?.(preview)))
        return void Object.assign(report, preview, { status: "declined" });
    }
    addShared(project.repo, departure.shared);
    // What was agreed to is in the list now, and --all must not reach work that began since.
    options = { ...options, ids: [], all: false };
    for (const push of departure.code) {
      const problem = await pushCode(project, remote, push);
      if (problem) report.held.push(problem);
      else report.code.push(codeItem(push));
    }

    const tip = pulled.merge.fetched.view.commit;
    if (refused && refused.tip !== tip) refused = undefined;
    if (refused && refused.times >= REFUSALS_BELIEVED) {
      if (plan.purges.length === 0) throw refused.error;
      report.held.push({
        message: `the remote's history still holds ${plan.purges.map(nameOf).join(", ")}: ${refused.error.message}`,
        hint: "allow forced updates of refs/skein/state there, and sync again",
      });
      plan = await withoutPurges(pulled, plan);
      report.pushed = plan.items;
    }
    const error = await pushRecord(pulled, remote, plan);
    if (!error) return;
    refused = { tip, times: (refused?.times ?? 0) + 1, error };
    if (attempt >= MOST_ATTEMPTS || refused.times > REFUSALS_BELIEVED) throw error;
    await sleep(Math.random() * 50 * attempt);
  }
}

function definitionScope({ all, definitions, ids = [] }: SharingChoices): DefinitionChoice["scope"] {
  if (all || definitions) return "all";
  return ids.length > 0 ? "used" : "known";
}

const codeItem = ({ branch, ref, commits }: CodeItem): CodeItem => ({ branch, ref, commits });

async function pull(
  project: Project,
  remote: Remote,
  { dryRun = false }: SyncOptions,
  report: SyncReport,
): Promise<Pulled> {
  const { repo } = project;
  const fetched = await fetchRemote(project, remote);
  let state = readSyncState(repo);
  if (isSameRemote(remote, state.remote)) {
    await settlePending(project, "remote", fetched.commit);
    state = readSyncState(repo);
  } else {
    state = await stateForNewRemote(repo, state, remote, fetched);
    if (!dryRun) updateSyncState(repo, state);
  }
  const pulled = await withProgress(project, "Merging what was fetched", () =>
    pullRecord(project, fetched, state, dryRun),
  );
  const { report: news, conflicts } = pulled.merge;
  report.pulled = report.pulled.concat(news.pulled);
  report.forks.push(...news.forks);
  report.warnings = report.warnings.concat(news.warnings);
  report.conflicts.push(...Object.keys(conflicts));
  if (dryRun) return pulled;
  if (state.agreed || news.pulled.length <= MOST_FIRST_NEWS)
    for (const { id, entries } of news.pulled) if (entries) markUnread(repo, id);
  const deleted = news.pulled.filter(({ kind, change }) => kind !== "definition" && change === "deleted");
  await removeTraces(
    project,
    deleted.map(({ id }) => id),
  );
  return pulled;
}

/** Sharing with one remote is not sharing with another: only what the new one already has stays shared. */
async function stateForNewRemote(
  repo: Repository,
  before: SyncState,
  remote: Remote,
  fetched: RecordView,
): Promise<SyncState> {
  const shared: string[] = [];
  for (const id of before.shared) {
    for (const collection of COLLECTIONS)
      if (await fetched.find(folderOf({ collection, id }))) shared.push(id);
  }
  const continues =
    before.agreed && fetched.commit && (await isAncestor(repo, before.agreed.tip, fetched.commit));
  return { remote, shared, agreed: continues ? before.agreed : undefined, pending: undefined };
}

export interface SharingChoices {
  /** Sessions or runs, by id or prefix, to share from now on with their children. */
  ids?: readonly string[];
  /** Share every session, run and definition that exists now. */
  all?: boolean;
  /** Send every agent, workflow and setting, also those that nothing shared has used. */
  definitions?: boolean;
  /** Also send the skein branches of all that is shared. */
  code?: boolean;
}

export interface PlannedDeparture {
  shared: Set<string>;
  /** Something in `shared` has not been agreed to before. */
  sharesMore: boolean;
  plan: PushPlan;
  code: CodePush[];
}

async function planDeparture(
  project: Project,
  remote: Remote,
  pulled: Pulled,
  scope: DefinitionChoice["scope"],
  { ids = [], all, code }: SharingChoices,
): Promise<PlannedDeparture> {
  const units = all || ids.length > 0 || pulled.merge.shared.size > 0 ? await listUnits(project) : [];
  const named = all ? units : await findToShare(project, ids);
  const byId = new Map(units.map((unit) => [unit.id, unit]));
  // A deleted session shares no more children.
  const before = withDescendants(
    [...pulled.merge.shared].filter((id) => byId.has(id)),
    units,
  );
  for (const id of pulled.merge.shared) before.add(id);
  const shared = new Set([
    ...before,
    ...withDescendants(
      named.map(({ id }) => id),
      units,
    ),
  ]);
  const plan = await planPush(pulled, shared, {
    scope,
    usedBy: (leaving) => definitionsUsedBy(project, pulled.view, leaving),
  });
  for (const item of plan.items) item.title = byId.get(item.id)?.title;
  const sharesMore = shared.size > before.size;
  if (!code) return { shared, sharesMore, plan, code: [] };

  const sharedUnits = units.filter(({ id }) => shared.has(id));
  const worktrees = await worktreesOf(project, sharedUnits);
  const { pushes, held } = await planCode(project, remote, worktrees, (id) => shared.has(id) && byId.has(id));
  plan.held.push(...held);
  return { shared, sharesMore, plan, code: pushes };
}

async function findToShare(project: Project, prefixes: readonly string[]): Promise<RecordUnit[]> {
  const gone = prefixes.length > 0 ? await listDeletedUnits(project) : [];
  const units = await Promise.all(prefixes.map((prefix) => findUnit(project, prefix, gone)));
  const deleted = units.find((unit) => gone.some(({ id }) => id === unit.id));
  if (!deleted) return units;
  throw usageError("deleted", `${nameOf(deleted)} was deleted, here or in another clone`, "sync without it");
}

async function worktreesOf(project: Project, units: readonly ListedUnit[]): Promise<Set<string>> {
  const ids = new Set(units.map(({ worktree }) => worktree.id));
  for (const { collection, id, worktree } of units) {
    if (collection !== "runs" || !worktree.branch) continue;
    for (const slice of (await readRun(project, id)).state.worktrees.values()) ids.add(slice.id);
  }
  return ids;
}
