import { bold, dim, joined, type Styled, styled } from "./styled.js";
import { padded, widthOf, wrap } from "./wrap.js";

const GAP = "  ";
const NARROWEST_COLUMN = 10;

/** The first row is the heading. Wide columns wrap; where even that cannot fit, each row becomes a list. */
export function markdownTable([headings = [], ...body]: readonly Styled[][], width: number): Styled[] {
  const rows = [headings.map(bold), ...body];
  const wanted = headings.map((_heading, column) =>
    rows.reduce((widest, row) => Math.max(widest, widthOf(row[column] ?? "")), 1),
  );
  const total = (cap: number) =>
    wanted.reduce((sum, columns) => sum + Math.min(columns, cap) + GAP.length, -GAP.length);
  let cap = width;
  while (cap > NARROWEST_COLUMN && total(cap) > width) cap--;
  if (total(cap) > width && body.length > 0) {
    return body.flatMap((row, index) => [
      ...(index > 0 ? [styled``] : []),
      ...row.flatMap((cell, column) => wrap(styled`${bold(headings[column] ?? "")}: ${cell}`, width)),
    ]);
  }
  const widths = wanted.map((columns) => Math.min(columns, cap));
  const lines = rows.map((row) => {
    const cells = widths.map((columns, column) => wrap(row[column] ?? "", columns));
    return Array.from({ length: Math.max(...cells.map((cell) => cell.length)) }, (_line, at) =>
      joined(
        cells.map((cell, column) =>
          padded(cell[at] ?? "", column < widths.length - 1 ? (widths[column] ?? 0) : 0),
        ),
        GAP,
      ),
    );
  });
  lines.splice(1, 0, [dim(widths.map((columns) => "─".repeat(columns)).join(GAP))]);
  return lines.flat();
}
