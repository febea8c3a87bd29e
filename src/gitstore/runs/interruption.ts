import { capText } from "../../model/capped-text.js";
import { RUN_LIMITS } from "../../model/run/limits.js";
import type { RunEvent } from "../../model/run/run.js";
import type { RunState } from "../../model/run/run-state.js";
import { alreadyRedacted, safe } from "../../model/secrets/redacted.js";
import { type JournalLine, logsIn } from "./journal.js";

/** The events that close a run whose owner died. */
export function interruptionEvents(
  state: RunState,
  lines: readonly JournalLine[],
  at = state.updated,
): RunEvent[] {
  if (state.released) return [];
  const logs = logsIn(lines);
  const ended = [...state.running].map(({ number }): RunEvent => {
    const printed = logs.get(number);
    const log = printed ? alreadyRedacted(capText(printed, RUN_LIMITS.log)) : undefined;
    const reason = safe`skein ended while this was running, so its outcome is unknown`;
    return { kind: "ended", at, attempt: number, outcome: "interrupted", reason, log };
  });
  return [...ended, { kind: "released", at }];
}
