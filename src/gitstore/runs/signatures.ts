import { withDir } from "tmp-promise";
import { UserError } from "../../model/base/errors.js";
import type { Attempt, Decision } from "../../model/run/run.js";
import { type GitOptions, git, tryGit } from "../git/git.js";
import type { Project } from "../record/project.js";
import { EMPTY_TREE } from "../worktrees/snapshots/snapshot-store.js";
import { homeCheckout } from "../worktrees/worktree.js";

// Git signs and verifies only objects, so a decision is signed as a commit that is never stored. A verifier builds
// that commit from its own gate, and a signature that was made for any other does not fit.

const NOBODY = { name: "skein", email: "skein@invalid" };

/** One opening of one gate. */
export type SignedGate = { run: string } & Pick<Attempt, "node" | "number">;

function statement({ run, node, number }: SignedGate, { verdict, tree, by, at, comment }: Decision): string {
  return `skein decision\n\n${JSON.stringify({ run, node, attempt: number, tree, verdict, by, at, comment })}\n`;
}

const dateOf = ({ at }: Decision) => `${Math.floor(Date.parse(at) / 1000)} +0000`;

/** In the user's own checkout, so that a relative path in git's settings never leads into a run's worktree. */
function withScratchObjects<T>(
  { repo }: Project,
  use: (cwd: string, env: GitOptions["env"]) => Promise<T>,
): Promise<T> {
  return withDir(({ path }) => use(homeCheckout(repo).path, { GIT_OBJECT_DIRECTORY: path }), {
    prefix: "skein-signature",
    unsafeCleanup: true,
  });
}

/** The signature that git makes with the key that signs this user's commits. */
export function signDecision(project: Project, gate: SignedGate, decision: Decision): Promise<string> {
  return withScratchObjects(project, async (cwd, objects) => {
    const env = { ...objects };
    for (const role of ["AUTHOR", "COMMITTER"])
      Object.assign(env, {
        [`GIT_${role}_NAME`]: NOBODY.name,
        [`GIT_${role}_EMAIL`]: NOBODY.email,
        [`GIT_${role}_DATE`]: dateOf(decision),
      });
    const settings = await tryGit(cwd, ["config", "--get-regexp", "^(user\\.signingkey|gpg\\.format)$"]);
    // GnuPG would otherwise look for a key of the commit's committer.
    const key = /^(user\.signingkey|gpg\.format ssh)/m.test(settings.stdout)
      ? ""
      : `<${project.record.identity.email}>`;
    const args = ["-c", "i18n.commitEncoding=UTF-8", "commit-tree", `-S${key}`, EMPTY_TREE, "-m"];
    const { status, stdout, stderr } = await tryGit(cwd, [...args, statement(gate, decision)], {
      env,
      interactive: true,
    });
    if (status !== 0)
      throw new UserError(
        "unsigned-decision",
        `${gate.node} takes only a signed decision, and git could not sign: ${stderr.trim()}`,
        "unlock your key, or set up commit signing, as with `git config gpg.format ssh` and `git config user.signingKey ~/.ssh/id_ed25519`",
      );
    const commit = await git(cwd, ["cat-file", "commit", stdout.trim()], { env });
    return (/^gpgsig (.*(?:\n .*)*)/m.exec(commit)?.[1] ?? "").replaceAll("\n ", "\n");
  });
}

/** `signer` is the address that this user's git settings give the key. */
export type Verification =
  { kind: "signed"; signer: string } | { kind: "unknown-key" | "invalid"; problem: string };

async function verifyDecision(project: Project, gate: SignedGate, decision: Decision): Promise<Verification> {
  const { signature } = decision;
  if (!signature) return { kind: "invalid", problem: "it is not signed" };
  const person = `${NOBODY.name} <${NOBODY.email}> ${dateOf(decision)}`;
  const headers = [
    `tree ${EMPTY_TREE}`,
    `author ${person}`,
    `committer ${person}`,
    `gpgsig ${signature.replaceAll("\n", "\n ")}`,
  ];
  const input = `${headers.join("\n")}\n\n${statement(gate, decision)}`;
  const { stdout, stderr } = await withScratchObjects(project, async (cwd, env) => {
    const commit = await git(cwd, ["hash-object", "--literally", "-t", "commit", "-w", "--stdin"], {
      env,
      input,
    });
    return tryGit(cwd, ["log", "-1", "--no-show-signature", "--format=%G?%n%GS", commit, "--"], { env });
  });
  const [grade = "", name = ""] = stdout.split("\n");
  // The first address in a file of allowed signers comes with that file's byte order mark.
  if (grade === "G") return { kind: "signed", signer: /<([^<>]*)>$/.exec(name)?.[1] ?? name.trim() };
  if (/^[XYR]$/.test(grade)) return { kind: "invalid", problem: "its key has expired or was revoked" };
  if (/^[UE]$/.test(grade) || /allowedSignersFile/i.test(stderr))
    return {
      kind: "unknown-key",
      problem: "its key is not in git's `gpg.ssh.allowedSignersFile` here, nor one that GnuPG holds valid",
    };
  return { kind: "invalid", problem: "its signature was not made for this decision on this gate" };
}

/** Whether one of the approvers of this gate signed the decision. Undefined if the gate has none. */
export async function verifyApprover(
  project: Project,
  run: string,
  { node, number, definition, gate }: Attempt,
  decision: Decision,
): Promise<Verification | undefined> {
  const { approvers } = definition;
  if (!approvers) return undefined;
  if (decision.tree !== gate?.tree) return { kind: "invalid", problem: "it is about other files" };
  const result = await verifyDecision(project, { run, node, number }, decision);
  if (
    result.kind !== "signed" ||
    approvers.some((name) => name.toLowerCase() === result.signer.toLowerCase())
  )
    return result;
  return {
    kind: "invalid",
    problem: `${result.signer} signed it, and the approvers are ${approvers.join(", ")}`,
  };
}
