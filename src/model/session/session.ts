import type { Entry, SessionHeader } from "./entry.js";
import type { Totals } from "./totals.js";

export interface Session {
  header: SessionHeader;
  entries: Entry[];
  /** Files that could not be read in full. */
  warnings: string[];
}

/** Computed from who owns the session right now; never stored. */
export type Liveness = "running" | "blocked" | "idle";

export interface SessionSummary {
  header: SessionHeader;
  totals: Totals;
  /** The id of the session's tree in the record: it changes whenever the session does. */
  tree: string;
}
