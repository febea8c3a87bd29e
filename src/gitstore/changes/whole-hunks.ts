import { FILE_HEADING, type FileChange, type Hunk, parsePatch } from "../../model/changes/patch.js";
import { snapshotsOf } from "../../model/changes/turn-position.js";
import type { Entry } from "../../model/session/entry.js";
import { tryGit } from "../git/git.js";
import type { Project } from "../record/project.js";
import { oidOf } from "../worktrees/snapshots/exact-files.js";
import { diffSnapshots, snapshotEnvironment } from "../worktrees/snapshots/snapshot-store.js";

const DIFF = ["diff", "--no-ext-diff", "--no-textconv", "--no-color", "-U3"];

/**
 * All of a change whose patch was cut, redacted as the record's are. Undefined unless this clone has the file as it was
 * before and after, in a snapshot or in any commit.
 */
export async function wholeHunks(
  project: Project,
  entry: Entry,
  change: FileChange,
): Promise<Hunk[] | undefined> {
  const { repo } = project;
  const [from = "0", to] = change.blobs ?? (await blobsInSnapshots(project, entry, change.path));
  if (!to) return undefined;
  const isNew = /^0+$/.test(from);
  const args = isNew
    ? ["cat-file", "blob", `${to}^{blob}`]
    : [...DIFF, `${from}^{blob}`, `${to}^{blob}`, "--"];
  const { status, stdout } = await tryGit(repo.root, args, { env: snapshotEnvironment(repo) });
  if (status !== 0) return undefined;
  const patch = isNew ? `${FILE_HEADING}\n@@ -0 +1 @@\n${stdout.replace(/[^\n]*\n|[^\n]+/g, "+$&")}` : stdout;
  return parsePatch((await project.redactor()).redact(patch))[0]?.hunks;
}

/** Format 1 cut a patch anywhere, and a file's heading may have gone too. */
async function blobsInSnapshots(
  { repo }: Project,
  entry: Entry,
  path: string,
): Promise<(string | undefined)[]> {
  const { before, after } = snapshotsOf(entry) ?? {};
  const deltas = before && after ? await diffSnapshots(repo, [[before, after]]) : undefined;
  const { from, to } = deltas?.find((delta) => delta.path === path) ?? {};
  return [from, to].map((version) => version && oidOf(version));
}
