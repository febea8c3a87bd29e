import type { LineOrigin } from "../../gitstore/changes/line-origins.js";
import { groupBy } from "../../model/group-by.js";
import { reachable } from "../../model/reachable.js";
import type { SessionHeader } from "../../model/session/entry.js";

/**
 * For any commit, the sessions that may have written its lines: those that it names or merged, else those
 * that worked in a checkout of the user's; and their parents. `here` is the id of this worktree.
 */
export function relatedSessions(
  all: readonly SessionHeader[],
  here: string,
): (origin: Pick<LineOrigin, "commit" | "sessions">) => Set<string> {
  const byId = new Map(all.map((header) => [header.id, header]));
  const byMerge = groupBy(all, ({ merged }) => merged?.commit);
  const byWorktree = groupBy(all, ({ worktree }) => (worktree.branch ? worktree.id : undefined));
  const byRun = groupBy(all, ({ origin }) => origin?.run);
  const subagents = groupBy(all, ({ origin }) => (origin?.kind === "subagent" ? origin.session : undefined));
  const byBase = groupBy(all, ({ origin, worktree }) =>
    origin?.kind === "subagent" ? undefined : worktree.base,
  );

  /** Slices and subagents bring their work in through their parent's branch. */
  const helpersOf = ({ id, origin, worktree }: SessionHeader) =>
    [subagents.get(id), byBase.get(worktree.branch ?? ""), byRun.get(origin?.run ?? "")].flatMap(
      (found) => found ?? [],
    );

  function withParents(
    first: readonly SessionHeader[],
    others: (header: SessionHeader) => SessionHeader[] = () => [],
  ) {
    const related = reachable(first, (header) =>
      [byId.get(header.origin?.session ?? ""), ...others(header)].filter((other) => other !== undefined),
    );
    return new Set(Array.from(related, ({ id }) => id));
  }

  const uncommitted = withParents(all.filter(({ worktree }) => worktree.id === here));
  const unlinked = withParents(
    all.filter(({ worktree, merged }) => worktree.id === here || !worktree.branch || merged),
  );
  return ({ commit, sessions }) => {
    if (commit === null) return uncommitted;
    const linked = [...sessions.flatMap((id) => byId.get(id) ?? []), ...(byMerge.get(commit) ?? [])];
    if (linked.length === 0) return unlinked;
    return withParents(
      linked.flatMap((header) => byWorktree.get(header.worktree.id) ?? header),
      helpersOf,
    );
  };
}
