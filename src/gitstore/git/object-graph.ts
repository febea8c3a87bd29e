import { createHash } from "node:crypto";
import { eachLine, tryGit } from "./git.js";
import type { Repository } from "./repository.js";

/** The commit that a revision names, if any. */
export async function commitOf(cwd: string, revision: string): Promise<string | undefined> {
  const args = ["rev-parse", "--verify", "--quiet", "--end-of-options", `${revision}^{commit}`];
  const { status, stdout } = await tryGit(cwd, args);
  return status === 0 ? stdout.trim() : undefined;
}

export async function mergeBases(repo: Repository, one: string, other: string): Promise<string[]> {
  return (await tryGit(repo.root, ["merge-base", "--all", one, other])).stdout.split("\n").filter(Boolean);
}

export async function isAncestor(repo: Repository, ancestor: string, commit: string): Promise<boolean> {
  return (
    ancestor === commit ||
    (await tryGit(repo.root, ["merge-base", "--is-ancestor", ancestor, commit])).status === 0
  );
}

/** These objects, as far as they exist, and the trees and blobs inside them. */
export async function objectsIn(
  cwd: string,
  roots: Iterable<string>,
  env?: Record<string, string>,
): Promise<Set<string>> {
  const found = new Set<string>();
  const args = [
    "rev-list",
    "--objects",
    "--no-object-names",
    "--no-walk",
    "--ignore-missing",
    "--missing=allow-any",
  ];
  const input = Array.from(roots, (oid) => `${oid}\n`).join("");
  if (input) await eachLine(cwd, [...args, "--stdin"], (oid) => found.add(oid), { input, env });
  return found;
}

/** Every full object id in a text. */
export function objectIds(text: string): string[] {
  return text.match(/\b[0-9a-f]{40}\b/g) ?? [];
}

export const blobHeader = (content: string | Buffer) => Buffer.from(`blob ${Buffer.byteLength(content)}\0`);

/** The id that git would give this content. */
export const blobId = (content: string | Buffer) =>
  createHash("sha1").update(blobHeader(content)).update(content).digest("hex");
