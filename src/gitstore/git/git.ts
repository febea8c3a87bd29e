import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { ErrorCode } from "../../model/base/error-code.js";
import { codeOf, UserError } from "../../model/base/errors.js";
import { lineSplitter } from "../../model/base/text.js";
import { spawnGuarded } from "../system/lifeline.js";
import { explainRefusal } from "./refusals.js";

export interface GitOptions {
  input?: string | Uint8Array;
  env?: Record<string, string>;
  /** Keeps the terminal, for credentials, signing and the user's hooks. Ctrl-C then reaches git too. */
  interactive?: boolean;
  /** Receives stdout in pieces instead of it being collected. */
  onOutput?: (text: string) => void;
}

export interface GitResult {
  status: number | null;
  stdout: string;
  stderr: string;
}

export const NO_HOOKS = ["-c", "core.hooksPath=/dev/null"];

/** A partial clone fetches what it lacks, with whatever program its settings name. */
export const NO_FETCH = { GIT_ALLOW_PROTOCOL: "none" };

/** Inside a git hook these name the user's index and checkout, whatever folder a command runs in. */
const LOCATION_VARIABLES = [
  "GIT_DIR",
  "GIT_WORK_TREE",
  "GIT_INDEX_FILE",
  "GIT_COMMON_DIR",
  "GIT_PREFIX",
  "GIT_OBJECT_DIRECTORY",
];

export function environmentWithoutGitLocation(): NodeJS.ProcessEnv {
  const env = { ...process.env };
  for (const name of LOCATION_VARIABLES) delete env[name];
  return env;
}

/** Settings that are a person's taste, and would change what skein reads from git or what a command does. */
const PINNED = Object.entries({
  "color.ui": "false",
  "color.diff": "false",
  "color.grep": "false",
  "color.status": "false",
  "diff.noprefix": "false",
  "diff.mnemonicPrefix": "false",
  "diff.srcPrefix": "a/",
  "diff.dstPrefix": "b/",
  "diff.relative": "false",
  "diff.orderFile": "/dev/null",
  "diff.submodule": "short",
  "diff.suppressBlankEmpty": "false",
  "grep.column": "false",
  "grep.fullName": "false",
  "grep.lineNumber": "false",
  "i18n.commitEncoding": "UTF-8",
  "i18n.logOutputEncoding": "UTF-8",
  "log.follow": "false",
  "log.showSignature": "false",
  "merge.autoStash": "false",
  "merge.ff": "true",
  "merge.verifySignatures": "false",
  "submodule.recurse": "false",
});

/** The same, where they are set in the environment. */
const TASTE_VARIABLES = [
  "GIT_DIFF_OPTS",
  "GIT_EXTERNAL_DIFF",
  "GIT_GLOB_PATHSPECS",
  "GIT_ICASE_PATHSPECS",
  "GIT_LITERAL_PATHSPECS",
  "GIT_NOGLOB_PATHSPECS",
];

function gitEnvironment(extra?: Record<string, string>): NodeJS.ProcessEnv {
  const env = environmentWithoutGitLocation();
  for (const name of TASTE_VARIABLES) delete env[name];
  // Git's messages are matched in English. Unlike LC_MESSAGES, LANGUAGE also overrides LC_ALL.
  Object.assign(env, { GIT_OPTIONAL_LOCKS: "0", LANGUAGE: "C" }, extra);
  // These come after the person's own, and before any `-c`.
  let count = Number(env.GIT_CONFIG_COUNT) || 0;
  for (const [key, value] of PINNED) {
    env[`GIT_CONFIG_KEY_${count}`] = key;
    env[`GIT_CONFIG_VALUE_${count++}`] = value;
  }
  env.GIT_CONFIG_COUNT = String(count);
  return env;
}

export function spawnGit(
  cwd: string,
  args: readonly string[],
  options: GitOptions = {},
): ChildProcessWithoutNullStreams {
  const env = gitEnvironment(options.env);
  // Detached, so that Ctrl-C cannot kill the very command that records the interruption.
  const child = spawn("git", ["-C", cwd, ...args], { env, detached: !options.interactive });
  // A git that exits before reading its input reports why on stderr.
  child.stdin.on("error", () => {});
  return child;
}

const noGit = () => new UserError("no-git", "git is not on the PATH", "install git 2.34 or newer");

export const explainSpawnError = (error: Error) => (codeOf(error) === "ENOENT" ? noGit() : error);

/** Runs git and returns its exit status rather than throwing on it. */
export function tryGit(cwd: string, args: readonly string[], options: GitOptions = {}): Promise<GitResult> {
  return resultOf(spawnGit(cwd, args, options), options);
}

function resultOf(child: ChildProcessWithoutNullStreams, options: GitOptions = {}): Promise<GitResult> {
  return new Promise((resolve, reject) => {
    let stdout = "";
    let stderr = "";
    const collect = (text: string) => {
      stdout += text;
    };
    child.stdout.setEncoding("utf8").on("data", options.onOutput ?? collect);
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      stderr += text;
    });
    child.on("error", (error) => reject(explainSpawnError(error)));
    child.on("close", (status) => resolve({ status, stdout, stderr }));
    child.stdin.end(options.input);
  });
}

/** Git's output less its final newline. */
export async function git(cwd: string, args: readonly string[], options?: GitOptions): Promise<string> {
  const result = await tryGit(cwd, args, options);
  if (result.status !== 0) throw gitFailure(args, result);
  return result.stdout.replace(/\n$/, "");
}

export function gitFailure(args: readonly string[], { status, stderr }: GitResult): UserError {
  const verb = args.find((word, index) => !word.startsWith("-") && args[index - 1] !== "-c");
  const complaint = stderr.trim() || (status === null ? "it was killed" : `it exited with ${status}`);
  const otherwise = "see whether `git status` and `git fsck` work here, fix what they report, and try again";
  return refusalError("git-failed", `git ${verb} failed`, complaint, otherwise);
}

/** An error that names the cause of git's complaint and the way on, or else has the hint `otherwise`. */
export function refusalError(code: ErrorCode, what: string, complaint: string, otherwise: string): UserError {
  const refusal = explainRefusal(complaint);
  if (!refusal) return new UserError(code, `${what}: ${complaint}`, otherwise);
  return new UserError(code, `${what}: ${refusal.cause}\n${complaint.replace(/^/gm, "  ")}`, refusal.hint);
}

/** The items of git's `-z` output. */
export function nulSeparated(output: string): string[] {
  return output.split("\0").filter(Boolean);
}

/** Passes each line of a git command's output to `visit`, however long the output is. */
export async function eachLine(
  cwd: string,
  args: readonly string[],
  visit: (line: string) => void,
  options: { input?: string; env?: Record<string, string> } = {},
): Promise<void> {
  await git(cwd, args, { ...options, onOutput: lineSplitter(visit) });
}

export const nulJoined = (items: readonly string[]) => items.map((item) => `${item}\0`).join("");

/** Runs a git command that talks to a remote. It keeps the terminal, for credentials, and does not outlive skein. */
export function tryTransport(cwd: string, args: readonly string[]): Promise<GitResult> {
  const options = { cwd: "/", env: gitEnvironment(), reach: "terminal" } as const;
  return resultOf(spawnGuarded("git", ["-C", cwd, ...args], options).child);
}
