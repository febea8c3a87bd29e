import {
  type EnabledSchedule,
  type ScheduleFiring,
  schedulesOf,
  updateSchedule,
} from "../../../gitstore/config/enabled-schedules.js";
import { lastArrival } from "../../../gitstore/config/fetched-marks.js";
import { digestOf, refuseInsideAgentShell } from "../../../gitstore/config/trust-store.js";
import { mainCheckout } from "../../../gitstore/git/repository.js";
import type { Project } from "../../../gitstore/record/project.js";
import { readRun } from "../../../gitstore/runs/read-run.js";
import { usageError } from "../../../model/base/errors.js";
import type { RunStatus } from "../../../model/run/run.js";
import { validWorkflow } from "../../../model/workflow/check-workflow.js";
import { nextDue } from "../../../model/workflow/timetable.js";
import {
  assertWorkflowTrusted,
  type LoadedWorkflow,
  listWorkflows,
  loadWorkflow,
} from "../../workflow/load-workflow.js";

export interface ScheduleRow {
  workflow: string;
  schedule: string;
  timezone?: string;
  enabled: boolean;
  /** Why it turned itself off. */
  off?: string;
  /** In the past while a due time waits for a tick. */
  next?: string;
  last?: ScheduleFiring & { status?: RunStatus };
}

const committedDigest = ({ sources }: LoadedWorkflow) =>
  digestOf(sources.committed.map(({ digest }) => digest));

/** Whether the workflow differs from the enabled one by more than this user's own edits on the desk. */
export function changedElsewhere(project: Project, stored: EnabledSchedule, loaded: LoadedWorkflow): boolean {
  if (loaded.sources.stored.some((path) => (lastArrival(project, path) ?? "") > stored.enabled)) return true;
  // Nothing tells who changed a committed file.
  return loaded.workflow !== undefined && committedDigest(loaded) !== stored.committed;
}

export const CHANGED_ELSEWHERE = "the workflow was changed elsewhere";

/** The workflows that have a schedule, and those that had one when they were enabled. */
export async function listSchedules(project: Project): Promise<ScheduleRow[]> {
  const stored = new Map(schedulesOf(project.repo).map((schedule) => [schedule.workflow, schedule]));
  const workflows = new Map((await listWorkflows(project)).map((loaded) => [loaded.name, loaded]));
  const rows: ScheduleRow[] = [];
  for (const workflow of [...new Set([...workflows.keys(), ...stored.keys()])].sort()) {
    const [own, loaded] = [stored.get(workflow), workflows.get(workflow)];
    const timetable = loaded?.timetable ?? own?.timetable;
    if (!timetable) continue;
    const off =
      own?.off ?? (own && loaded && changedElsewhere(project, own, loaded) ? CHANGED_ELSEWHERE : undefined);
    const enabled = own !== undefined && !off;
    const next = enabled ? nextDue(timetable, new Date(own.since))?.toISOString() : undefined;
    const last = own?.last && { ...own.last, status: await statusOf(project, own.last.run) };
    rows.push({ workflow, ...timetable, enabled, off, next, last });
  }
  return rows;
}

/** Undefined for a run that was deleted. */
export async function statusOf(project: Project, run: string | undefined): Promise<RunStatus | undefined> {
  return run ? (await readRun(project, run).catch(() => undefined))?.state.status : undefined;
}

/** Lets a workflow's schedule start runs in this clone, from now on. */
export async function enableSchedule(project: Project, name: string): Promise<ScheduleRow> {
  refuseInsideAgentShell("enabling a schedule");
  const { repo } = project;
  const loaded = await loadWorkflow(project, { named: name });
  const { worktree, inputs } = validWorkflow(loaded);
  const { timetable, file, name: workflow } = loaded;
  const refuse = (problem: string, hint: string) => usageError("not-schedulable", `${file} ${problem}`, hint);
  if (!timetable) throw refuse("has no schedule", 'add `on: { schedule: "0 3 * * *" }`');
  if (!worktree) throw refuse("does not say which worktree it works in", "add `worktree: new`");
  const missing = inputs.find(({ required }) => required);
  if (missing)
    throw refuse(`needs the input "${missing.name}", which nobody is there to give`, "give it a default");
  await assertWorkflowTrusted(project, loaded);
  const now = new Date();
  await updateSchedule(repo, workflow, async (stored) => ({
    workflow,
    path: mainCheckout(repo) ?? repo.root,
    timetable,
    committed: committedDigest(loaded),
    enabled: now.toISOString(),
    since: now.toISOString(),
    last: stored?.last,
    run: stored?.run,
  }));
  return { workflow, ...timetable, enabled: true, next: nextDue(timetable, now)?.toISOString() };
}

/** A run that it has started goes on. */
export async function disableSchedule(project: Project, name: string): Promise<{ workflow: string }> {
  const known = schedulesOf(project.repo).some(({ workflow }) => workflow === name);
  const workflow = known ? name : (await loadWorkflow(project, { named: name })).name;
  await updateSchedule(project.repo, workflow, async () => undefined);
  return { workflow };
}
