/** Reads from git are much faster when they overlap, and this many at once keeps memory small. */
const AT_ONCE = 64;

/** Visits all items, several at a time. A failure is thrown only once no visit is still going. */
export async function inBatches<T>(items: readonly T[], visit: (item: T) => Promise<unknown>): Promise<void> {
  for (let start = 0; start < items.length; start += AT_ONCE) {
    const outcomes = await Promise.allSettled(items.slice(start, start + AT_ONCE).map(visit));
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  }
}
