import type { ActiveTurn } from "../turn/active-turn.js";

/** The turn that is waiting for each running subagent, by the subagent's session id. */
export const parentTurns = new Map<string, ActiveTurn>();
