import type { ActiveTurn } from "../turn/active-turn.js";

/** The turn that is waiting for each running subagent, by the subagent's session id. */
export const parentTurns = new Map<string, ActiveTurn>();

/** The turns above a subagent's, nearest first. */
export function ancestorsOf(turn: ActiveTurn): ActiveTurn[] {
  const parent = parentTurns.get(turn.session.header.id);
  return parent ? [parent, ...ancestorsOf(parent)] : [];
}
