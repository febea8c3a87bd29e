import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { listIfPresent } from "../files.js";
import { git } from "../git.js";
import { objectIds } from "../object-graph.js";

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
