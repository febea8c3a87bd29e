import type { Branch, ChangeSet } from "../../../gitstore/changes/change-set.js";
import { applyNotSecrets, findEnvFiles, learnEnvFiles } from "../../../gitstore/config/secrets.js";
import { withoutLocalPaths } from "../../../gitstore/git/repository.js";
import type { Project } from "../../../gitstore/record/project.js";
import { RecordView } from "../../../gitstore/record/record-view.js";
import { listRuns, readRun } from "../../../gitstore/runs/read-run.js";
import { listSessions } from "../../../gitstore/sessions/list-sessions.js";
import { readSession } from "../../../gitstore/sessions/read-session.js";
import { AGREED_REF } from "../../../gitstore/sync/agreement.js";
import type { ChangedFile } from "../../../model/changes/change-status.js";
import {
  accountsOf,
  authorsOf,
  type History,
  namedChange,
  requestsOf,
  type Sharing,
  titleOf,
} from "../../../model/publish/description.js";
import { approvalsInRun, checksInEntries, checksInRun } from "../../../model/publish/evidence.js";
import { isStartedByPerson } from "../../../model/session/session.js";
import { folderOf, kindOf, type RecordUnit } from "../../../model/sync/unit.js";

/** The sessions and runs of a change set's worktree, with the sessions of those runs' slices. */
export async function readHistory({ project, ref, worktree, sessions, run }: ChangeSet): Promise<History> {
  const { repo } = project;
  const runs = (await listRuns(project))
    .filter(({ header }) => (ref.branch ? header.worktree.id === ref.id : header.id === run))
    .reverse();
  const runIds = new Set<string | undefined>(runs.map(({ header }) => header.id));
  const ofSlices = (await listSessions(project))
    .map(({ header }) => header)
    .filter(({ origin, worktree }) => runIds.has(origin?.run) && worktree.id !== ref.id && !origin?.session)
    // A slice that was discarded is no part of the change.
    .filter(({ abandoned }) => !abandoned);
  const headers = [...sessions, ...ofSlices].sort((a, b) => a.created.localeCompare(b.created));
  const folder = worktree?.path ?? repo.root;
  // A value may have become a secret since it was recorded.
  const redactor = await applyNotSecrets(project, folder);
  for (const place of new Set([folder, repo.root])) learnEnvFiles(redactor, await findEnvFiles(place));
  return {
    sessions: await Promise.all(headers.map(({ id }) => readSession(project, id))),
    runs: await Promise.all(runs.map(({ header }) => readRun(project, header.id))),
    tidy: (text) => withoutLocalPaths(redactor.redact(text), repo, folder),
  };
}

/** The message for a commit that holds all of a change set, where the person gave none. */
export async function subjectOf(set: ChangeSet): Promise<string> {
  return namedChange(await readHistory(set)) ?? set.title;
}

/** What `skein sync` would have to name to share this history, and how much of each the remote had at the last sync. */
export async function sharingOf(project: Project, { sessions, runs }: History): Promise<Sharing[]> {
  const units = [
    ...sessions.flatMap(({ header }): RecordUnit[] =>
      isStartedByPerson(header) ? [{ collection: "sessions", id: header.id }] : [],
    ),
    ...runs.map(({ header }): RecordUnit => ({ collection: "runs", id: header.id })),
  ];
  const views = await Promise.all([project.record.view(), RecordView.at(project.record.objects, AGREED_REF)]);
  return Promise.all(
    units.map(async (unit) => {
      // The header does not count: publishing itself adds the address to it.
      const work = `${folderOf(unit)}/${unit.collection === "runs" ? "events" : "turns"}`;
      const [ours, theirs] = await Promise.all(views.map((view) => view.find(work)));
      const named = { kind: kindOf(unit), id: unit.id } as const;
      if (!theirs) return { ...named, state: "private" };
      return { ...named, state: ours?.oid === theirs.oid ? "shared" : "behind" };
    }),
  );
}

export interface Proposal {
  branch: Branch;
  commit: string;
  files: ChangedFile[];
}

/** The title and body of the pull request for one commit of a change set. No model is asked. */
export async function describeChange(
  history: History,
  sharing: readonly Sharing[],
  { branch, commit, files }: Proposal,
): Promise<{ title: string; body: string }> {
  const { sessions, runs, tidy } = history;
  const entries = sessions
    .flatMap((session) => session.entries)
    .sort((a, b) => a.started.localeCompare(b.started));
  const checks = [
    ...checksInEntries(entries, tidy),
    ...runs.flatMap(({ state }) => checksInRun(state, tidy)),
  ];
  const { pullRequestBody } = await import("../../../render/markdown/pull-request.js");
  const body = pullRequestBody({
    commit,
    tree: (await branch.project.record.objects.read(`${commit}^{tree}`))?.oid ?? "",
    asked: requestsOf(history),
    accounts: accountsOf(history),
    files,
    checks,
    approvals: runs.flatMap(({ state }) => approvalsInRun(state)),
    sharing,
    authors: authorsOf(history),
  });
  return { title: titleOf(history, files), body: tidy(body) };
}
