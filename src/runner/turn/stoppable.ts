import { setMaxListeners } from "node:events";
import type { OwnedSession } from "../../gitstore/sessions/owned-session.js";

/** Gives `work` a signal that both the caller's signal and `skein session stop` abort. */
export async function stoppable<T>(
  session: OwnedSession,
  outer: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const stopper = new AbortController();
  // Each parallel tool call and subagent listens.
  setMaxListeners(0, stopper.signal);
  const stop = () => stopper.abort();
  if (outer?.aborted) stop();
  outer?.addEventListener("abort", stop);
  const stopListening = session.claim.listen((message) => message.kind === "stop" && stop());
  try {
    return await work(stopper.signal);
  } finally {
    stopListening();
    outer?.removeEventListener("abort", stop);
  }
}
