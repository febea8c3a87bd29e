import { rmSync } from "node:fs";
import { join } from "node:path";
import { type UserError, usageError } from "../../model/base/errors.js";
import { type GitResult, git, NO_HOOKS, refusalError, tryGit, tryTransport } from "../git/git.js";
import { type Repository, remotesFolder } from "../git/repository.js";
import { isCollectingGarbage } from "../record/move-ref.js";
import type { Project } from "../record/project.js";
import { RECORD_REF } from "../record/record-store.js";
import { RecordView } from "../record/record-view.js";
import { listIfPresent } from "../system/files.js";
import type { SyncState } from "./sync-state.js";

export type Remote = NonNullable<SyncState["remote"]>;

/** Fetched refs have a namespace of their own: a forced fetch onto the record would discard local work. */
const FETCHED = "refs/skein/remote";
export const FETCHED_REF = `${FETCHED}/state`;
export const FETCHED_CODE = `${FETCHED}/code`;
export const REMOTE_CODE = "refs/skein/code";

export const pushUrl = ({ urls }: Remote) => urls.at(-1) ?? "";
export const isSameRemote = (a: Remote, b?: Remote) => a.name === b?.name && `${a.urls}` === `${b.urls}`;

const withoutCredentials = (text: string) => text.replace(/(\w:\/\/)[^/\s]*@/g, "$1");
const lines = (text: string) => text.split("\n").filter(Boolean);

/** The remote that was named now or before. Nothing is guessed, and a remote that has moved must be named again. */
export async function resolveRemote(repo: Repository, named?: string, chosen?: Remote): Promise<Remote> {
  const names = lines(await git(repo.root, ["remote"]));
  const name = named ?? chosen?.name;
  const naming = `\`--remote ${names.length === 1 ? names[0] : "NAME"}\` to \`skein sync\`, once`;
  const choices =
    names.length > 0
      ? `this clone has ${names.join(", ")}; add ${naming}`
      : `run \`git remote add NAME URL\`, then add ${naming}`;
  if (name === undefined) throw usageError("no-remote", "no remote is chosen for the record", choices);
  if (!names.includes(name) || name.startsWith("-"))
    throw usageError("unknown-remote", `this clone has no remote named "${name}"`, choices);
  const [fetchUrl, pushUrls, refspecs] = await Promise.all([
    git(repo.root, ["remote", "get-url", name]),
    git(repo.root, ["remote", "get-url", "--push", "--all", name]).then(lines),
    tryGit(repo.root, ["config", "--get-all", `remote.${name}.fetch`]).then(({ stdout }) => lines(stdout)),
  ]);
  if (pushUrls.length > 1) {
    const message = `the remote "${name}" pushes to ${pushUrls.length} addresses`;
    throw usageError(
      "ambiguous-remote",
      message,
      "add a remote with one address, and choose it with --remote",
    );
  }
  const harmful = refspecs.find(overwritesRecord);
  if (harmful) {
    throw usageError(
      "unsafe-refspec",
      `remote.${name}.fetch has ${harmful}, so any fetch or push would overwrite your record with the shared one`,
      "remove that line with `git config --edit`; skein fetches what it needs itself",
    );
  }
  const remote = { name, urls: [fetchUrl, ...pushUrls].map(withoutCredentials) };
  if (named !== undefined || isSameRemote(remote, chosen)) return remote;
  throw usageError(
    "remote-moved",
    `the remote "${name}" now leads to ${[...new Set(remote.urls)].join(" and ")}, which is not where you chose to share`,
    `if the record belongs there, run \`skein sync --remote ${name}\``,
  );
}

function overwritesRecord(refspec: string): boolean {
  const [start = "", end] = refspec.split(":")[1]?.split("*") ?? [];
  return end === undefined ? start === RECORD_REF : RECORD_REF.startsWith(start) && RECORD_REF.endsWith(end);
}

function transportError(verb: string, { name }: Remote, { stdout, stderr }: GitResult): UserError {
  const refusals = lines(stdout).flatMap((line) => (line.startsWith("!") ? line.split("\t").slice(2) : []));
  return refusalError(
    "remote-failed",
    `could not ${verb} "${name}"`,
    withoutCredentials([...refusals, stderr.trim()].join("\n")),
    `check that \`git ls-remote ${name}\` works and that you may write to refs/skein/ there; nothing is lost`,
  );
}

/** Fetches the remote's record and code refs, and nothing else. Call it under the sync lock. */
export async function fetchRemote(project: Project, remote: Remote): Promise<RecordView> {
  const { repo } = project;
  // Only a fetch that was killed can have left these.
  for (const folder of [FETCHED, FETCHED_CODE].map((name) => join(repo.commonDir, name))) {
    for (const name of listIfPresent(folder))
      if (name.endsWith(".lock")) rmSync(join(folder, name), { force: true });
  }
  const settings = ["core.logAllRefUpdates=false", "fetch.writeCommitGraph=false", "fetch.pruneTags=false"];
  settings.push(`remote.${remote.name}.pruneTags=false`);
  // What arrives as a pack is safe from a prune.
  const besideGc = isCollectingGarbage(repo);
  if (besideGc) settings.push("fetch.unpackLimit=1");
  const args = [
    ...NO_HOOKS,
    ...settings.flatMap((setting) => ["-c", setting]),
    "fetch",
    "--quiet",
    "--prune",
  ];
  args.push("--refmap=", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-filter");
  // Private commits are not even named to the remote. These are patterns because the refs may not exist.
  const known = [`${FETCHED}/*`, "refs/skein/agree[d]", `refs/remotes/${remote.name}/*`];
  args.push("--no-auto-maintenance", ...known.map((glob) => `--negotiation-tip=${glob}`));
  // A pattern, unlike a name, may match nothing.
  args.push(remote.name, `+${RECORD_REF}*:${FETCHED_REF}*`, `+${REMOTE_CODE}/*:${FETCHED_CODE}/*`);
  const result = await tryTransport(remotesFolder(repo), args);
  if (!besideGc && isCollectingGarbage(repo)) await project.record.mend();
  if (result.status !== 0) {
    const stderr = result.stderr.replace(/^warning: .*--negotiation-tip.*\n/gm, "");
    throw transportError("fetch from", remote, { ...result, stderr });
  }
  const { objects } = project.record;
  return RecordView.at(objects, `${FETCHED_REF}^{commit}`);
}

/**
 * Moves one of the remote's refs if it is still at `from`. A refusal is returned; failing to reach the
 * remote is thrown. The user's pre-push hook is for code, so only `hooks` runs it.
 */
export async function pushRef(
  repo: Repository,
  remote: Remote,
  move: { ref: string; from: string | undefined; to: string; hooks?: boolean },
): Promise<UserError | undefined> {
  const args = [...(move.hooks ? [] : NO_HOOKS), "-c", `remote.${remote.name}.mirror=false`, "push"];
  args.push("--porcelain", "--no-follow-tags", "--recurse-submodules=no");
  args.push(`--force-with-lease=${move.ref}:${move.from ?? ""}`, remote.name, `${move.to}:${move.ref}`);
  const result = await tryTransport(remotesFolder(repo), args);
  if (result.status === 0) return undefined;
  const error = transportError("push to", remote, result);
  if (/^!/m.test(result.stdout)) return error;
  throw error;
}

export async function readRemoteRef(
  repo: Repository,
  remote: Remote,
  ref: string,
): Promise<string | undefined> {
  const result = await tryTransport(remotesFolder(repo), ["ls-remote", remote.name, ref]);
  if (result.status !== 0) throw transportError("read", remote, result);
  return result.stdout.slice(0, 40) || undefined;
}
