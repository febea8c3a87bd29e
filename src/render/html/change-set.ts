import { type FileChange, parsePatch } from "../../model/parse-patch.js";
import { plural } from "../../model/plural.js";
import { diffFiles, diffStat, type Remark } from "./diff.js";
import { type Content, separated } from "./html.js";
import { section } from "./labels.js";
import type { Links } from "./links.js";

/** The whole work of a session or run. */
export interface ChangeSet {
  files: FileChange[];
  /** False when the files are the turns' patches one after another rather than their net effect. */
  net: boolean;
}

/** With no net patch to show, the turns' changes still say what was done. */
export function changeSetOf(patch: string | undefined, turnChanges: readonly FileChange[]): ChangeSet {
  if (patch) return { files: parsePatch(patch), net: true };
  const files = new Map<string, FileChange>();
  for (const file of turnChanges) {
    const merged = files.get(file.path) ?? { path: file.path, notes: [], hunks: [], added: 0, removed: 0 };
    merged.notes = [...new Set([...merged.notes, ...file.notes])];
    merged.hunks.push(...file.hunks);
    merged.added += file.added;
    merged.removed += file.removed;
    files.set(file.path, merged);
  }
  return { files: [...files.values()], net: files.size === turnChanges.length };
}

export function changeSetView({ files, net }: ChangeSet, links: Links, remark?: Remark): Content {
  return (
    files.length > 0 &&
    section(
      links.id("changes"),
      "Changes",
      diffFiles(files, remark),
      separated([plural(files.length, "file"), diffStat(files), !net && "each turn's patch, in order"]),
    )
  );
}
