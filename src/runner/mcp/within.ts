import { setTimeout as sleep } from "node:timers/promises";

/** Undefined if the time runs out or the signal is aborted first. The work itself goes on. */
export async function within<T>(
  work: Promise<T>,
  signal: AbortSignal,
  limitMs: number,
): Promise<T | undefined> {
  const done = new AbortController();
  const timer = sleep(limitMs, undefined, { signal: AbortSignal.any([signal, done.signal]) }).catch(
    () => undefined,
  );
  return Promise.race([work, timer]).finally(() => done.abort());
}
