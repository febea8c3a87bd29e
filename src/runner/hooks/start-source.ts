import { currentConversation } from "../../model/session/conversations.js";
import { turnsOf } from "../../model/session/entry.js";
import type { ActiveTurn } from "../turn/active-turn.js";

const takenUp = new Set<string>();

/** Why SessionStart is due: the context is fresh, or this process has not had the session before. */
export function startSource({ session }: ActiveTurn): "startup" | "clear" | "compact" | "resume" | undefined {
  const resumed = takenUp.has(session.header.id) ? undefined : "resume";
  takenUp.add(session.header.id);
  const conversation = currentConversation(session.entries);
  const last = conversation.findLast(
    (entry) => entry.kind === "compaction" || (entry.kind === "turn" && entry.status !== "blocked"),
  );
  if (last) return last.kind === "compaction" ? "compact" : resumed;
  if (turnsOf(conversation).some(({ steps }) => steps.some(({ kind }) => kind === "reply"))) return resumed;
  return turnsOf(session.entries).length > turnsOf(conversation).length ? "clear" : "startup";
}
