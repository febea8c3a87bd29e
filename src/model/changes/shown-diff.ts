import { wasCapped } from "../base/limits.js";
import { holdsMarker } from "../secrets/redacted.js";
import type { Entry } from "../session/entry.js";
import { type FileChange, parsePatch, UNCOUNTED } from "./patch.js";

/** A diff as a report shows it. */
export interface ShownDiff {
  files: FileChange[];
  /** Why it may lack some of the work, or differ from what `skein change diff` prints. */
  caveat?: "working" | "not-here" | "as-recorded" | "own-turns" | "agents-only" | "withheld";
}

export const patchOf = (entry: Entry) => ("patch" in entry ? entry.patch : undefined);

/** What one entry changed. Format 1 cut the middle out of a long patch, so its list of files supplies those names. */
export function changesIn(entry: Entry): FileChange[] {
  const files = parsePatch(patchOf(entry) ?? "");
  if (!files.some(({ notes }) => notes.includes(UNCOUNTED))) return files;
  const named = new Set(
    files.flatMap(({ path, notes }) => [path, ...notes.map((note) => note.replace("renamed from ", ""))]),
  );
  const lost = (("files" in entry && entry.files) || []).filter((path) => !named.has(path));
  return [...files, ...lost.map((path) => ({ path, notes: [UNCOUNTED], hunks: [], added: 0, removed: 0 }))];
}

/** Each file's hunks from all these entries, one after another rather than their net effect. */
export function changesInOrder(entries: readonly Entry[]): FileChange[] {
  const files = new Map<string, FileChange>();
  for (const file of entries.flatMap(changesIn)) {
    const merged = files.get(file.path) ?? { path: file.path, notes: [], hunks: [], added: 0, removed: 0 };
    merged.notes = [...new Set([...merged.notes, ...file.notes])];
    for (const hunk of file.hunks) merged.hunks.push(hunk);
    merged.added += file.added;
    merged.removed += file.removed;
    files.set(file.path, merged);
  }
  return [...files.values()];
}

const WITHHELD = "[withheld]";
const MOST_MASKED_LINES = 200;

/**
 * Files and commits hold a secret raw, and it may no longer be known as one. So where the work held a secret, or a
 * patch was cut before one could be seen, only lines that the record has are shown. Names and counts stay exact.
 */
export function safeDiff(patch: string, entries: readonly Entry[], heldSecret: boolean): ShownDiff {
  const files = parsePatch(patch);
  const patches = entries.flatMap((entry) => patchOf(entry) ?? []);
  const everywhere = heldSecret || patches.some(holdsMarker);
  if (!everywhere && !patches.some(wasCapped)) return { files };
  const recorded = entries.flatMap(changesIn);
  const cut = new Set(
    recorded
      .filter(({ notes, hunks }) => notes.includes(UNCOUNTED) || hunks.some(({ start }) => !start))
      .map(({ path }) => path),
  );
  const known = new Set(
    recorded.flatMap(({ hunks }) => hunks.flatMap(({ lines }) => lines.map((line) => line.slice(1)))),
  );
  const masked = [...known]
    .filter(holdsMarker)
    .slice(0, MOST_MASKED_LINES)
    .map((text) => ({
      text,
      head: text.slice(0, text.indexOf("[")),
      tail: text.slice(text.lastIndexOf("]") + 1),
    }))
    .filter(({ head, tail }) => (head + tail).trim());
  let caveat: ShownDiff["caveat"];
  for (const { hunks } of files.filter(({ path }) => everywhere || cut.has(path))) {
    for (const hunk of hunks) {
      // Git ends a heading with a line of the file.
      hunk.heading = hunk.heading.replace(/ @@ .*/s, " @@");
      hunk.lines = hunk.lines.map((line) => {
        const text = line.slice(1);
        if (line[0] === "\\" || !text.trim() || known.has(text)) return line;
        const twin = masked.find(({ head, tail }) => text.startsWith(head) && text.endsWith(tail));
        caveat = "withheld";
        return line[0] + (twin?.text ?? WITHHELD);
      });
    }
  }
  return { files, caveat };
}
