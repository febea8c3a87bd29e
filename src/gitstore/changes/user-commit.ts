import { existsSync } from "node:fs";
import { join } from "node:path";
import { TRAILERS } from "../../model/trailers.js";
import { UserError } from "../../model/user-error.js";
import { type GitOptions, git, tryGit } from "../git.js";
import type { ChangeSet } from "./change-set.js";

const SESSIONS_NAMED = 50;
const OPERATIONS = {
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
  "rebase-merge": "rebase",
  "rebase-apply": "rebase",
};

/** A commit made now would conclude, or land in the middle of, something that the user began. */
export function assertNoOperation({ path, gitDir }: { path: string; gitDir: string }): void {
  const [, operation] = Object.entries(OPERATIONS).find(([file]) => existsSync(join(gitDir, file))) ?? [];
  if (operation)
    throw new UserError(
      "operation-in-progress",
      `a ${operation} is in progress in ${path}`,
      "finish or abort it first; nothing was changed",
    );
}

/** Commits the index as the user would: with their identity, hooks and signing. Trailers lead back to the record. */
export async function commitAsUser(
  cwd: string,
  set: ChangeSet,
  message: string | undefined,
  { env, settings = [] }: Pick<GitOptions, "env"> & { settings?: string[] } = {},
): Promise<string> {
  const runs = new Set([set.run, ...set.sessions.map(({ origin }) => origin?.run)].filter(Boolean));
  const trailers = [
    ...set.sessions.slice(0, SESSIONS_NAMED).map(({ id }) => `${TRAILERS.sessions}: ${id}`),
    ...[...runs].map((id) => `${TRAILERS.runs}: ${id}`),
  ];
  const rules = ["-c", "trailer.ifExists=addIfDifferent", "-c", "trailer.ifMissing=add"];
  const args = [
    ...settings,
    ...rules,
    "commit",
    "--quiet",
    "--cleanup=whitespace",
    "--file=-",
    ...trailers.map((trailer) => `--trailer=${trailer}`),
  ];
  const { status, stdout, stderr } = await tryGit(cwd, args, {
    env,
    input: `${message?.trim() || set.title}\n`,
    interactive: true,
  });
  if (status === 0) return git(cwd, ["rev-parse", "HEAD"]);
  throw new UserError(
    "commit-refused",
    `git did not commit, and nothing was changed:\n${`${stdout}${stderr}`.trim() || "a hook failed without a word, or git was stopped"}`,
    "fix what it reports; --message sets the commit's message",
  );
}
