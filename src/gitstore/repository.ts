import { basename, dirname, join } from "node:path";
import { UserError } from "../model/user-error.js";
import { gitFailure, tryGit } from "./git.js";

export interface Repository {
  /** The top of the worktree that skein was started in. */
  root: string;
  /** The folder it was started in, relative to `root`; "." at the top. */
  folder: string;
  gitDir: string;
  /** Shared by all worktrees: objects and refs live here. */
  commonDir: string;
  /** skein's files for this clone only: locks, journals, snapshots, caches. */
  localDir: string;
}

export async function findRepository(cwd: string): Promise<Repository> {
  const args = [
    "rev-parse",
    "--path-format=absolute",
    "--show-object-format",
    "--show-toplevel",
    "--git-dir",
    "--git-common-dir",
    "--show-prefix",
  ];
  const result = await tryGit(cwd, args);
  if (/not a git repository/.test(result.stderr)) {
    const message = `${cwd} is not in a git repository, which is where skein keeps its record`;
    throw new UserError("no-repository", message, "go to your project, or run `git init` here");
  }
  if (/must be run in a work tree/.test(result.stderr)) {
    throw new UserError(
      "no-repository",
      `${cwd} is not in a worktree`,
      "run skein in a checkout of the repository",
    );
  }
  if (result.status !== 0) throw gitFailure(args, result);
  const [format, root = "", gitDir = "", commonDir = "", prefix = ""] = result.stdout.split("\n");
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

/** The clone's first checkout, whichever worktree skein runs in. A bare clone has none. */
export function mainCheckout({ root, gitDir, commonDir }: Repository): string | undefined {
  if (gitDir === commonDir) return root;
  return basename(commonDir) === ".git" ? dirname(commonDir) : undefined;
}
