export interface ChangedFile {
  path: string;
  status: "added" | "modified" | "deleted" | "renamed";
  /** The old name of a renamed file. */
  from?: string;
  /** Counts of lines; absent for a binary file. */
  added?: number;
  removed?: number;
}

export type ChangeState = "open" | "merged" | "abandoned" | "orphaned";

/** What a change set holds in one repository. */
export interface WorkStatus {
  worktree: string;
  worktreePath: string | null;
  /** Null in the user's own checkout. */
  branch: string | null;
  base: string | null;
  files: ChangedFile[];
  uncommitted: string[];
  /** Files that an update left to be resolved. */
  unresolved: string[];
  /** Files that would conflict if it were merged now. */
  conflicts: string[];
  ahead: number;
  behind: number;
  pullRequest?: string;
}

export interface ChangeStatus extends WorkStatus {
  title: string;
  state: ChangeState;
  sessions: string[];
  /** The commit that brought it into its base. */
  mergedAs?: string;
  design?: WorkStatus;
}

export interface WorktreeRow {
  id: string;
  name: string;
  path: string;
  branch: string | null;
  base: string | null;
  /** `yours` is a checkout that skein did not make. */
  state: "open" | "merged" | "yours";
  current: boolean;
  sessions: string[];
}

export interface BlamedLine {
  line: number;
  text: string;
  /** Null for a line that is not committed yet. */
  commit: string | null;
  author: string;
  /** Null for a line that no session wrote. */
  session: string | null;
  title?: string;
  /** Absent where a shell run wrote it, or only the session is known. */
  turn?: number;
  entry?: string;
  /** The message, or the command after `!`. */
  asked?: string;
  answer?: string;
  agent?: string;
  model?: string;
  at?: string;
}
