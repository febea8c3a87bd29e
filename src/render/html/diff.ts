import type { FileChange, Hunk } from "../../model/parse-patch.js";
import { type Content, type Html, html } from "./html.js";
import { chip, languageOfPath } from "./labels.js";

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

export function diffLines({ lines, start }: Omit<Hunk, "heading">): Content {
  let { before = 0, after = 0 } = start ?? {};
  return lines.map((line) => {
    const [sign] = line;
    if (sign === "\\") return html`<span class="hunk">${line}</span>`;
    const tag = sign === "+" ? "ins" : sign === "-" ? "del" : "span";
    const numbers = start && [
      sign !== "+" && html` data-a="${before++}"`,
      sign !== "-" && html` data-b="${after++}"`,
    ];
    return html`<${tag}${numbers}><i>${sign}</i>${line.slice(1)}</${tag}>`;
  });
}
