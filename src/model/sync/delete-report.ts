export interface Deleted {
  kind: "session" | "run";
  id: string;
  /** Absent for one that had been deleted already. */
  title?: string;
}

/** Something that a purge leaves alone, although it holds part of what was purged. */
export interface RemainingCopy {
  kind: "session" | "run" | "ref";
  name: string;
  holds: string;
}

export interface DeleteReport {
  deleted: Deleted[];
  purged: boolean;
  /** Set if any of it was shared: it stays there until the next sync. */
  remote?: string;
  copies: RemainingCopy[];
}
