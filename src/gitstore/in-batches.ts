import type { Project } from "./project.js";

/** Reads from git are much faster when they overlap, and this many at once keeps memory small. */
const AT_ONCE = 64;

/** Visits all items, several at a time, and shows how far it is. A failure is thrown only once no visit is still going. */
export async function inBatches<T>(
  project: Project,
  doing: string,
  items: readonly T[],
  visit: (item: T) => Promise<unknown>,
  atOnce = AT_ONCE,
): Promise<void> {
  for (let start = 0; start < items.length; start += atOnce) {
    project.progress(`${doing}: ${Math.floor((100 * start) / items.length)}%`);
    const outcomes = await Promise.allSettled(items.slice(start, start + atOnce).map(visit));
    const failure = outcomes.find((outcome) => outcome.status === "rejected");
    if (failure || start + atOnce >= items.length) project.progress();
    if (failure) throw failure.reason;
  }
}
