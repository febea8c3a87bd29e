import { UserError } from "../../model/base/errors.js";
import { cloneId } from "../live/local-state.js";
import type { Project } from "../record/project.js";
import { readRun, type StoredRun } from "../runs/read-run.js";
import { writeHistory } from "./history.js";
import { pushRef, type Remote, readRemoteRef, resolveRemote } from "./remote.js";
import { readSyncState } from "./sync-state.js";

// Two clones cannot both create one ref, so the remote decides who follows an owner. The ref holds an
// empty commit: the record itself still leaves only by `skein sync`.

const leaseRef = ({ header, tenure }: StoredRun) => `refs/skein/owners/${header.id}/${tenure}`;
const NOBODY = "skein <skein@invalid> 0 +0000";

function takenElsewhere({ header: { id } }: StoredRun): UserError {
  return new UserError(
    "run-taken",
    `another clone has taken run ${id} over`,
    `run \`skein sync\` there and then here; if that clone is gone, use \`skein run resume ${id} --take --force\``,
  );
}

/** Wins the right to follow the run's present owner, or throws. Asking again after a crash succeeds. */
export async function acquireLease(
  project: Project,
  remote: Remote,
  run: StoredRun,
  force: boolean,
): Promise<void> {
  const { repo } = project;
  const message = `Clone ${cloneId(repo)} takes over run ${run.header.id}\n`;
  const to = await writeHistory(project, undefined, [
    { message, author: NOBODY, committer: NOBODY, files: new Map() },
  ]);
  const ref = leaseRef(run);
  const from = force ? await readRemoteRef(repo, remote, ref) : undefined;
  const refusal = await pushRef(repo, remote, { ref, from, to: `${to}` });
  if (refusal) throw (await readRemoteRef(repo, remote, ref)) ? takenElsewhere(run) : refusal;
}

/** Before its owner carries on a shared run: throws if the run was taken since the last sync. Only reads. */
export async function assertNotTaken(project: Project, id: string): Promise<void> {
  const { repo } = project;
  const { remote, shared } = readSyncState(repo);
  if (!remote || !shared.includes(id)) return;
  const run = await readRun(project, id);
  let lease: string | undefined;
  try {
    lease = await readRemoteRef(repo, await resolveRemote(repo, undefined, remote), leaseRef(run));
  } catch {
    project.warn(
      `"${remote.name}" could not be asked whether another clone has taken run ${run.header.id} over`,
    );
  }
  if (lease) throw takenElsewhere(run);
}
