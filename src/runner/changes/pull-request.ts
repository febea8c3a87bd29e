import { UserError } from "../../model/user-error.js";
import { runCommand } from "../shell/run-command.js";

export interface PullRequest {
  cwd: string;
  branch: string;
  base: string;
  /** Used when it is opened. */
  defaults: { title: string; body: string };
  title?: string;
  body?: string;
  draft?: boolean;
  /** The one that was opened before. */
  known?: string;
  signal?: AbortSignal;
}

const GH_TIMEOUT_MS = 120_000;
const URL = /https?:\/\/\S+/g;

/** Opens the branch's pull request, or updates the open one. Undefined without gh, or for a remote that is not GitHub. */
export async function openPullRequest(
  request: PullRequest,
): Promise<{ url: string; created: boolean } | undefined> {
  const { branch, base, title, body, draft, defaults } = request;
  const view = await gh(request, ["pr", "view", branch, "--json", "url,state,isDraft"]);
  if (view.exitCode === 127 || /none of the git remotes/i.test(view.stderr)) return undefined;
  const field = (name: string) => new RegExp(`"${name}":\\s*"?([^",}]*)`).exec(view.stdout)?.[1];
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
      title ?? defaults.title,
      "--body-file",
      "-",
    ];
    const created = (await mustSucceed(request, draft ? [...args, "--draft"] : args, body ?? defaults.body))
      .match(URL)
      ?.at(-1);
    if (created) return { url: created, created: true };
    throw failure(branch, "it printed no address");
  }
  const edits = [
    ...(title === undefined ? [] : ["--title", title]),
    ...(body === undefined ? [] : ["--body-file", "-"]),
  ];
  if (edits.length > 0) await mustSucceed(request, ["pr", "edit", url, ...edits], body);
  if (draft && field("isDraft") === "false") await mustSucceed(request, ["pr", "ready", url, "--undo"]);
  return { url, created: false };
}

async function mustSucceed(request: PullRequest, args: readonly string[], stdin?: string): Promise<string> {
  const { exitCode, stdout, stderr } = await gh(request, args, stdin);
  if (exitCode === 0) return stdout;
  throw failure(request.branch, stderr.trim() || "it was stopped");
}

function failure(branch: string, why: string): UserError {
  return new UserError(
    "gh-failed",
    `${branch} is pushed, but gh failed: ${why}`,
    "fix that and publish again, or pass --no-pr",
  );
}

async function gh({ cwd, signal }: PullRequest, args: readonly string[], stdin?: string) {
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
