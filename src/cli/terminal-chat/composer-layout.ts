import stringWidth from "string-width";
import { printable } from "../../render/terminal/styled.js";

/** One character as a reader sees it. `at` is its place in the text. */
export interface Cell {
  at: number;
  shown: string;
  width: number;
}

/** A row of the composer. Its last cell is the space or line end that it breaks at, where there is one. */
export type Row = Cell[];

const segmenter = new Intl.Segmenter();

export function graphemesOf(text: string): string[] {
  return /^[ -~\n]*$/.test(text) ? [...text] : Array.from(segmenter.segment(text), ({ segment }) => segment);
}

/** Breaks between words. Every place that the cursor can be has a cell, the end of the text included. */
export function layOut(text: string, width: number): Row[] {
  let row: Row = [];
  const rows = [row];
  let used = 0;
  let at = 0;
  for (const grapheme of [...graphemesOf(text), "\n"]) {
    if (row.at(-1)?.shown === "\n") {
      row = [];
      rows.push(row);
      used = 0;
    }
    const shown = grapheme === "\t" ? "    " : printable(grapheme);
    const cell = { at, shown, width: shown <= "~" && shown.length === 1 ? 1 : stringWidth(shown) };
    if (used + cell.width > width && row.length > 0) {
      row = row.splice(row.findLastIndex((earlier) => earlier.shown === " ") + 1 || row.length);
      rows.push(row);
      used = columnsOf(row);
    }
    row.push(cell);
    used += cell.width;
    at += grapheme.length;
  }
  return rows;
}

const columnsOf = (cells: readonly Cell[]) => cells.reduce((sum, cell) => sum + cell.width, 0);

export function positionOf(rows: readonly Row[], cursor: number): { x: number; y: number } {
  const y = rows.findLastIndex(([first]) => first !== undefined && first.at <= cursor);
  return { x: columnsOf(rows[y]?.filter(({ at }) => at < cursor) ?? []), y };
}

/** The place in the text that is nearest to this column of the row. */
export function cursorAt(row: Row, x: number): number {
  let used = 0;
  const cell = row.find(({ width }) => {
    used += width;
    return used > x;
  });
  return (cell ?? row.at(-1))?.at ?? 0;
}
