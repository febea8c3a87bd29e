import { wasCapped } from "../base/limits.js";

export interface Hunk {
  heading: string;
  /** The first line's number on each side; absent where the patch was cut, or does not say. */
  start?: { before: number; after: number };
  /** Each with its sign: `+`, `-`, a space, or `\` for git's remark on a missing newline. */
  lines: string[];
}

export interface FileChange {
  path: string;
  /** Such as "new", "binary" or "renamed from a.ts". */
  notes: string[];
  hunks: Hunk[];
  added: number;
  removed: number;
  /** Only for a file that was cut: git's ids for its content before and after, which may be shortened. */
  blobs?: string[];
}

/** Heads a hunk whose place in its file is not known, as with some imported edits. */
export const UNNUMBERED = "@@ line numbers unknown @@";

const NOTES: [RegExp, string][] = [
  [/^new file mode.*/, "new"],
  [/^deleted file mode.*/, "deleted"],
  [/^new mode (\d+)/, "mode $1"],
  [/^rename from (.*)/, "renamed from $1"],
  [/^copy from (.*)/, "copied from $1"],
  [/^(Binary files |GIT binary patch).*/, "binary"],
];

export const FILE_HEADING = "diff --git ";

/** The note of a file that is cut where no count was kept, as in format 1. */
export const UNCOUNTED = "not fully recorded";

/** The last line of a file that was too long to keep whole. */
export const cutMark = ({ added, removed }: { added: number; removed: number }) =>
  `[… the rest of this file is left out: +${added} -${removed} …]\n`;

const CUT_COUNTS = /: \+(\d+) -(\d+) …\]$/;

/** Reads git's patches, and also those that the record shortened, which a strict parser would refuse. */
export function parsePatch(patch: string): FileChange[] {
  const files: FileChange[] = [];
  let file: FileChange | undefined;
  let hunk: Hunk | undefined;
  let blobs: string[] | undefined;
  for (const line of patch.split("\n")) {
    const range = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (line.startsWith(FILE_HEADING)) {
      const path = pathInHeading(line.slice(FILE_HEADING.length));
      // Git writes a file that became a link as its removal and then its creation.
      if (file?.path !== path) {
        file = { path, notes: [], hunks: [], added: 0, removed: 0 };
        files.push(file);
      }
      hunk = undefined;
      blobs = undefined;
    } else if (line[0] === "[" && wasCapped(line)) {
      const [, added, removed] = CUT_COUNTS.exec(line) ?? [];
      const last = files.at(-1);
      if (!last) continue;
      last.hunks.push({ heading: line, lines: [] });
      last.notes.push(added ? "shortened" : UNCOUNTED);
      if (blobs) last.blobs = blobs;
      last.added += Number(added ?? 0);
      last.removed += Number(removed ?? 0);
      // Up to the next heading, nothing says whose lines these are.
      file = undefined;
    } else if (!file || line === "") continue;
    else if (range || line === UNNUMBERED) {
      const start = range ? { before: Number(range[1]), after: Number(range[2]) } : undefined;
      hunk = { heading: line, start, lines: [] };
      file.hunks.push(hunk);
    } else if (hunk) {
      hunk.lines.push(/^[-+ \\]/.test(line) ? line : ` ${line}`);
      if (line[0] === "+") file.added++;
      if (line[0] === "-") file.removed++;
    } else if (/^(rename|copy) to /.test(line)) file.path = unquoted(line.replace(/^\w+ to /, ""));
    else if (line.startsWith("index ")) blobs = /^index ([\da-f]+)\.\.([\da-f]+)/.exec(line)?.slice(1);
    else
      file.notes.push(...NOTES.flatMap(([form, note]) => (form.test(line) ? line.replace(form, note) : [])));
  }
  return files;
}

/** Unless the file was renamed, which a later line says, both halves of the heading name one path. */
function pathInHeading(paths: string): string {
  return unquoted(paths.slice(Math.ceil(paths.length / 2))).replace(/^b\//, "");
}

function unquoted(path: string): string {
  try {
    return path.startsWith('"') ? JSON.parse(path) : path;
  } catch {
    return path.slice(1, -1);
  }
}
