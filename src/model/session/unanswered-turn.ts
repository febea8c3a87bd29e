import { usageError } from "../user-error.js";
import { currentConversation } from "./conversations.js";
import { type Entry, repliesOf, type Turn, turnsOf } from "./entry.js";
import type { Session } from "./session.js";

/** The turn that a retry repeats: the latest one, if it did not complete. */
export function unansweredTurn({ header, entries }: Session): Turn {
  const last = turnsOf(currentConversation(entries)).at(-1);
  if (last && last.status !== "completed") return last;
  throw usageError(
    "nothing-to-retry",
    `session ${header.id} has no failed or stopped message to send again`,
    "send a new message",
  );
}

/** The model said nothing, so sending the same message again is the way on. */
export function failedOutright(entry: Entry): boolean {
  return entry.kind === "turn" && entry.status === "failed" && repliesOf(entry).length === 0;
}
