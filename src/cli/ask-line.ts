import { createInterface } from "node:readline";
import type { Printable } from "../render/terminal/styled.js";
import type { Io } from "./io.js";

/** A line typed at the terminal, or undefined if input ends or `signal` aborts first. Needs `io.interactive`. */
export function askLine(io: Io, prompt: Printable, signal = io.signal): Promise<string | undefined> {
  io.err(prompt);
  // The terminal's own line editing is enough, and leaves Ctrl-C as a signal.
  const lines = createInterface({ input: process.stdin, terminal: false, signal });
  return new Promise((resolve) => {
    lines.once("close", () => resolve(undefined));
    lines.once("line", (line) => {
      resolve(line.trim());
      lines.close();
    });
  });
}
