import { recordPath } from "../../model/ids.js";
import { nameSome } from "../../model/name-some.js";
import { parseSegmentName, RUN_FILES } from "../../model/run/format-run.js";
import type { Attempt, Decision, Run } from "../../model/run/run.js";
import { parseDecision, parseGraph, parseRunHeader, parseSegment } from "../../model/run/run-files.js";
import { RunState } from "../../model/run/run-state.js";
import { messageOf, UserError, usageError } from "../../model/user-error.js";
import { asText } from "../../model/workflow/values.js";
import type { Project } from "../project.js";
import { findId } from "../record/find-id.js";
import type { RecordView } from "../record/record-view.js";
import { warnOnce } from "../warn-once.js";
import { interruptionEvents } from "./interruption.js";
import { type JournalLine, liveRunFiles, logsIn, type StoredRun, unsavedRun } from "./journal.js";

export type { StoredRun };

/** The run that this id or prefix names, as of this moment: the record and then the journal. */
export async function readRun(project: Project, prefix: string): Promise<StoredRun> {
  const id = await findId(project, "runs", prefix);
  const files = liveRunFiles(project.repo, id);
  // In this order nothing is missed when the owner commits and leaves between two looks.
  const owned = files.owner() !== undefined;
  const { events: lines } = files.readJournal();
  const run = await readWithJournal(project, id, lines);
  if (!run)
    throw usageError(
      "unknown-run",
      `run ${id} has not started, or has no ${RUN_FILES.header}`,
      "see `skein run list`",
    );
  run.live = owned || files.owner() !== undefined;
  if (!run.live && lines.length > 0)
    for (const event of interruptionEvents(run.state, lines)) run.state.apply(event);
  return run;
}

export async function readWithJournal(
  project: Project,
  id: string,
  lines: readonly JournalLine[],
): Promise<StoredRun | undefined> {
  const frozen = lines.find((line) => "frozen" in line)?.frozen;
  const run =
    (await readStoredRun(project, await project.record.view(), id)) ?? (frozen && unsavedRun(frozen));
  for (const line of lines)
    if ("event" in line && line.position === run?.state.events.length) run.state.apply(line.event);
  return run;
}

/** Only what the record holds. */
export async function readStoredRun(
  project: Project,
  view: RecordView,
  id: string,
): Promise<StoredRun | undefined> {
  const folder = recordPath("runs", id);
  const [headerPath, graphPath] = [`${folder}/${RUN_FILES.header}`, `${folder}/${RUN_FILES.graph}`];
  const [headerText, graphText, files] = await Promise.all([
    view.readText(headerPath),
    view.readText(graphPath),
    view.list(`${folder}/events`),
  ]);
  if (headerText === undefined) return undefined;
  const header = { ...parseRunHeader(headerPath, headerText), id };
  const workflow = parseGraph(graphPath, graphText ?? "");
  const state = new RunState(header, workflow);
  const segments = await Promise.all(
    files.map(async ({ name, oid }) => ({
      name,
      ...parseSegmentName(name),
      text: await view.objects.text(oid),
    })),
  );
  // At each position a takeover comes first, since it ends the tenure that would have gone on.
  segments.sort((a, b) => (a.position ?? 0) - (b.position ?? 0) || Number(!a.ended) - Number(!b.ended));
  let tenure = id;
  const leftOut: typeof segments = [];
  for (const segment of segments) {
    const path = `${folder}/events/${segment.name}`;
    if (segment.position !== state.events.length || (segment.ended ?? segment.tenure) !== tenure) {
      leftOut.push(segment);
      continue;
    }
    tenure = segment.tenure ?? tenure;
    try {
      for (const event of parseSegment(path, segment.text)) state.apply(event);
    } catch (error) {
      throw error instanceof UserError
        ? error
        : new UserError("damaged-run", `${path}: ${messageOf(error)}`, "see `git log skein/state`");
    }
  }
  if (leftOut.length > 0) warnOnce(project, leftOutWarning(id, leftOut));
  return { header, workflow, state, live: false, committed: state.events.length, tenure };
}

function leftOutWarning(id: string, segments: readonly { name: string; text: string }[]): string {
  const pathOf = (name: string) => `${recordPath("runs", id)}/events/${name}`;
  const events = segments.flatMap(({ name, text }) => parseSegment(pathOf(name), text));
  const nodes = new Set(events.flatMap((event) => (event.kind === "started" ? event.node : [])));
  const repeated =
    nodes.size > 0 ? `; it also ran ${nameSome([...nodes])}, so check for work done twice` : "";
  const paths = segments.map(({ name }) => pathOf(name));
  return `run ${id} was taken over from a clone that had carried it on without syncing${repeated}. What that clone did does not count, and is kept in ${nameSome(paths)}`;
}

/** What an attempt printed, or has printed so far. */
export async function readAttemptLog(project: Project, run: Run, attempt: Attempt): Promise<string> {
  const { id } = run.header;
  if (!attempt.end)
    return logsIn(liveRunFiles(project.repo, id).readJournal().events).get(attempt.number) ?? "";
  const { output, logFile } = attempt.end;
  // A log that only repeats the output is not stored.
  const log = attempt.end.log ?? (output && !attempt.asks ? `${asText(output)}\n` : "");
  return (
    (logFile && (await (await project.record.view()).readText(`${recordPath("runs", id)}/${logFile}`))) || log
  );
}

/** The earliest decision that another clone recorded for each attempt; a rejection outweighs an approval. */
export async function readDecisions(project: Project, id: string): Promise<Map<number, Decision>> {
  const view = await project.record.view();
  const found: [number, Decision][] = [];
  for (const [path, { name, oid }] of await view.files(`${recordPath("runs", id)}/decisions`)) {
    try {
      found.push([Number.parseInt(name, 10), parseDecision(path, await view.objects.text(oid))]);
    } catch (error) {
      project.warn(`${messageOf(error)}; this decision is left out`);
    }
  }
  return new Map(
    found.sort(([, a], [, b]) => a.verdict.localeCompare(b.verdict) || b.at.localeCompare(a.at)),
  );
}
