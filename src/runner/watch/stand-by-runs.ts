import { cloneId } from "../../gitstore/runs/clone-id.js";
import type { RunSummary } from "../../model/run/run.js";
import type { WatchContext } from "./watch-context.js";

/** Takes over this clone's runs that wait at a gate with no process, so that an approval carries them on. */
export function runStandby({
  project,
  signal,
  track,
  emit,
}: WatchContext): (runs: readonly RunSummary[]) => void {
  // Each state of a run is tried once, so that one which cannot be taken over is not tried for ever.
  let tried = new Map<string, string>();
  const standBy = async ({ header }: RunSummary) => {
    const { resumeRun } = await import("../workflow/steer-run.js");
    const { state } = await resumeRun(project, header.id, { unattended: true, waitAtGates: true, signal });
    if (state.status !== "waiting")
      emit({ kind: "run", run: header.id, title: header.title, status: state.status });
  };
  return (runs) => {
    const idle = runs.filter(
      (run) => run.status === "waiting" && !run.live && run.owner === cloneId(project.repo),
    );
    for (const run of idle) if (!signal.aborted && tried.get(run.header.id) !== run.tree) track(standBy(run));
    tried = new Map(idle.map(({ header, tree }) => [header.id, tree]));
  };
}
