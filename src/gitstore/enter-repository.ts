import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { UserError } from "../model/user-error.js";
import { gitEnvironment, gitFailure, noGit } from "./git.js";
import { holdProcessOpen } from "./hold-open.js";
import { type Identity, identityFrom } from "./identity.js";
import { UPDATE_LOOP } from "./record/ref-updater.js";
import type { Repository } from "./repository.js";

// Node takes longer to start a process than git takes to answer, so one shell asks all that a command needs.
// It reports on descriptor 3, leaves a copy of itself to move the ref on 4, then becomes the reader of objects.
const SCRIPT = `{
  found=$(git -C "$1" rev-parse --path-format=absolute --show-object-format --show-toplevel --show-prefix \\
    --git-dir --git-common-dir) || exit
  printf '%s\\0' "$found"
  git -C "$1" config -z --get-regexp '^user\\.(name|email)$'
} >&3 </dev/null
set -- "\${found##*\n}"
${UPDATE_LOOP} <&4 >&4 2>/dev/null 3>&- &
exec git -C "$1" --git-dir=. cat-file --batch 3>&- 4>&-`;

const NOT_FOUND = 127;

export interface Entrance {
  repo: Repository;
  identity: Identity;
  /** A running `git cat-file --batch`. It does not keep skein from exiting. */
  reader: ChildProcessWithoutNullStreams;
  /** For a RefUpdater. It ends with the reader. */
  updateShell: Socket;
}

/** Finds the repository that a folder is in, and who the user is there. */
export async function enterRepository(cwd: string): Promise<Entrance> {
  const reader = spawn("/bin/sh", ["-c", SCRIPT, "skein", cwd], {
    env: gitEnvironment(),
    detached: true,
    stdio: ["pipe", "pipe", "pipe", "pipe", "pipe"],
  }) as ChildProcessWithoutNullStreams;
  reader.stdin.on("error", () => {});
  const updateShell = (reader.stdio[4] as Socket).on("error", () => {});
  reader.on("exit", () => updateShell.destroy());
  const report = reader.stdio[3] as Readable;
  const [printed, complaints]: [Buffer[], Buffer[]] = [[], []];
  reader.stderr.on("data", (chunk) => complaints.push(chunk));
  const closed = once(reader, "close");
  await Promise.race([
    once(
      report.on("data", (chunk) => printed.push(chunk)),
      "end",
    ),
    closed,
  ]);

  const [found, ...settings] = Buffer.concat(printed).toString().split("\0");
  if (!found) throw explainFailure(cwd, (await closed)[0], Buffer.concat(complaints).toString());
  holdProcessOpen(reader, false);
  try {
    return { repo: repositoryFrom(found), identity: identityFrom(settings), reader, updateShell };
  } catch (error) {
    reader.stdin.end();
    throw error;
  }
}

export async function findRepository(cwd: string): Promise<Repository> {
  const { repo, reader } = await enterRepository(cwd);
  reader.stdin.end();
  return repo;
}

function explainFailure(cwd: string, status: number | null, stderr: string): UserError {
  if (status === NOT_FOUND) return noGit();
  if (/not a git repository/.test(stderr)) {
    const message = `${cwd} is not in a git repository, which is where skein keeps its record`;
    return new UserError("no-repository", message, "go to your project, or run `git init` here");
  }
  if (/must be run in a work tree/.test(stderr))
    return new UserError(
      "no-repository",
      `${cwd} is not in a worktree`,
      "run skein in a checkout of the repository",
    );
  return gitFailure(["rev-parse"], { status, stdout: "", stderr });
}

function repositoryFrom(found: string): Repository {
  const [format, root = "", prefix = "", gitDir = "", commonDir = ""] = found.split("\n");
  if (format !== "sha1") {
    const message = `${root} uses ${format} object ids, and skein can only write SHA-1 ones`;
    throw new UserError(
      "unsupported-repository",
      message,
      "use a repository made with `git init --object-format=sha1`",
    );
  }
  return {
    root,
    folder: prefix.replace(/\/$/, "") || ".",
    gitDir,
    commonDir,
    localDir: join(commonDir, "skein"),
  };
}
