import { dim, joined, type Printable, type Styled, styled, toPlain } from "./styled.js";

/** Columns padded to line up, one row a line. Put free text last: that column is never measured. */
export function table(headings: readonly string[], rows: readonly (readonly Printable[])[]): Styled {
  const all = [headings.map(dim), ...rows];
  const widthOf = (cell: Printable) => toPlain(cell).length;
  const widths = headings
    .slice(0, -1)
    .map((_heading, column) => all.reduce((widest, row) => Math.max(widest, widthOf(row[column] ?? "")), 0));
  const pad = (cell: Printable, column: number) =>
    column < widths.length ? styled`${cell}${" ".repeat((widths[column] ?? 0) - widthOf(cell))}` : cell;
  return joined(all.map((row) => styled`${joined(row.map(pad), "  ")}\n`));
}
