import { plural } from "../../../model/base/text.js";
import { type FileChange, type Hunk, UNCOUNTED } from "../../../model/changes/patch.js";
import type { ShownDiff } from "../../../model/changes/shown-diff.js";
import { type Content, type Html, html, type Links, separated } from "./html.js";
import { chip, languageOfPath, notice, section } from "./labels.js";

/** Longer files, and all files after this many lines in total, start folded. */
const OPEN_FILE_LINES = 400;
const OPEN_LINES = 2000;

const sizeOf = (file: FileChange) => file.hunks.reduce((sum, hunk) => sum + hunk.lines.length, 0);

export function diffStat(files: readonly FileChange[]): Html {
  const total = (side: "added" | "removed") => files.reduce((sum, file) => sum + file[side], 0);
  return html`<span class="stat"><b class="plus">+${total("added")}</b> <b class="minus">−${total("removed")}</b></span>`;
}

/** Shown beside a file's name. */
export type Remark = (file: FileChange) => Content;

export function diffFiles(files: readonly FileChange[], remark?: Remark): Content {
  let room = OPEN_LINES;
  return files.map((file) => {
    const open = sizeOf(file) <= Math.min(room, OPEN_FILE_LINES);
    if (open) room -= sizeOf(file);
    return html`<details class="file"${open && html` open`}>
      <summary><code>${file.path}</code>${file.notes.map(chip)}${diffStat([file])}</summary>
      ${remark?.(file)}
      <div class="diff" data-language="${languageOfPath(file.path)}">${file.hunks.map((hunk) => [html`<span class="hunk">${hunk.heading}</span>`, diffLines(hunk)])}</div>
    </details>`;
  });
}

const LINE_TAGS: Partial<Record<string, string>> = { "+": "ins", "-": "del" };

export function diffLines({ lines, start }: Omit<Hunk, "heading">): Content {
  let { before = 0, after = 0 } = start ?? {};
  return lines.map((line) => {
    const [sign] = line;
    if (sign === "\\") return html`<span class="hunk">${line}</span>`;
    const tag = LINE_TAGS[sign ?? ""] ?? "span";
    const numbers = start && [
      sign !== "+" && html` data-a="${before++}"`,
      sign !== "-" && html` data-b="${after++}"`,
    ];
    return html`<${tag}${numbers}><i>${sign}</i>${line.slice(1)}</${tag}>`;
  });
}

const CAVEATS = {
  working: "Work is going on, so this is each finished turn's patch, in order.",
  "not-here": "This clone cannot work out the net change, so this is each turn's patch, in order.",
  "as-recorded":
    "The branch is not in this clone, so this is what had been committed when skein last worked on it.",
  "own-turns": "This is what this session's turns changed. Its branch may hold more.",
  "agents-only": "The run worked in a person's own checkout, so this leaves out what its commands changed.",
  withheld:
    "These files may hold a secret, so lines that the record lacks are withheld; skein change diff has them.",
};

export function diffSummary({ files }: ShownDiff): Content {
  const isPartial = files.some(({ notes }) => notes.includes(UNCOUNTED));
  return separated([plural(files.length, "file"), [isPartial && "at least ", diffStat(files)]]);
}

export function diffBody({ files, caveat }: ShownDiff, remark?: Remark): Content {
  return [
    caveat &&
      notice(caveat === "own-turns" || caveat === "agents-only" ? "note" : "warning", CAVEATS[caveat]),
    files.length > 0 ? diffFiles(files, remark) : !caveat && html`<p class="empty">No file differs.</p>`,
  ];
}

/** A change set, and under it the work of each slice that has not been merged into it. */
export function changesView(
  diff: ShownDiff,
  links: Links,
  { remark, slices = new Map() }: { remark?: Remark; slices?: ReadonlyMap<string, ShownDiff> } = {},
): Html {
  const unmerged = Array.from(
    slices,
    ([slice, own]) => html`<div class="unmerged">
      <div class="part-head"><h3>Not merged: slice ${slice}</h3><span class="meta">${diffSummary(own)}</span></div>
      ${diffBody(own)}
    </div>`,
  );
  return section(links.id("changes"), "Changes", [diffBody(diff, remark), unmerged], diffSummary(diff));
}
