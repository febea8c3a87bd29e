import type { Origin, WorktreeRef } from "../../model/session/entry.js";
import { type Kin, TOMBSTONES, unitOf } from "../../model/sync/unit.js";
import type { Project } from "../project.js";
import { listRuns } from "../runs/list-runs.js";
import { listSessions } from "../sessions/list-sessions.js";
import { readTombstone } from "./merge-deletion.js";

export interface ListedUnit extends Kin {
  title: string;
  worktree: WorktreeRef;
  /** A fork is nobody's child: it is shared and deleted by itself. */
  forkOf?: string;
}

function starterOf(origin: Origin | undefined): string | undefined {
  if (origin?.kind === "workflow") return origin.run;
  return origin?.kind === "subagent" ? origin.session : undefined;
}

/** Every session and run. A child names its parent, so nothing that was fetched can claim a private session. */
export async function listUnits(project: Project): Promise<ListedUnit[]> {
  const [sessions, runs] = await Promise.all([listSessions(project), listRuns(project)]);
  return [
    ...sessions.map(({ header: { id, title, worktree, origin } }): ListedUnit => {
      const forkOf = origin?.kind === "fork" ? origin.session : undefined;
      return { collection: "sessions", id, title, worktree, parent: starterOf(origin), forkOf };
    }),
    ...runs.map(({ header: { id, title, worktree, session } }): ListedUnit => {
      return { collection: "runs", id, title, worktree, parent: session };
    }),
  ];
}

export async function listDeletedUnits(project: Project): Promise<Kin[]> {
  const view = await project.record.view();
  const units = [...(await view.files(TOMBSTONES)).keys()].flatMap((path) => unitOf(path) ?? []);
  return Promise.all(
    units.map(async (unit) => ({ ...unit, parent: (await readTombstone(view, unit))?.parent })),
  );
}
