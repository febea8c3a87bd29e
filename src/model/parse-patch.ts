import { wasCapped } from "./capped-text.js";
export interface Hunk {
  heading: string;
  /** The first line's number on each side; absent where the patch was cut. */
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
}

const NOTES: [RegExp, string][] = [
  [/^new file mode.*/, "new"],
  [/^deleted file mode.*/, "deleted"],
  [/^new mode (\d+)/, "mode $1"],
  [/^rename from (.*)/, "renamed from $1"],
  [/^copy from (.*)/, "copied from $1"],
  [/^(Binary files |GIT binary patch).*/, "binary"],
];

/** Reads git's patches, and also those that the record shortened, which a strict parser would refuse. */
export function parsePatch(patch: string): FileChange[] {
  const files: FileChange[] = [];
  const startFile = (path: string, hunks: Hunk[] = []) =>
    files.push({ path, notes: [], hunks, added: 0, removed: 0 });
  for (const line of patch.split("\n")) {
    const file = files.at(-1);
    const hunk = file?.hunks.at(-1);
    const range = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (line.startsWith("diff --git ")) startFile(pathInHeading(line.slice(11)));
    else if (wasCapped(line)) startFile("Too long to keep whole", [{ heading: line, lines: [] }]);
    else if (!file || line === "") continue;
    else if (range)
      file.hunks.push({
        heading: line,
        start: { before: Number(range[1]), after: Number(range[2]) },
        lines: [],
      });
    else if (hunk) {
      hunk.lines.push(/^[-+ \\]/.test(line) ? line : ` ${line}`);
      if (line[0] === "+") file.added++;
      if (line[0] === "-") file.removed++;
    } else if (/^(rename|copy) to /.test(line)) file.path = unquoted(line.replace(/^\w+ to /, ""));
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
