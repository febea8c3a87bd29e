/** Sizes in characters unless named otherwise. */
export const LIMITS = {
  message: 400_000,
  toolOutput: 40_000,
  /** Of one output, in the file that an agent can read it from. */
  keptOutput: 16_000_000,
  /** Of the hunks of one file in a patch, and of all its files together. */
  filePatch: 200_000,
  patch: 2_000_000,
  /** Changed files named in one entry; its snapshots hold them all. */
  listedFiles: 5_000,
  /** One streamed reply; past it the provider is taken to be looping. */
  reply: 4_000_000,
  /** A turn ends when its journal passes this, which keeps its entry under `blobBytes`. */
  turnBytes: 24_000_000,
  /** Requests to the model in one turn. */
  turnReplies: 5_000,
  blobBytes: 40_000_000,
  editedFileBytes: 50_000_000,
} as const;

/** A timer set for longer than this fires at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/**
 * Where to cut, best first: half a secret, or a value parted from its name, would escape redaction.
 * The last two serve text without spaces, such as minified JSON.
 */
const BREAKS = [/\n/g, /(?<=[^:=\s])\s(?=[^:=\s])/g, /,(?=["{[])/g, /[^\w+/=.-]/g];
const REACH = 2000;

/** Collects text of any length in bounded memory, keeping its start and its end. */
export class CappedText {
  readonly #half: number;
  #head = "";
  #tail = "";
  #length = 0;

  constructor(limit: number) {
    this.#half = Math.floor(limit / 2);
  }

  get isCut(): boolean {
    return this.#length > 2 * this.#half;
  }

  append(text: string): void {
    this.#length += text.length;
    const room = this.#half - this.#head.length;
    this.#head += text.slice(0, room);
    this.#tail += text.slice(room);
    if (this.#tail.length > 4 * this.#half) this.#tail = this.#tail.slice(-this.#half);
  }

  toString(): string {
    if (!this.isCut) return this.#head + this.#tail;
    const reach = Math.min(REACH, Math.floor(this.#half / 2));
    const near = this.#half - reach;
    const head = this.#head.slice(0, near + (breaksIn(this.#head.slice(near)).at(-1) ?? reach));
    const end = this.#tail.slice(-this.#half);
    const tail = end.slice((breaksIn(end.slice(0, reach))[0] ?? -1) + 1);
    const omitted = (this.#length - head.length - tail.length).toLocaleString("en-US");
    return `${head}\n[… ${omitted} characters left out …]\n${tail}`.toWellFormed();
  }
}

/** The places of the best kind of break that the text has. */
function breaksIn(text: string): number[] {
  const found = BREAKS.map((pattern) => Array.from(text.matchAll(pattern), ({ index }) => index));
  return found.find((places) => places.length > 0) ?? [];
}

export function capText(text: string, limit: number): string {
  const capped = new CappedText(limit);
  capped.append(text);
  return capped.toString();
}

/** Whether a line of this text stands for characters that were left out. */
export const wasCapped = (text: string) => /^\[… /m.test(text);

/** The size to cut the longest items to, so that all of them fit in `room`. Infinite if they fit as they are. */
export function fairShare(sizes: readonly number[], room: number): number {
  let left = room;
  for (const [index, size] of sizes.toSorted((a, b) => a - b).entries()) {
    const share = Math.floor(left / (sizes.length - index));
    if (size > share) return share;
    left -= size;
  }
  return Number.POSITIVE_INFINITY;
}
