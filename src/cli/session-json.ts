import { answerOf, turnsOf } from "../model/session/entry.js";
import type { SessionDetails } from "../model/session/session-details.js";

/** What `session show --json` and `session fork --json` print. */
export function sessionJson({
  header,
  entries,
  row,
  agents,
  meter,
  running,
  question,
  worktreePath,
}: SessionDetails) {
  return {
    ...header,
    ...row,
    agents,
    meter,
    question,
    worktreePath: worktreePath ?? null,
    branch: header.worktree.branch ?? null,
    turns: turnsOf(entries).map((turn, index) => ({
      turn: index + 1,
      ...turn,
      text: answerOf(turn),
      status: turn.id === running ? "running" : turn.status,
    })),
    /** The order of the whole chain; turns are given in full above. */
    entries: entries.map((entry) => (entry.kind === "turn" ? { kind: entry.kind, id: entry.id } : entry)),
  };
}
