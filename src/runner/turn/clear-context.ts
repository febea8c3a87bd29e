import { readUserConfig } from "../../gitstore/config/user-config.js";
import { isNearLimit } from "../../model/session/context-size.js";
import { currentConversation, repliesOf, turnsOf } from "../../model/session/entry.js";
import type { ActiveTurn } from "./active-turn.js";

/** For a provider that does not say how long it keeps a cache. */
const ASSUMED_CACHE_SECONDS = 3600;

/** Call what this returns before each request. It records a clearing when one is due. */
export function contextClearer(turn: ActiveTurn): (window: number) => void {
  if (readUserConfig().clearContext === false) return () => {};
  const { session, entry, model, context } = turn;
  const lifetime = 1000 * (model.cacheSeconds ?? ASSUMED_CACHE_SECONDS);
  let cached = lastCached(turn);
  return (window) => {
    const fullWindow =
      window < Infinity && isNearLimit([...session.entries, entry], window) ? window : undefined;
    const step = context.dueClearing({ lapsed: Date.now() - cached > lifetime, fullWindow });
    if (step) turn.emit({ kind: "step", step });
    cached = Date.now();
  };
}

/** When the provider last had this conversation with this turn's prompt and tools; 0 if never. */
function lastCached({ session, entry }: ActiveTurn): number {
  const last = turnsOf(currentConversation(session.entries)).findLast((turn) => repliesOf(turn).length > 0);
  const isAlike = last?.model === entry.model && last.agent === entry.agent && last.mode === entry.mode;
  return isAlike ? Date.parse(last.ended ?? last.started) : 0;
}
