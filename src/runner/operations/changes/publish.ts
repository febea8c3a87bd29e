import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import {
  type Branch,
  branchesOf,
  branchRange,
  type ChangeSet,
} from "../../../gitstore/changes/change-set.js";
import { recordState } from "../../../gitstore/changes/record-state.js";
import { git, refusalError, tryTransport } from "../../../gitstore/git/git.js";
import { remotesFolder } from "../../../gitstore/git/repository.js";
import type { Project } from "../../../gitstore/record/project.js";
import { readSyncState } from "../../../gitstore/sync/sync-state.js";
import { decodeText, ifPresent } from "../../../gitstore/system/files.js";
import { registrationOf } from "../../../gitstore/worktrees/registry.js";
import { refOf } from "../../../gitstore/worktrees/worktree.js";
import { UserError, usageError } from "../../../model/base/errors.js";
import { parseJsonObject } from "../../../model/base/json.js";
import type { History, Sharing } from "../../../model/publish/description.js";
import { hasMarkedPart, marked, withNewBody } from "../../../render/markdown/marked-part.js";
import { runCommand } from "../../shell/run-command.js";
import { describeChange, type Proposal, readHistory, sharingOf } from "./describe-change.js";
import { changedFiles } from "./diff.js";
import { assertOpenBranch, baseOf, findChangeSet } from "./find-change-set.js";
import { gatherChange } from "./gather-change.js";

export interface PublishOptions {
  /** Default: the remote that git would push the base branch to. */
  remote?: string;
  /** Default: true. Otherwise the branch is only pushed. */
  pr?: boolean;
  draft?: boolean;
  /** These replace what skein would write. */
  title?: string;
  body?: string;
  /** Goes above the body that skein writes, such as "Closes #12". */
  note?: string;
  /** Send nothing, and only return what would be. */
  dryRun?: boolean;
  /** Called after the push and before the body is written, with what is not wholly shared. It may share that. */
  offerSharing?(ids: string[], remote: string): Promise<void>;
  signal?: AbortSignal;
}

export interface Published {
  branch: string;
  remote: string;
  commit: string;
  /** Null when no pull request could be, or was to be, opened. */
  url: string | null;
  created: boolean;
  /** What a new pull request gets. */
  title: string;
  body: string;
  /** Its sessions and runs. */
  sharing: Sharing[];
}

/** Pushes a change set's branches, never its record, and opens or updates one pull request for each. */
export async function publishChange(
  project: Project,
  target: string | undefined,
  options: PublishOptions = {},
): Promise<Published & { design?: Published }> {
  const set = await findChangeSet(project, target);
  assertOpenBranch(set, "publish");
  await gatherChange(set);
  const proposals = await proposalsOf(set, options);
  const history = await readHistory(set);
  let sharing = await sharingOf(project, history);
  if (!options.dryRun) {
    for (const proposal of proposals) await push(proposal);
    const unshared = sharing.flatMap(({ id, state }) => (state === "shared" ? [] : id));
    // A design repository's remote does not hold this record.
    const remote =
      readSyncState(project.repo).remote?.name ?? proposals.find(({ branch }) => branch === set)?.remote;
    if (unshared.length > 0 && remote && options.offerSharing) {
      await options.offerSharing(unshared, remote);
      sharing = await sharingOf(project, history);
    }
  }
  const published = new Map<Branch, Published>();
  for (const proposal of proposals) {
    const result = await propose(proposal, history, sharing, options);
    published.set(proposal.branch, result);
    if (!result.url || options.dryRun) continue;
    const { design } = registrationOf(project.repo, set.ref.id) ?? {};
    const fields =
      proposal.branch === set
        ? { pullRequest: result.url }
        : { design: design && { ...design, pullRequest: result.url } };
    await recordState(project, refOf(set.ref), fields);
  }
  const design = set.design && published.get(set.design);
  const code = published.get(set);
  const first = code ?? design;
  if (first) return { ...first, ...(code && design && { design }) };
  throw new UserError(
    "nothing-to-publish",
    `${set.ref.branch} has no changes`,
    `see \`skein change status ${set.name}\``,
  );
}

interface Outgoing extends Proposal {
  name: string;
  cwd: string;
  remote: string;
  /** The pull request that was opened before. */
  known?: string;
}

/** The branches that have anything to publish. */
async function proposalsOf(set: ChangeSet, options: PublishOptions): Promise<Outgoing[]> {
  const proposals: Outgoing[] = [];
  for (const branch of branchesOf(set).filter(({ merged }) => !merged)) {
    const { project, ref, worktree } = branch;
    const known =
      branch === set ? set.pullRequest : registrationOf(set.project.repo, set.ref.id)?.design?.pullRequest;
    const { from, tip } = await branchRange(branch);
    const files = await changedFiles({ repo: project.repo, from, to: tip });
    if (files.length === 0 && !known) continue;
    const cwd = worktree?.path ?? project.repo.root;
    const remote = await chooseRemote(cwd, ref.base, options.remote);
    proposals.push({ branch, commit: tip, files, name: ref.branch ?? "", cwd, remote, known });
  }
  return proposals;
}

async function push({ branch: { project }, commit: tip, name, cwd, remote }: Outgoing): Promise<void> {
  const args = [
    "-c",
    `remote.${remote}.mirror=false`,
    "push",
    "--quiet",
    "--no-follow-tags",
    "--",
    remote,
    `${tip}:refs/heads/${name}`,
  ];
  // Otherwise the worktree is the better place, as a pre-push hook should see the work that is pushed.
  const isRelative = /^[^/:~][^:]*$/.test(await git(cwd, ["remote", "get-url", "--push", "--", remote]));
  const pushed = await tryTransport(isRelative ? remotesFolder(project.repo) : cwd, args);
  if (pushed.status !== 0)
    throw refusalError(
      "push-failed",
      `git could not push ${name} to ${remote}`,
      `${pushed.stdout}${pushed.stderr}`.trim(),
      `fix that and publish again; if the remote has commits that you lack, pull them in ${cwd}`,
    );
}

async function propose(
  proposal: Outgoing,
  history: History,
  sharing: Sharing[],
  options: PublishOptions,
): Promise<Published> {
  const { branch, name, remote, commit, known, cwd } = proposal;
  const written = await describeChange(history, sharing, proposal);
  const [title, body, note] = [options.title, options.body, options.note].map(
    (text) => text && history.tidy(text),
  );
  const result = {
    ...{ branch: name, remote, commit, url: known ?? null, created: false, sharing },
    title: title ?? written.title,
    body: withNote(note, body ?? written.body),
  };
  if (options.pr === false || options.dryRun) return result;
  const opened = await openPullRequest({
    ...{
      cwd,
      known,
      title,
      body,
      branch: name,
      base: baseOf(branch),
      draft: options.draft,
      signal: options.signal,
    },
    defaults: { title: result.title, body: withNote(note, body ?? marked(written.body)) },
    revise(old) {
      if (body !== undefined) return result.body;
      const renewed = withNewBody(old, written.body);
      if (!renewed && hasMarkedPart(old))
        branch.project.warn(
          "the description was edited where skein wrote it, so it stays, and its checks may be of an earlier commit; --dry-run prints the new text",
        );
      return withNote(note, renewed ?? old);
    },
  });
  if (!opened)
    branch.project.warn(
      "no pull request was opened: that needs gh and a GitHub remote; --dry-run prints its text",
    );
  return { ...result, ...opened };
}

const withNote = (note: string | undefined, body: string) =>
  !note || body.replaceAll("\r\n", "\n").includes(`${note.trim()}\n`) ? body : `${note.trim()}\n\n${body}`;

async function chooseRemote(
  cwd: string,
  base: string | undefined,
  asked: string | undefined,
): Promise<string> {
  const [listed, preferred] = await Promise.all([
    git(cwd, ["remote"]),
    git(cwd, ["for-each-ref", "--format=%(push:remotename)", `refs/heads/${base}`]),
  ]);
  const remotes = listed.split("\n").filter(Boolean);
  const wanted =
    asked === undefined ? [preferred, "origin", remotes.length === 1 ? remotes[0] : undefined] : [asked];
  const remote = remotes.find((name) => name === wanted.find((choice) => choice && remotes.includes(choice)));
  if (remote) return remote;
  if (remotes.length === 0)
    throw usageError(
      "no-remote",
      "this repository has no remote to publish to",
      "add one with `git remote add origin URL`",
    );
  throw usageError(
    "unknown-remote",
    asked ? `no remote is named ${asked}` : "it is not clear which remote to publish to",
    `pass --remote with one of ${remotes.join(", ")}`,
  );
}

export interface PullRequest {
  cwd: string;
  branch: string;
  base: string;
  /** Used when it is opened. */
  defaults: { title: string; body: string };
  title?: string;
  body?: string;
  /** What an open one's description becomes. */
  revise(description: string): string;
  draft?: boolean;
  /** The one that was opened before. */
  known?: string;
  signal?: AbortSignal;
}

const GH_TIMEOUT_MS = 120_000;
const URL = /https?:\/\/\S+/g;

/** Opens the branch's pull request, or updates the open one. Undefined without gh, or for a remote that is not GitHub. */
async function openPullRequest(request: PullRequest): Promise<{ url: string; created: boolean } | undefined> {
  const { branch, base, title, draft, defaults } = request;
  const view = await gh(request, ["pr", "view", branch, "--json", "url,state,isDraft,body"]);
  assertGoing(request);
  if (view.exitCode === 127 || /none of the git remotes/i.test(view.stderr)) return undefined;
  const fields = parseJsonObject(view.stdout) ?? {};
  const field = (name: string) => (name in fields ? String(fields[name]) : undefined);
  const url = /^(CLOSED|MERGED)$/.test(field("state") ?? "") ? undefined : (field("url") ?? request.known);
  if (url === undefined) {
    const args = [
      "pr",
      "create",
      "--head",
      branch,
      "--base",
      base,
      "--title",
      defaults.title,
      "--body-file",
      "-",
    ];
    const created = (await mustSucceed(request, draft ? [...args, "--draft"] : args, defaults.body))
      .match(URL)
      ?.at(-1);
    if (created) return { url: created, created: true };
    throw failure(branch, "it printed no address");
  }
  // A description that could not be read is not written over, unless a whole new one was given.
  const old = field("body");
  const revised = old === undefined ? request.body : request.revise(old);
  const body = revised === old ? undefined : revised;
  const edits = [
    ...(title === undefined ? [] : ["--title", title]),
    ...(body === undefined ? [] : ["--body-file", "-"]),
  ];
  if (edits.length > 0) await mustSucceed(request, ["pr", "edit", url, ...edits], body);
  else if (old === undefined && view.exitCode !== 0)
    throw failure(branch, view.stderr.trim() || "it gave no reason");
  if (draft && field("isDraft") === "false") await mustSucceed(request, ["pr", "ready", url, "--undo"]);
  return { url, created: false };
}

async function mustSucceed(request: PullRequest, args: readonly string[], stdin?: string): Promise<string> {
  const { exitCode, stdout, stderr } = await gh(request, args, stdin);
  if (exitCode === 0) return stdout;
  assertGoing(request);
  throw failure(request.branch, stderr.trim() || "it gave no reason");
}

function assertGoing({ branch, signal }: PullRequest): void {
  if (signal?.aborted)
    throw new UserError(
      "stopped",
      `stopped; ${branch} is pushed, but its pull request may not be up to date`,
      "publish again",
    );
}

function failure(branch: string, why: string): UserError {
  return new UserError(
    "gh-failed",
    `${branch} is pushed, but gh failed: ${why}`,
    "fix that and publish again, or pass --no-pr",
  );
}

export async function gh(
  { cwd, signal }: Pick<PullRequest, "cwd" | "signal">,
  args: readonly string[],
  stdin?: string,
) {
  const printed = { stdout: "", stderr: "" };
  const end = await runCommand({
    command: `gh ${args.map((_arg, index) => `"$SKEIN_GH_${index}"`).join(" ")}`,
    env: {
      GH_PROMPT_DISABLED: "1",
      ...Object.fromEntries(args.map((arg, index) => [`SKEIN_GH_${index}`, arg])),
    },
    cwd,
    stdin,
    signal,
    timeoutMs: GH_TIMEOUT_MS,
    onStdout: (text) => {
      printed.stdout += text;
    },
    onStderr: (text) => {
      printed.stderr += text;
    },
  });
  return { ...printed, exitCode: end.kind === "exited" ? end.exitCode : undefined };
}

/** The text of a file that holds a pull request's description. */
export function readDescription(cwd: string, file: string): string {
  const bytes = ifPresent(() => readFileSync(resolve(cwd, file)));
  if (!bytes) throw usageError("unknown-file", `there is no file ${file}`, "check --body-file");
  return decodeText(file, bytes);
}
