import { realpathSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { ifPresent, readTextIfPresent } from "../../gitstore/files.js";
import { capText } from "../../model/capped-text.js";

const FILE_LIMIT = 64_000;

/** AGENTS.md, or else CLAUDE.md, of each folder from the worktree's top down to `folder`. */
export function projectInstructions(worktree: string, folder: string): string[] {
  const names = folder.split("/").filter((name) => name !== ".");
  const seen = new Set<string>();
  return ["", ...names].flatMap((_name, depth) => {
    const candidates = ["AGENTS.md", "CLAUDE.md"].map((file) =>
      join(worktree, ...names.slice(0, depth), file),
    );
    const path = candidates.find((candidate) => ifPresent(() => statSync(candidate))?.isFile());
    if (!path || seen.has(realpathSync(path))) return [];
    seen.add(realpathSync(path));
    return `# Instructions from ${relative(worktree, path)}\n\n${capText(readTextIfPresent(path)?.trim() ?? "", FILE_LIMIT)}`;
  });
}
