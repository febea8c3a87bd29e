import type { Entry, SessionHeader } from "./entry.js";
import type { Meter } from "./meter.js";
import type { SessionRow } from "./session-row.js";

export interface SessionDetails {
  header: SessionHeader;
  entries: Entry[];
  row: SessionRow;
  /** Every agent that has taken part. */
  agents: string[];
  /** Its cost includes that of subagents. */
  meter: Meter;
  /** The id of the entry that is still being written. */
  running?: string;
  question?: string;
  /** Absent when this clone does not have the worktree. */
  worktreePath?: string;
}
