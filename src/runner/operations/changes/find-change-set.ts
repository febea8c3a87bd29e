import type { Branch, ChangeSet } from "../../../gitstore/changes/change-set.js";
import { findDesignBranch } from "../../../gitstore/changes/design-branch.js";
import { sessionsIn } from "../../../gitstore/changes/record-state.js";
import { refreshChangeSets } from "../../../gitstore/changes/refresh-change-sets.js";
import { syncDesk } from "../../../gitstore/desk/sync-desk.js";
import { findUnit } from "../../../gitstore/live/find-id.js";
import type { Project } from "../../../gitstore/record/project.js";
import { latestSession } from "../../../gitstore/sessions/list-sessions.js";
import { readSession } from "../../../gitstore/sessions/read-session.js";
import {
  listRegistrations,
  mergeOf,
  registrationOf,
  type StateFields,
} from "../../../gitstore/worktrees/registry.js";
import {
  currentWorktree,
  findWorktreeById,
  isNamed,
  listWorktrees,
} from "../../../gitstore/worktrees/worktree.js";
import { codeOf, UserError, usageError } from "../../../model/base/errors.js";
import { runTrailer, sessionTrailer, TRAILERS } from "../../../model/changes/change-status.js";
import type { SessionHeader, WorktreeRef } from "../../../model/session/entry.js";
import type { Session } from "../../../model/session/session.js";
import { recoverCheckouts } from "../recovery/recover.js";

/** `target` is a worktree's name, or a session's or run's id. Default: this skein worktree, else the latest session. */
export async function findChangeSet(project: Project, target?: string): Promise<ChangeSet> {
  await recoverCheckouts(project);
  // A saved edit of `notSecrets` decides which files can be committed.
  await syncDesk(project);
  const work = await resolveTarget(project, target);
  const { ref, session } = work;
  await refreshChangeSets(project, ref.id);
  return changeSetOf(
    project,
    work,
    session && !ref.branch ? [session.header] : await sessionsIn(project, ref.id),
  );
}

/** Only reads. `neighbours` are the sessions in its worktree. */
export async function changeSetOf(
  project: Project,
  { ref, session, run }: NamedWork,
  neighbours: readonly SessionHeader[],
): Promise<ChangeSet> {
  const known = registrationOf(project.repo, ref.id);
  const sessions = neighbours.filter(({ origin }) => ref.branch || !run || origin?.run === run.id);
  const header = sessions.find(({ id }) => id === session?.header.id) ?? sessions[0];
  const field = <Key extends keyof StateFields>(key: Key) => known?.[key] ?? header?.[key];
  return {
    project,
    ref: known?.ref ?? ref,
    worktree: findWorktreeById(project.repo, ref.id),
    start: known?.start ?? run?.start ?? header?.start,
    merged: mergeOf(header, known),
    abandoned: field("abandoned"),
    orphaned: field("orphaned"),
    pullRequest: field("pullRequest"),
    name: session?.header.id ?? run?.id ?? ref.name,
    title:
      run?.title ?? (session || header?.origin?.kind !== "workflow" ? header?.title : undefined) ?? ref.name,
    sessions,
    session,
    run: run?.id,
    design: await findDesignBranch(project, ref.id),
  };
}

export interface NamedWork {
  ref: WorktreeRef;
  session?: Session;
  run?: { id: string; title: string; start?: string };
}

async function resolveTarget(project: Project, target: string | undefined): Promise<NamedWork> {
  const { repo } = project;
  const ofSession = async (id: string) => {
    const session = await readSession(project, id);
    return { ref: session.header.worktree, session };
  };
  if (target === undefined) {
    const current = currentWorktree(repo);
    if (current.branch) return { ref: current };
    const latest = await latestSession(project).catch((error) => {
      if (codeOf(error) !== "no-session") throw error;
      throw usageError(
        "no-session",
        "no session has worked in this checkout",
        "name a session, run or worktree; see `skein session list`",
      );
    });
    return ofSession(latest);
  }
  const removed = listRegistrations(repo)
    .filter(({ ref }) => ref.branch)
    .sort((a, b) => (b.abandoned ?? b.orphaned ?? "").localeCompare(a.abandoned ?? a.orphaned ?? ""));
  const ref = [...listWorktrees(repo), ...removed.map(({ ref }) => ref)].find((ref) => isNamed(ref, target));
  if (ref?.branch) return { ref };
  if (ref)
    throw usageError(
      "not-isolated",
      `${target} is your own checkout, where each session has its own change set`,
      "name the session",
    );
  const { id, collection } = await findUnit(project, target).catch((error) => {
    if (codeOf(error) !== "unknown-id") throw error;
    throw usageError(
      "unknown-change-set",
      `no session, run or worktree is called "${target}"`,
      "see `skein session list` or `skein worktree list`",
    );
  });
  if (collection === "sessions") return ofSession(id);
  const { header, state } = await (await import("../../../gitstore/runs/read-run.js")).readRun(project, id);
  if (!header.worktree.branch && (await import("../../../model/run/run-queries.js")).ranCommands(state))
    project.warn(
      `run ${id} worked in your own checkout, so this leaves out what its commands changed; \`git status\` shows that`,
    );
  return { ref: header.worktree, run: header };
}

export function trailersOf({ sessions, session, run }: ChangeSet): Record<string, string> {
  const id = session?.header.id ?? (sessions.length === 1 ? sessions[0]?.id : undefined);
  return { ...(id && sessionTrailer(id)), ...(run && runTrailer(run)) };
}

const SESSIONS_NAMED = 50;

/** The message of a commit made in the user's name. Its trailers lead back to the record. */
export function userMessageOf(set: ChangeSet, message?: string): { message: string; trailers: string[] } {
  const runs = new Set([set.run, ...set.sessions.map(({ origin }) => origin?.run)].filter(Boolean));
  return {
    message: message?.trim() || set.title,
    trailers: [
      ...set.sessions.slice(0, SESSIONS_NAMED).map(({ id }) => `${TRAILERS.sessions}: ${id}`),
      ...[...runs].map((id) => `${TRAILERS.runs}: ${id}`),
    ],
  };
}

export function assertUnfinished(set: ChangeSet): void {
  if (set.merged)
    throw new UserError(
      "change-merged",
      `the change set of ${set.name} is already merged`,
      "start a new session",
    );
  if (set.abandoned)
    throw new UserError(
      "change-abandoned",
      `the change set of ${set.name} was abandoned`,
      `run \`skein change abandon --undo ${set.name}\` first`,
    );
}

/** Refuses what is finished, or is not on a skein branch. `verb` is such as "merge". */
export function assertOpenBranch(set: ChangeSet, verb: string): void {
  assertUnfinished(set);
  if (set.ref.branch) return;
  throw new UserError(
    "not-isolated",
    `${set.name} worked in your own checkout, so it has no branch to ${verb}`,
    `commit its files with \`skein change commit ${set.name}\`, or move on to a branch with \`skein session fork\``,
  );
}

export function baseOf({ ref }: Branch): string {
  if (ref.base !== undefined) return ref.base;
  throw new UserError(
    "no-base",
    `${ref.branch} was made where no base branch could be told`,
    "name one with --into",
  );
}
