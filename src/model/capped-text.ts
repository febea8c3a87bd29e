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
    // The cut falls between words where it can, because half a secret would escape redaction.
    const head = this.#head.slice(0, this.#head.length - partialWord([...this.#head.slice(-512)].reverse()));
    const end = this.#tail.slice(-this.#half);
    const tail = end.slice(partialWord([...end.slice(0, 512)]));
    const omitted = (this.#length - head.length - tail.length).toLocaleString("en-US");
    return `${head}\n[… ${omitted} characters left out …]\n${tail}`.toWellFormed();
  }
}

function partialWord(characters: readonly string[]): number {
  return Math.max(
    0,
    characters.findIndex((character) => !/[!-~]/.test(character)),
  );
}

export function capText(text: string, limit: number): string {
  const capped = new CappedText(limit);
  capped.append(text);
  return capped.toString();
}
