import { type Printable, type Styled, toAnsi, toPlain } from "../../render/terminal/styled.js";
import { widthOf } from "../../render/terminal/wrap.js";
import { type Input, keyReader } from "./key-reader.js";
import type { Screen } from "./screen.js";

export interface LiveFrame {
  rows: Styled[];
  cursor: { x: number; y: number };
  /** When it will look different although nothing has happened, as a timer does. */
  staleInMs?: number;
}

export interface TerminalClient {
  /** Called just before each drawing; it may still print. */
  frame(): LiveFrame;
  onInput(input: Input): void;
}

const FRAME_MS = 25;
const CSI = "\u001b[";
const { stdin, stdout } = process;

/** ink draws nothing when it sees CI, which some people's shells set; here a person is known to be watching. */
async function loadScreen(): Promise<(output: NodeJS.WriteStream) => Screen> {
  const hidden = Object.entries(process.env).filter(([name]) =>
    ["CI", "CONTINUOUS_INTEGRATION", "DEV"].includes(name),
  );
  for (const [name] of hidden) delete process.env[name];
  try {
    return (await import("./screen.js")).openScreen;
  } finally {
    Object.assign(process.env, Object.fromEntries(hidden));
  }
}

/** The terminal as the chat uses it: a scrollback that only grows, a live region below it, and keys. */
export class Terminal {
  readonly #openScreen: (output: NodeJS.WriteStream) => Screen;
  readonly #encode = process.env.NO_COLOR ? toPlain : toAnsi;
  #client: TerminalClient | undefined;
  #screen: Screen | undefined;
  #lent: Promise<unknown> = Promise.resolve();
  #settled = "";
  #drawn: LiveFrame | undefined;
  #drawnAt = 0;
  #due: { at: number; timer: NodeJS.Timeout } | undefined;
  readonly #read = keyReader((input) => {
    this.#client?.onInput(input);
    this.redraw();
  });

  private constructor(openScreen: (output: NodeJS.WriteStream) => Screen) {
    this.#openScreen = openScreen;
  }

  static async load(): Promise<Terminal> {
    // Keys typed while ink loads are kept as keys, rather than echoed.
    stdin.setRawMode(true);
    stdout.on("error", () => {});
    return new Terminal(await loadScreen());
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
  }

  #take(): void {
    if (!this.#client) return;
    stdin.setRawMode(true).setEncoding("utf8").on("data", this.#read).resume();
    stdout.write(`${CSI}?2004h`);
    process.once("exit", this.#unmarkPastes);
    this.#screen = this.#openScreen(stdout);
    stdout.on("resize", this.#resized);
    this.#draw();
  }

  #release(): void {
    if (!this.#screen) return;
    this.#draw();
    clearTimeout(this.#due?.timer);
    this.#due = undefined;
    this.#screen.close();
    this.#screen = undefined;
    stdout.off("resize", this.#resized);
    process.off("exit", this.#unmarkPastes);
    this.#unmarkPastes();
    stdin.off("data", this.#read).pause().setRawMode(false);
  }

  /** Leaves the terminal as a shell would have it while `action` runs, for an editor or a question. */
  lend<T>(action: () => Promise<T>): Promise<T> {
    const done = this.#lent.then(() => {
      this.#release();
      return action().finally(() => this.#take());
    });
    this.#lent = done.catch(() => {});
    return done;
  }

  print(lines: readonly Printable[]): void {
    for (const line of lines) this.#settled += `${this.#encode(line)}\n`;
    if (lines.length > 0) this.redraw();
  }

  ring(): void {
    stdout.write("\u0007");
  }

  clear(): void {
    this.#release();
    stdout.write(`${CSI}H${CSI}2J`);
    this.#take();
  }

  /** However often this is called, frames are drawn at a bounded rate. */
  redraw(inMs = 0): void {
    const at = Math.max(performance.now() + inMs, this.#drawnAt + FRAME_MS);
    if (!this.#screen || (this.#due && this.#due.at <= at)) return;
    clearTimeout(this.#due?.timer);
    this.#due = { at, timer: setTimeout(() => this.#draw(), at - performance.now()) };
  }

  #draw(): void {
    if (!this.#client || !this.#screen) return;
    const frame = this.#client.frame();
    clearTimeout(this.#due?.timer);
    this.#due = undefined;
    this.#screen.draw(this.#settled, { rows: frame.rows.map(this.#encode), cursor: frame.cursor });
    this.#settled = "";
    this.#drawn = frame;
    this.#drawnAt = performance.now();
    if (frame.staleInMs !== undefined) this.redraw(frame.staleInMs);
  }

  readonly #unmarkPastes = () => void stdout.write(`${CSI}?2004l`);

  /** A terminal that got narrower has rewrapped the live region, which is then taller than ink remembers. */
  readonly #resized = () => {
    if (!this.#drawn) return;
    const { rows, cursor } = this.#drawn;
    const columns = stdout.columns || 80;
    const above = rows
      .slice(0, cursor.y)
      .reduce((sum, row) => sum + (Math.ceil(widthOf(row) / columns) || 1), 0);
    const up = above + Math.floor(cursor.x / columns);
    this.#screen?.abandon();
    stdout.write(`\r${up > 0 ? `${CSI}${up}A` : ""}${CSI}J`);
    this.#screen = this.#openScreen(stdout);
    this.#draw();
  };
}
