import { newId, recordPath } from "../../model/ids.js";
import { oneLine } from "../../model/one-line.js";
import {
  formatFields,
  formatGraph,
  formatSegment,
  RUN_FILES,
  segmentName,
} from "../../model/run/format-run.js";
import { RUN_LIMITS } from "../../model/run/limits.js";
import type { Attempt, Decision, Run, RunEvent } from "../../model/run/run.js";
import { attemptLabel } from "../../model/run/run-queries.js";
import { alreadyRedacted, type Redacted, safe } from "../../model/secrets/redacted.js";
import { runTrailer } from "../../model/trailers.js";
import type { Project } from "../project.js";
import type { Change, FileChange } from "../record/write-commit.js";
import type { Repository } from "../repository.js";
import { cloneId } from "./clone-id.js";
import { interruptionEvents } from "./interruption.js";
import type { StoredRun } from "./read-run.js";

/** Keeps a segment far below the record's limit for one file. */
const SEGMENT_CHARACTERS = 4_000_000;

function runChange({ header }: Run, what: string, files: ReadonlyMap<string, FileChange>): Change {
  const folder = recordPath("runs", header.id);
  return {
    subject: safe`Run of "${oneLine(header.title, 40)}": ${alreadyRedacted(what)}`,
    trailers: runTrailer(header.id),
    files: new Map([...files].map(([path, content]) => [`${folder}/${path}`, content])),
  };
}

/** Commits the events that the record lacks, and any `extra` files of the run's folder. */
export async function commitRun(
  project: Project,
  run: StoredRun,
  extra: ReadonlyMap<string, FileChange> = new Map(),
): Promise<void> {
  const events = run.state.events.slice(run.committed);
  const files = new Map(extra);
  if (run.frozen) {
    files.set(RUN_FILES.header, formatFields(run.header));
    files.set(RUN_FILES.source, run.frozen.source);
    files.set(RUN_FILES.graph, formatGraph(run.workflow));
  }
  let segment = { start: run.committed, text: safe`` };
  for (const [index, event] of events.entries()) {
    if (segment.text.length > SEGMENT_CHARACTERS) segment = { start: run.committed + index, text: safe`` };
    segment.text = alreadyRedacted(segment.text + formatSegment([withLogFile(run, event, files)]));
    files.set(`events/${segmentName(segment.start, run.tenure)}`, segment.text);
  }
  const change = runChange(run, describe(run, events), files);
  if (files.size > 0) await project.record.commit(() => change);
  run.committed += events.length;
  run.frozen = undefined;
}

function withLogFile(
  { header, state, tenure }: StoredRun,
  event: RunEvent,
  files: Map<string, FileChange>,
): RunEvent {
  if (event.kind !== "ended" || !event.log || event.log.length <= RUN_LIMITS.inlineLog) return event;
  // An earlier owner that had not synced may have used this number too.
  const owner = tenure === header.id ? "" : `-${tenure}`;
  const logFile = `logs/${event.attempt}-${state.attempt(event.attempt).node}${owner}.log`;
  files.set(logFile, event.log);
  return { ...event, log: undefined, logFile };
}

function describe({ state }: Run, events: readonly RunEvent[]): string {
  const ended = events.filter((event) => event.kind === "ended");
  const steps = ended
    .slice(0, 3)
    .map(
      ({ attempt, outcome, decision }) =>
        `${attemptLabel(state.attempt(attempt))} ${decision?.verdict ?? outcome}`,
    );
  const progress = ended.length > steps.length ? `${ended.length} attempts ended` : steps.join(", ");
  const status = state.status === "running" && ended.length > 0 ? "" : state.status;
  return status && progress ? `${status} (${progress})` : status || progress;
}

/** Records a decision on a run that another clone owns, for its owner to act on. */
export async function commitDecision(
  project: Project,
  run: Run,
  gate: Attempt,
  decision: Decision,
): Promise<void> {
  const files = new Map<string, Redacted>([
    [`decisions/${gate.number}-${newId()}.yaml`, formatFields(decision)],
  ]);
  await project.record.commit(() => runChange(run, `${gate.node} ${decision.verdict}`, files));
}

/** Makes this clone the run's owner. What the last owner left running counts as interrupted. */
export function takeoverChange(run: StoredRun, repo: Repository): Change {
  const at = new Date().toISOString();
  const events = [
    { kind: "taken", at, clone: cloneId(repo) } as const,
    ...interruptionEvents(run.state, [], at),
  ];
  const name = segmentName(run.committed, newId(), run.tenure);
  return runChange(run, "taken over by another clone", new Map([[`events/${name}`, formatSegment(events)]]));
}
