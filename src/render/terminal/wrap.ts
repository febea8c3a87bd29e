import { type Printable, Styled, styled, toAnsi, toPlain } from "../text/styled.js";
import { isNarrow, PIECE_LENGTH, WIDE, widthOf } from "./width.js";

const NARROWEST = 4;

/** Rows of at most `width` columns. Prose breaks between words; `exact` text keeps every space. */
export function wrap(text: Printable, width: number, { exact = false } = {}): Styled[] {
  const columns = Math.max(width, NARROWEST);
  const breakUp = (line: string) => {
    // Loaded late, since it loads string-width.
    const { default: wrapAnsi }: typeof import("wrap-ansi") = require("wrap-ansi");
    return wrapAnsi(line, columns, { hard: true, trim: !exact, wordWrap: !exact });
  };
  return toAnsi(text)
    .split("\n")
    .flatMap((line) => {
      if (columns === Infinity) return line;
      const plain = toPlain(new Styled(line));
      if (isNarrow(plain)) return plain.length <= columns ? line : disguised(line, breakUp).split("\n");
      if (!isNarrow(plain.replace(WIDE, ""))) return inPieces(line, breakUp);
      if (widthOf(plain) <= columns) return line;
      return inPieces(line, (piece) => disguised(piece, breakUp));
    })
    .map((row) => new Styled(row));
}

/** Hides narrow characters behind `~` and wide ones behind `一` meanwhile, for which string-width has a quick way. */
function disguised(line: string, change: (simple: string) => string): string {
  const hidden = /[~\u00a0-\uffff]/g;
  const originals = line.matchAll(hidden);
  const simple = line.replace(hidden, (character) => (isNarrow(character) ? "~" : "一"));
  return change(simple).replace(hidden, () => originals.next().value?.[0] ?? "");
}

const STYLE = "\\p{Cc}\\[[\\d;]*m";
/** It ends neither inside a style nor on a space, which wrapping would drop. */
const PIECE = new RegExp(`(?:${STYLE}|.){1,${PIECE_LENGTH}}(?:${STYLE}| )*.?`, "gsu");

/** Wraps a line a piece at a time. The last row of each, with the styles that it reopens, starts the next. */
function inPieces(line: string, breakUp: (piece: string) => string): string[] {
  const rows: string[] = [];
  for (const [piece] of line.matchAll(PIECE))
    for (const row of breakUp((rows.pop() ?? "") + piece).split("\n")) rows.push(row);
  return rows;
}

const NARROWEST_COLUMN = 24;

/** A line of a command's output, broken between words. It carries on under its last column, or its indentation. */
export function wrapOutput(line: Styled, width: number): Styled[] {
  // A lone word, such as an address, is left for the terminal to break, so that it can be copied.
  if (!/\S\s+\S/.test(toPlain(line)) || widthOf(line) <= width) return [line];
  const gaps = line.ansi.slice(0, PIECE_LENGTH).matchAll(/ {2,}/g);
  const starts = Array.from(gaps, ({ index, 0: gap }) => new Styled(line.ansi.slice(0, index + gap.length)));
  const start = starts.findLast((text) => widthOf(text) <= width - NARROWEST_COLUMN) ?? styled``;
  return hang(start, wrap(new Styled(line.ansi.slice(start.ansi.length)), width - widthOf(start)));
}

/** One row, with an ellipsis if the text goes on. */
export function fit(text: Printable, width: number): Styled {
  const [first = styled``, second] = wrap(text, width, { exact: true });
  return second ? styled`${wrap(first, width - 1, { exact: true })[0] ?? ""}…` : first;
}

/** Puts `first` before the first row and `rest`, by default as many spaces, before the others. */
export function hang(first: Printable, rows: readonly Printable[], rest?: Printable): Styled[] {
  const indent = rest ?? " ".repeat(widthOf(first));
  return rows.map((row, index) => styled`${index === 0 ? first : indent}${row}`);
}

export const padded = (text: Printable, width: number) =>
  styled`${text}${" ".repeat(Math.max(0, width - widthOf(text)))}`;

/** As many items to a row as fit. */
export function flow(items: readonly Printable[], separator: Printable, width: number): Styled[] {
  const rows: Styled[] = [];
  for (const item of items) {
    const last = rows.at(-1);
    const longer = last && styled`${last}${separator}${item}`;
    if (longer && widthOf(longer) <= width) rows[rows.length - 1] = longer;
    else rows.push(fit(item, width));
  }
  return rows;
}

/** Terms with their meanings beside them, or below them where that leaves too little room. */
export function definitionRows(items: readonly (readonly [Printable, Printable])[], width: number): Styled[] {
  const fitting = items.map(([term]) => widthOf(term) + 2).filter((columns) => columns <= width / 2);
  const column = Math.max(0, ...fitting);
  return items.flatMap(([term, meaning]) =>
    widthOf(term) + 2 <= column && width - column >= 24
      ? hang(padded(term, column), wrap(meaning, width - column))
      : [...wrap(term, width), ...hang("    ", wrap(meaning, width - 4))],
  );
}
