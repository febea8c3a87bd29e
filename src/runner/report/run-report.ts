import type { Project } from "../../gitstore/project.js";
import { readAttemptLog, readRun } from "../../gitstore/runs/read-run.js";
import { capText } from "../../model/capped-text.js";
import { recordPath } from "../../model/ids.js";
import type { Run } from "../../model/run/run.js";
import type { SessionRow } from "../../model/session/session-row.js";
import type { RunReport } from "../../render/html/run/run-page.js";

/** Characters of one log, and of all a run's logs together; `skein run logs` has the rest. */
const LOG_ROOM = { each: 200_000, all: 4_000_000 };

export async function readRunReport(
  project: Project,
  id: string,
  sessions: SessionRow[],
): Promise<RunReport> {
  const run = await readRun(project, id);
  const printed = run.state.attempts.filter(
    ({ end }) => !end || end.log || end.logFile || (end.output && end.exitCode !== undefined),
  );
  const room = Math.min(LOG_ROOM.each, LOG_ROOM.all / printed.length);
  const logs = new Map<number, string>();
  for (const attempt of printed) {
    const log = await readAttemptLog(project, run, attempt);
    if (log) logs.set(attempt.number, capText(log, room));
  }
  const folder = `${recordPath("runs", id)}/artifacts`;
  const files = await (await project.record.view()).files(folder);
  const artifacts = [...files.keys()].map((path) => path.slice(folder.length + 1));
  return { ...run, logs, sessions, artifacts, patch: await runPatch(project, run) };
}

/** Up to where the run left its branch, which may have moved on since. */
async function runPatch(project: Project, { header, state }: Run): Promise<string | undefined> {
  const [from, to] = [header.start, state.heads[header.worktree.id]];
  if (!from || !to || from === to) return undefined;
  const { redactedPatch } = await import("../../gitstore/changes/session-patch.js");
  return redactedPatch(project, { repo: project.repo, from, to }, header.worktree.id);
}
