import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { listIfPresent } from "../files.js";
import { git } from "../git.js";

const PACK_PARTS = ["idx", "pack", "rev", "bitmap", "mtimes", "keep", "promisor"];

/**
 * Deletes exactly these objects from an object folder. `git gc --prune=now` would also take the user's own
 * unreachable objects, so each pack that holds one is written again without it.
 */
export async function eraseObjects(cwd: string, objects: string, doomed: ReadonlySet<string>): Promise<void> {
  if (doomed.size === 0) return;
  // These indexes would name what is gone. Git works without them, and `git gc` writes them again.
  const packs = join(objects, "pack");
  const indexes = listIfPresent(packs).filter((name) => name.startsWith("multi-pack-index"));
  for (const path of ["info/commit-graph", "info/commit-graphs", ...indexes.map((name) => `pack/${name}`)])
    rmSync(join(objects, path), { recursive: true, force: true });

  const env = { GIT_OBJECT_DIRECTORY: objects };
  for (const name of listIfPresent(packs).filter((name) => name.endsWith(".idx"))) {
    const stem = join(packs, name.slice(0, -".idx".length));
    const held = objectIds(await git(cwd, ["show-index"], { input: readFileSync(`${stem}.idx`) }));
    const kept = held.filter((oid) => !doomed.has(oid));
    if (kept.length === held.length) continue;
    if (kept.length > 0) {
      const args = [
        "-c",
        "pack.packSizeLimit=0",
        "pack-objects",
        "--quiet",
        "--delta-base-offset",
        join(packs, "pack"),
      ];
      const written = await git(cwd, args, { input: `${kept.join("\n")}\n`, env });
      for (const mark of ["keep", "promisor"])
        if (existsSync(`${stem}.${mark}`)) writeFileSync(join(packs, `pack-${written}.${mark}`), "");
    }
    for (const part of PACK_PARTS) rmSync(`${stem}.${part}`, { force: true });
  }
  for (const oid of doomed) rmSync(join(objects, oid.slice(0, 2), oid.slice(2)), { force: true });
}

/** Every full object id in a text. */
export function objectIds(text: string): string[] {
  return text.match(/\b[0-9a-f]{40}\b/g) ?? [];
}

/** Passes each line of a git command's output to `visit`, however long the output is. */
export async function eachLine(
  cwd: string,
  args: readonly string[],
  visit: (line: string) => void,
  options: { input?: string; env?: Record<string, string> } = {},
): Promise<void> {
  let rest = "";
  const onOutput = (text: string) => {
    const lines = text.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    for (const line of lines) visit(line);
  };
  await git(cwd, args, { ...options, onOutput });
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
