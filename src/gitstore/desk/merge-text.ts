import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { withDir } from "tmp-promise";
import { gitFailure, tryGit } from "../git.js";

export interface Versions {
  base: string;
  ours: string;
  theirs: string;
  /** What the conflict markers call ours and theirs. */
  labels: readonly [string, string];
}

/** Merges by line. Where both sides changed the same lines, `text` has both between conflict markers. */
export function mergeText(versions: Versions): Promise<{ text: string; clean: boolean }> {
  return withDir(
    async ({ path }) => {
      const sides = ["ours", "base", "theirs"] as const;
      for (const side of sides) writeFileSync(join(path, side), versions[side]);
      const [ours, theirs] = versions.labels;
      const args = ["merge-file", "--stdout", "-L", ours, "-L", "before", "-L", theirs, ...sides];
      const result = await tryGit(path, args);
      // The status counts conflicts, up to 127.
      if (result.status === null || result.status > 127) throw gitFailure(args, result);
      return { text: result.stdout, clean: result.status === 0 };
    },
    { prefix: "skein-merge", unsafeCleanup: true },
  );
}
