import type { WriteStream } from "node:tty";

/** Lines at the bottom of a terminal that are redrawn in place. */
export class ProgressArea {
  readonly #stream: WriteStream;
  #height = 0;

  constructor(stream: WriteStream) {
    this.#stream = stream;
  }

  draw(lines: readonly string[]): void {
    const shown = lines
      .flatMap((line) => line.split("\n"))
      .slice(0, Math.max(1, (this.#stream.rows || 24) - 1));
    if (this.#height === 0 && shown.length === 0) return;
    const erase = this.#height > 0 ? `\u001b[${this.#height}A\r\u001b[J` : "";
    // With wrapping off each line is one row, however long, so the next erase is exact.
    this.#stream.write(`${erase}\u001b[?7l${shown.map((line) => `${line}\n`).join("")}\u001b[?7h`);
    this.#height = shown.length;
  }
}
