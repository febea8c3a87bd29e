import type { Project } from "../gitstore/project.js";
import { findRepository } from "../gitstore/repository.js";
import { CappedText } from "../model/capped-text.js";
import { LIMITS } from "../model/limits.js";
import { type Printable, toAnsi, toPlain } from "../render/terminal/styled.js";
import { EXIT, type Io, printWarning } from "./io.js";
import { ProgressArea } from "./progress-area.js";
import { slowJobNotice } from "./slow-job-notice.js";

const isCapable = (stream: NodeJS.WriteStream) => stream.isTTY && process.env.TERM !== "dumb";

function formatFor(stream: NodeJS.WriteStream, text: Printable): string {
  return isCapable(stream) && !process.env.NO_COLOR ? toAnsi(text) : toPlain(text);
}

/** The Io of a command typed in a shell. */
export function processIo(needsProject: boolean): Io {
  // Git looks for the repository while the command's code loads.
  const found = needsProject ? findRepository(process.cwd()) : undefined;
  found?.catch(() => {});
  let stopper: AbortController | undefined;
  let project: Promise<Project> | undefined;
  let area: ProgressArea | undefined;
  const write = (stream: NodeJS.WriteStream, data: string | Uint8Array) => {
    // A reader that went away, as `head` does, must not stop the work from being recorded.
    if (stream.listenerCount("error") === 0) stream.on("error", () => {});
    area?.draw([]);
    stream.write(data);
  };
  const print = (stream: NodeJS.WriteStream, text: Printable) => write(stream, formatFor(stream, text));
  const io: Io = {
    cwd: process.cwd(),
    exitCode: EXIT.done,
    get signal() {
      stopper ??= stopOnSignals();
      return stopper.signal;
    },
    get interactive() {
      return Boolean(process.stdin.isTTY && process.stderr.isTTY);
    },
    out: (text) => print(process.stdout, text),
    err: (text) => print(process.stderr, text),
    raw: (data) => write(process.stdout, data),
    get piped() {
      return !process.stdout.isTTY;
    },
    get columns() {
      return process.stderr.columns || 80;
    },
    get rows() {
      return process.stderr.rows || 24;
    },
    async ask(question, signal) {
      area?.draw([]);
      return io.interactive ? ask(formatFor(process.stderr, question), signal) : undefined;
    },
    progress(lines) {
      if (!isCapable(process.stderr)) return;
      area ??= new ProgressArea(process.stderr);
      area.draw(lines.map((line) => formatFor(process.stderr, line)));
    },
    readInput: () => readInput(io),
    project() {
      const options = {
        onWarning: (message: string) => printWarning(io, message),
        onProgress: slowJobNotice(io),
      };
      project ??= Promise.all([found ?? findRepository(io.cwd), import("../gitstore/project.js")]).then(
        ([repo, { openRepository }]) => openRepository(repo, options),
      );
      return project;
    },
  };
  return io;
}

/** A second signal ends the process at once; the journal still has everything. */
function stopOnSignals(): AbortController {
  const stopper = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    process.on(signal, () => (stopper.signal.aborted ? process.exit(EXIT.stopped) : stopper.abort()));
  }
  return stopper;
}

async function ask(question: string, signal: AbortSignal | undefined): Promise<string | undefined> {
  const { createInterface } = await import("node:readline");
  if (signal?.aborted) return undefined;
  // The terminal does the line editing, so Ctrl-C stays a signal.
  const lines = createInterface({ input: process.stdin, terminal: false, signal });
  process.stderr.write(question);
  return new Promise<string | undefined>((resolve) => {
    lines.once("line", resolve).once("close", () => resolve(undefined));
  }).finally(() => lines.close());
}

/** Bounded, however much is piped in; the margin leaves room for typed words before it. */
async function readInput(io: Io): Promise<string> {
  const text = new CappedText(LIMITS.message - 4000);
  for await (const piece of process.stdin.setEncoding("utf8")) text.append(piece);
  if (text.isCut) printWarning(io, "the input is too long for one message; its middle is left out");
  return text.toString().replace(/^\ufeff/, "");
}
