import { widthOf } from "../../render/terminal/width.js";
import { fit } from "../../render/terminal/wrap.js";
import { type Printable, type Styled, toAnsi, toPlain } from "../../render/text/styled.js";
import { type KeyInput, keyReader } from "./key-reader.js";

export interface LiveFrame extends Frame {
  /** When it will look different although nothing has happened, as a timer does. */
  staleInMs?: number;
}

export interface TerminalClient {
  /** Called just before each drawing; it may still print. */
  frame(): LiveFrame;
  onInput(input: KeyInput): void;
}

const FRAME_MS = 25;
/** A frame that is slow to lay out is followed by a pause this many times as long, which leaves time for the work. */
const REST = 4;
const LONGEST_REST_MS = 100;
const { stdin, stdout } = process;

/** The terminal as the chat uses it: a screen that is drawn at a bounded rate, and keys. */
export class Terminal {
  readonly #screen = new Screen(stdout);
  #client: TerminalClient | undefined;
  /** False before the start, after the end and while it is lent. */
  #held = false;
  #lent: Promise<unknown> = Promise.resolve();
  #restsUntil = 0;
  #due: { at: number; timer: NodeJS.Timeout } | undefined;
  readonly #read = keyReader((input) => {
    this.#client?.onInput(input);
    this.redraw();
  });
  /** What waits to be read was typed while the terminal was lent, when it turned Enter into a line feed. */
  #typedAhead = false;
  readonly #onData = (data: string) => this.#read(this.#typedAhead ? data.replaceAll("\n", "\r") : data);

  constructor() {
    // Keys typed while the session loads are kept as keys, rather than echoed.
    stdin.setRawMode(true);
    stdout.on("error", () => {});
  }

  /** One column is left free, because terminals disagree on where the cursor is after a full row. */
  get width(): number {
    return Math.max(10, (stdout.columns || 80) - 1);
  }

  /** A live region as tall as the screen could not be erased. */
  get height(): number {
    return Math.max(3, (stdout.rows || 24) - 1);
  }

  start(client: TerminalClient): void {
    this.#client = client;
    this.#take();
  }

  stop(): void {
    this.#release();
    this.#client = undefined;
    this.#read.settle();
  }

  #take(): void {
    if (!this.#client) return;
    stdin.setRawMode(true).setEncoding("utf8").on("data", this.#onData).resume();
    stdout.write(`${CSI}?2004h`);
    process.once("exit", this.#unmarkPastes);
    this.#held = true;
    stdout.on("resize", this.#draw);
    this.#draw();
  }

  #takeBack(): void {
    this.#typedAhead = true;
    this.#take();
    // Input is polled at least once before the second of these.
    setImmediate(() =>
      setImmediate(() => {
        this.#typedAhead = false;
      }),
    );
  }

  #release(): void {
    if (!this.#held) return;
    this.#draw();
    clearTimeout(this.#due?.timer);
    this.#due = undefined;
    this.#screen.draw();
    this.#held = false;
    stdout.off("resize", this.#draw);
    process.off("exit", this.#unmarkPastes);
    this.#unmarkPastes();
    stdin.off("data", this.#onData).pause().setRawMode(false);
  }

  /** Leaves the terminal as a shell would have it while `action` runs, for an editor or a question. */
  lend<T>(action: () => Promise<T>): Promise<T> {
    const done = this.#lent.then(() => {
      this.#release();
      return action().finally(() => this.#takeBack());
    });
    this.#lent = done.catch(() => {});
    return done;
  }

  print(lines: readonly Printable[]): void {
    for (const line of lines) this.#screen.print(line);
    if (lines.length > 0) this.redraw();
  }

  clear(): void {
    this.#release();
    stdout.write(`${CSI}H${CSI}2J`);
    this.#take();
  }

  /** However often this is called, frames are drawn at a bounded rate. */
  redraw(inMs = 0): void {
    const at = Math.max(performance.now() + inMs, this.#restsUntil);
    if (!this.#held || (this.#due && this.#due.at <= at)) return;
    clearTimeout(this.#due?.timer);
    this.#due = { at, timer: setTimeout(this.#draw, Math.max(0, at - performance.now())) };
  }

  readonly #draw = (): void => {
    if (!this.#client || !this.#held) return;
    const began = performance.now();
    const frame = this.#client.frame();
    clearTimeout(this.#due?.timer);
    this.#due = undefined;
    this.#screen.draw(frame);
    const now = performance.now();
    this.#restsUntil = now + Math.min(Math.max(FRAME_MS, REST * (now - began)), LONGEST_REST_MS);
    if (frame.staleInMs !== undefined) this.redraw(frame.staleInMs);
  };

  readonly #unmarkPastes = () => void stdout.write(`${CSI}?2004l`);
}

/** The rows of the live region, and where the cursor is among them. */
export interface Frame {
  rows: readonly Styled[];
  cursor: { x: number; y: number };
}

const CSI = "\u001b[";
const NOTHING: Frame = { rows: [], cursor: { x: 0, y: 0 } };
const up = (rows: number) => (rows > 0 ? `${CSI}${rows}A` : "");
/** In two parts, because some terminals copy the screen to the scrollback when it is erased from its corner. */
const ERASE_FROM_THIS_ROW = `${CSI}2G${CSI}J\r${CSI}K`;
/** The cursor is hidden meanwhile, and terminals that know how show all of it at once. */
const atOnce = (text: string) => `${CSI}?2026h${CSI}?25l${text}${CSI}?25h${CSI}?2026l`;
/** A row that the terminal measures as wider than skein does is cut, and cannot shift the others. */
const unwrapped = (text: string) => `${CSI}?7l${text}${CSI}?7h`;

/** A scrollback that only grows, and below it a live region that is redrawn. */
class Screen {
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
