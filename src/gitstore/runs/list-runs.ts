import type { RunSummary } from "../../model/run/run.js";
import { summarizeRun } from "../../model/run/run-queries.js";
import { codeOf, messageOf } from "../../model/user-error.js";
import { ObjectCache } from "../cache.js";
import { inBatches } from "../in-batches.js";
import { liveIds } from "../live/claim.js";
import type { Project } from "../project.js";
import { readRun, readStoredRun } from "./read-run.js";

/** Every run, most recently active first. Only those that changed since the last call are read. */
export async function listRuns(project: Project): Promise<RunSummary[]> {
  const live = new Set(liveIds(project.repo, "runs"));
  const view = await project.record.view();
  const cache = new ObjectCache<RunSummary>(project.repo, "run-list");
  const cached = cache.read();
  const shards = await view.list("runs");
  const folders = (await Promise.all(shards.map(({ oid }) => view.objects.tree(oid)))).flat();
  const leaveOut = (id: string) => (error: unknown) => {
    // A run that has only just been claimed has nothing to show yet.
    if (codeOf(error) !== "unknown-run") project.warn(`run ${id} is left out: ${messageOf(error)}`);
    return undefined;
  };
  const resting = folders.filter(({ name }) => !live.has(name));
  const unknown = resting.filter(({ oid }) => !cached.has(oid));
  const read = new Map<string, RunSummary>();
  await inBatches(project, "Reading runs", unknown, async ({ name, oid }) => {
    const run = await readStoredRun(project, view, name).catch(leaveOut(name));
    if (run) read.set(oid, summarizeRun(run, oid));
  });
  const stored = resting.flatMap(({ oid }) => cached.get(oid) ?? read.get(oid) ?? []);
  cache.update(cached, new Map(stored.map((run) => [run.tree, run])));
  const active = await Promise.all([...live].map((id) => readRun(project, id).catch(leaveOut(id))));
  return [...stored, ...active.flatMap((run) => (run ? summarizeRun(run) : []))].sort((a, b) =>
    a.updated < b.updated ? 1 : -1,
  );
}
