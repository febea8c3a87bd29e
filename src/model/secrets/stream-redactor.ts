import { type Redacted, safe } from "./redacted.js";
import type { Redactor } from "./redactor.js";

/** No secret is longer; text that never breaks is let through once this much is waiting. */
const LONGEST_HOLD = 16_000;
/** How much of a line is remembered, because a name in it can make the next word a secret. */
const LONGEST_LABEL = 120;

/** Redacts text that arrives in pieces, holding back only what could be the start of a secret. */
export class StreamRedactor {
  readonly #redactor: Redactor;
  #held = "";
  #lineSoFar = "";

  constructor(redactor: Redactor) {
    this.#redactor = redactor;
  }

  push(piece: string): Redacted {
    this.#held += piece;
    // Nothing more can be let through until a word ends, and looking again for each piece would be quadratic.
    if (/^[!-~]*$/.test(piece) && this.#held.length <= 2 * LONGEST_HOLD) return safe``;
    return this.#release(this.#safeLength());
  }

  flush(): Redacted {
    return this.#release(this.#held.length);
  }

  #release(length: number): Redacted {
    if (length === 0) return safe``;
    const ready = this.#held.slice(0, length);
    this.#held = this.#held.slice(length);
    const redacted = this.#redactor.redact(ready, this.#lineSoFar);
    const recent = (this.#lineSoFar + redacted).slice(-LONGEST_LABEL);
    this.#lineSoFar = recent.slice(recent.lastIndexOf("\n") + 1);
    return redacted;
  }

  #safeLength(): number {
    const text = this.#held;
    let cut = text.length;
    while (cut > 0 && /[!-~\ud800-\udbff]/.test(text.charAt(cut - 1))) cut--;
    const begin = text.lastIndexOf("-----BEGIN ", cut);
    if (begin >= 0 && isOpenKeyBlock(text.slice(begin), cut - begin)) cut = begin;
    for (const value of this.#redactor.knownValues) {
      if (/[^!-~]/.test(value)) cut = startOfSplitValue(text, value, cut);
    }
    if (text.length - cut <= 2 * LONGEST_HOLD) return cut;
    const forced = text.length - LONGEST_HOLD;
    return this.#redactor.outsideSecrets(text, forced) || forced;
  }
}

function isOpenKeyBlock(text: string, cut: number): boolean {
  const header = /^-----BEGIN ([A-Z ]*)(-|$)/.exec(text);
  if (!header || (header[2] && !header[1]?.includes("PRIVATE KEY"))) return false;
  return !/-----END [A-Z ]*-----/.test(text.slice(0, cut));
}

/** Where a value that holds spaces starts, if cutting at `cut` could split it. */
function startOfSplitValue(text: string, value: string, cut: number): number {
  for (let start = Math.max(0, cut - value.length + 1); start < cut; start++) {
    if (value.startsWith(text.slice(start, start + value.length))) return start;
  }
  return cut;
}
