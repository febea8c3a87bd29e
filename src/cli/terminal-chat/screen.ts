import { type Printable, type Styled, toAnsi, toPlain } from "../../render/terminal/styled.js";
import { fit, widthOf } from "../../render/terminal/wrap.js";

/** The rows of the live region, and where the cursor is among them. */
export interface Frame {
  rows: readonly Styled[];
  cursor: { x: number; y: number };
}

export const CSI = "\u001b[";
const NOTHING: Frame = { rows: [], cursor: { x: 0, y: 0 } };
const up = (rows: number) => (rows > 0 ? `${CSI}${rows}A` : "");
/** In two parts, because some terminals copy the screen to the scrollback when it is erased from its corner. */
const ERASE_FROM_THIS_ROW = `${CSI}2G${CSI}J\r${CSI}K`;
/** The cursor is hidden meanwhile, and terminals that know how show all of it at once. */
const atOnce = (text: string) => `${CSI}?2026h${CSI}?25l${text}${CSI}?25h${CSI}?2026l`;
/** A row that the terminal measures as wider than skein does is cut, and cannot shift the others. */
const unwrapped = (text: string) => `${CSI}?7l${text}${CSI}?7h`;

/** A scrollback that only grows, and below it a live region that is redrawn. */
export class Screen {
  readonly #output: NodeJS.WriteStream;
  readonly #encode = process.env.NO_COLOR ? toPlain : toAnsi;
  #settled = "";
  #drawn = NOTHING;

  constructor(output: NodeJS.WriteStream) {
    this.#output = output;
  }

  /** The line joins the scrollback at the next drawing. */
  print(line: Printable): void {
    this.#settled += `${this.#encode(line)}\n`;
  }

  draw(frame: Frame = NOTHING): void {
    const rows = frame.rows.map((row) => fit(row, this.#columns));
    const cursor = { ...frame.cursor, x: Math.min(frame.cursor.x, this.#columns - 1) };
    const erase = up(this.#rowsAboveCursor()) + ERASE_FROM_THIS_ROW;
    const live = unwrapped(rows.map(this.#encode).join("\n"));
    const place = `${up(rows.length - 1 - cursor.y)}${CSI}${cursor.x + 1}G`;
    this.#output.write(atOnce(erase + this.#settled + live + place));
    this.#settled = "";
    this.#drawn = { rows, cursor };
  }

  get #columns(): number {
    return this.#output.columns || 80;
  }

  /** A terminal that got narrower has rewrapped the live region, which is then taller than it was drawn. */
  #rowsAboveCursor(): number {
    const { rows, cursor } = this.#drawn;
    const columns = this.#columns;
    return rows
      .slice(0, cursor.y)
      .reduce((sum, row) => sum + (Math.ceil(widthOf(row) / columns) || 1), Math.floor(cursor.x / columns));
  }
}
