import type { Attempt } from "../../model/run/run.js";
import { attemptLabel } from "../../model/run/run-queries.js";
import { statusWord } from "../../render/terminal/run-lines.js";
import { bold, dim, styled } from "../../render/terminal/styled.js";
import type { Io } from "../io.js";

/** Prints what is new of each attempt, with a heading whenever the speaker changes. */
export class LogPrinter {
  readonly #io: Io;
  readonly #printed = new Map<number, number>();
  #current: number | undefined;
  #midLine = false;

  constructor(io: Io) {
    this.#io = io;
  }

  isDone({ number }: Attempt): boolean {
    return this.#printed.get(number) === Infinity;
  }

  print(attempt: Attempt, log: string): void {
    const { number, end, status } = attempt;
    const text = log.slice(this.#printed.get(number) ?? 0);
    this.#printed.set(number, end ? Infinity : Math.max(log.length, this.#printed.get(number) ?? 0));
    if (!text && !end?.reason) return;
    if (this.#current !== number) {
      this.endLine();
      this.#io.out(styled`${bold(`== ${attemptLabel(attempt)}`)} ${dim(`attempt ${number}`)}\n`);
    }
    this.#current = number;
    this.#io.out(text);
    if (text) this.#midLine = !text.endsWith("\n");
    if (!end?.reason) return;
    this.endLine();
    this.#io.out(styled`-- ${statusWord(status)}: ${end.reason}\n`);
  }

  endLine(): void {
    if (this.#midLine) this.#io.out("\n");
    this.#midLine = false;
  }
}
