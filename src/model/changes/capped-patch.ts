import { CappedText, fairShare, LIMITS } from "../base/limits.js";
import { cutMark, FILE_HEADING } from "./patch.js";

/** Of the headings of all files together. Past it the other files are only counted. */
const NAMES = 8_000_000;

interface KeptFile {
  heading: string;
  /** Whole lines, from the first hunk on. */
  body: string;
  hasHunks: boolean;
  /** The signed lines that were left out, once any line was. */
  cut?: { added: number; removed: number };
}

/**
 * Collects git's patch in bounded memory. Each file is capped by itself and keeps its name and its counts.
 * When all together pass `limit`, the longest give way first.
 */
export class CappedPatch {
  readonly #limit: number;
  /** What comes before the first file, such as a diffstat. */
  readonly #preamble: CappedText;
  readonly #files: KeptFile[] = [];
  #share: number = LIMITS.filePatch;
  #kept = 0;
  #named = 0;
  #unnamed = 0;
  #line = "";

  constructor(limit: number = LIMITS.patch) {
    this.#limit = limit;
    this.#preamble = new CappedText(limit / 2);
  }

  append(text: string): void {
    const lines = text.split("\n");
    const rest = lines.pop() ?? "";
    for (const line of lines) {
      this.#take(`${this.#line}${line}\n`);
      this.#line = "";
    }
    // A line this long is never kept, so only its sign matters.
    if (this.#line.length <= LIMITS.filePatch) this.#line += rest;
  }

  toString(): string {
    if (this.#line) this.#take(this.#line);
    this.#line = "";
    this.#shrink();
    const files = this.#files.map(({ heading, body, cut }) => heading + body + (cut ? cutMark(cut) : ""));
    const unnamed = this.#unnamed > 0 ? `[… ${this.#unnamed} more files left out …]\n` : "";
    return this.#preamble.toString() + files.join("") + unnamed;
  }

  #take(line: string): void {
    if (line.startsWith(FILE_HEADING)) {
      if (this.#named > NAMES) this.#unnamed++;
      else this.#files.push({ heading: "", body: "", hasHunks: false });
    }
    const file = this.#files.at(-1);
    if (!file) this.#preamble.append(line);
    if (!file || this.#unnamed > 0) return;
    file.hasHunks ||= line.startsWith("@@ ");
    if (!file.hasHunks) {
      file.heading += line;
      this.#named += line.length;
    } else if (file.cut || file.body.length + line.length > this.#share) leaveOut(file, line);
    else {
      file.body += line;
      this.#kept += line.length;
      if (this.#kept > 2 * this.#limit) this.#shrink();
    }
  }

  /** Lowers each file's share until all of them fit. */
  #shrink(): void {
    if (this.#kept <= this.#limit) return;
    const sizes = this.#files.map(({ body }) => body.length);
    this.#share = fairShare(sizes, this.#limit);
    for (const file of this.#files) {
      if (file.body.length <= this.#share) continue;
      const end = file.body.lastIndexOf("\n", this.#share - 1) + 1;
      for (const line of file.body.slice(end).split("\n")) leaveOut(file, line);
      this.#kept -= file.body.length - end;
      file.body = file.body.slice(0, end);
    }
  }
}

function leaveOut(file: KeptFile, line: string): void {
  file.cut ??= { added: 0, removed: 0 };
  if (line[0] === "+") file.cut.added++;
  if (line[0] === "-") file.cut.removed++;
}
