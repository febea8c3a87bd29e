import type { RunEvent, RunHeader } from "../../model/run/run.js";
import type { Redacted } from "../../model/secrets/redacted.js";
import type { Workflow } from "../../model/workflow/workflow.js";
import { LiveFiles } from "../live/claim.js";
import type { Repository } from "../repository.js";

/** All that a run fixes when it starts. */
export interface FrozenRun {
  header: RunHeader;
  workflow: Workflow;
  /** The workflow's file as it was written. */
  source: Redacted;
}

/** `position` is the event's index in the whole run, so one that is also in the record is not taken twice. */
export type JournalLine =
  { frozen: FrozenRun } | { position: number; event: RunEvent } | { attempt: number; text: Redacted };

export const liveRunFiles = (repo: Repository, id: string) => new LiveFiles<JournalLine>(repo, "runs", id);

/** What each attempt has printed so far, by its number. */
export function logsIn(lines: readonly JournalLine[]): Map<number, string> {
  const logs = new Map<number, string>();
  for (const line of lines)
    if ("text" in line) logs.set(line.attempt, (logs.get(line.attempt) ?? "") + line.text);
  return logs;
}
