import type { Hunk } from "./patch.js";

/** The hunks of one file in one entry's patch. */
export interface Authorship<Author> {
  author: Author;
  /** Its lines were probably committed before these, so no line counts without its neighbours. */
  stale?: boolean;
  hunks: readonly Pick<Hunk, "start" | "lines">[];
}

/** A line of the file as it is, or as it was before the hunks that have been taken back. */
interface FileLine {
  text: string;
  /** Its index in the file or, for one that a patch removed, that of a neighbour. */
  place: number;
  wanted: boolean;
  above?: FileLine;
  below?: FileLine;
}

/** A line that a hunk left behind. */
interface HunkLine {
  text: string;
  added: boolean;
  telling: boolean;
  /** What the hunk removed just above it. */
  replaced: string[];
  found?: FileLine;
}

/** Consecutive lines of a hunk, from its line `first` on, as they stand in the file. */
interface Stretch {
  first: number;
  found: FileLine[];
}

/** Bounds the work on a file that repeats itself. */
const PLACES_TRIED = 32;

const STOCK_WORDS = new Set(
  `async await begin break case catch const continue def default div do done elif else end err error esac except false fi
  finally fn for func function if let new nil none null ok pass raise result return self super then this throw true try
  undefined var void while`.split(/\s+/),
);

const ownWords = (text: string) =>
  (text.match(/[\p{L}\p{N}]+/gu) ?? []).filter((word) => !STOCK_WORDS.has(word.toLowerCase()));

/** Anyone may write a blank, `}` or `return null;`. */
const isTelling = (text: string) => ownWords(text).length > 0;
const tellsAlone = (text: string) => ownWords(text).length >= 2 || ownWords(text).join("").length >= 12;

/**
 * Who wrote each of the `wanted` lines of a file, by its index. Patches come newest first. Each hunk is looked for by
 * its text, since merges and people move lines about, and is then taken back, so that older hunks meet the file that
 * they left. A line that a patch added accounts for one line at most, and a doubtful line goes to nobody.
 */
export function attributeLines<Author>(
  lines: readonly string[],
  wanted: readonly number[],
  patches: readonly Authorship<Author>[],
): Map<number, Author> {
  const authors = new Map<number, Author>();
  if (patches.length === 0) return authors;
  const file = new EarlierFile(lines, new Set(wanted));
  const credit = (line: FileLine, author: Author) => {
    if (line.wanted) authors.set(line.place, author);
    file.remove(line);
  };
  const strays: { author: Author; text: string; above?: string; below?: string }[] = [];
  const removedSince = new Set<string>();
  for (const { author, stale, hunks } of patches)
    for (const { start, lines } of hunks.toReversed()) {
      const { hunk, removedLast } = readHunk(lines);
      const telling = hunk.filter(({ telling }) => telling);
      // Work that never came here, or was rewritten, still shares a few lines with the file.
      const isHere = 4 * telling.filter(({ text }) => file.saying(text).size > 0).length >= telling.length;
      placeHunk(hunk, file, start && start.after - 1, isHere ? 2 : 4);
      for (const [index, { text, added, telling, found, replaced }] of hunk.entries()) {
        const [above, below] = [hunk[index - 1], hunk[index + 1]];
        if (found && (added || !above || above.found === found.above))
          file.insert(replaced, found.above, found);
        if (added && telling && !found && isHere && !stale && !removedSince.has(text))
          strays.push({ author, text, above: above?.text, below: below?.text });
      }
      const last = hunk.at(-1)?.found;
      if (last) file.insert(removedLast, last, last.below);
      for (const { added, found } of hunk) if (added && found) credit(found, author);
      for (const line of lines) if (line[0] === "-") removedSince.add(line.slice(1).trimEnd());
    }
  for (const { author, text, above, below } of strays) {
    const [only] = file.saying(text);
    if (!only || file.saying(text).size > 1) continue;
    const hasNeighbour = only.above?.text === above || only.below?.text === below;
    if (hasNeighbour || tellsAlone(text)) credit(only, author);
  }
  return authors;
}

function readHunk(lines: readonly string[]): { hunk: HunkLine[]; removedLast: string[] } {
  const hunk: HunkLine[] = [];
  let replaced: string[] = [];
  for (const line of lines) {
    const text = line.slice(1).trimEnd();
    if (line[0] === "-") replaced.push(text);
    else if (line[0] !== "\\") {
      hunk.push({ text, added: line[0] === "+", telling: isTelling(text), replaced });
      replaced = [];
    }
  }
  return { hunk, removedLast: replaced };
}

/** Notes where its lines are found. A stretch counts if it has `enough` telling lines, or is the whole hunk. */
function placeHunk(
  hunk: readonly HunkLine[],
  file: EarlierFile,
  start: number | undefined,
  enough: number,
): void {
  const taken = new Set<FileLine>();
  const follow = (from: FileLine | undefined, index: number, side: "above" | "below") => {
    const found: FileLine[] = [];
    for (let line = from?.[side]; line && !taken.has(line); line = line[side]) {
      const next = hunk[index + (found.length + 1) * (side === "above" ? -1 : 1)];
      if (!next || next.found || next.text !== line.text) break;
      found.push(line);
    }
    return found;
  };
  const take = ({ first, found }: Stretch) => {
    for (const [offset, line] of hunk.slice(first, first + found.length).entries())
      line.found = found[offset];
    for (const line of found) taken.add(line);
  };

  const stretches: Stretch[] = [];
  for (const { line, index, places } of seedsOf(hunk, file, start ?? 0)) {
    if (line.found) continue;
    const [best, second] = places
      .filter((place) => !taken.has(place))
      .map((place): Stretch => {
        const above = follow(place, index, "above").reverse();
        return { first: index - above.length, found: [...above, place, ...follow(place, index, "below")] };
      })
      .sort((a, b) => b.found.length - a.found.length);
    if (!best) continue;
    const { first, found } = best;
    const matched = hunk.slice(first, first + found.length);
    const telling = matched.filter(({ telling }) => telling).length;
    const isTied = second?.found.length === found.length;
    const isAllOfFile = !found[0]?.above && !found.at(-1)?.below;
    // An imported edit may have neither neighbours nor a line number.
    const isPinned =
      telling > 0 && (telling > 1 || matched.some(({ added }) => !added)) && !(isTied && start === undefined);
    if (found.length === hunk.length && (isPinned || isAllOfFile)) {
      take(best);
      return;
    }
    if (telling < enough || (isTied && telling < 2 * enough)) continue;
    // Braces and blanks at a broken end may be anyone's.
    const from = first === 0 ? 0 : matched.findIndex(({ telling }) => telling);
    const to =
      first + found.length === hunk.length
        ? found.length
        : matched.findLastIndex(({ telling }) => telling) + 1;
    const core = { first: first + from, found: found.slice(from, to) };
    take(core);
    stretches.push(core);
  }

  // They are the hunk's unless the stretch was moved past its neighbours, or is all that is left.
  for (const { first, found } of stretches.sort((a, b) => b.found.length - a.found.length)) {
    const here = found[0]?.place ?? 0;
    const placesOf = (step: number, from: number) => {
      let at = from;
      while (hunk[at] && !(hunk[at]?.telling && file.saying(hunk[at]?.text ?? "").size > 0)) at += step;
      return Array.from(hunk[at] ? file.saying(hunk[at]?.text ?? "") : [], ({ place }) => place);
    };
    const [before, after] = [placesOf(-1, first - 1), placesOf(1, first + found.length)];
    const isMoved =
      (before.length > 0 && before.every((place) => place > here)) ||
      (after.length > 0 && after.every((place) => place < here));
    if (isMoved || (before.length + after.length === 0 && found.length <= enough)) continue;
    const above = follow(found[0], first, "above").reverse();
    const below = follow(found.at(-1), first + found.length - 1, "below");
    take({ first: first - above.length, found: [...above, ...found, ...below] });
  }
}

/** The lines by which to look for a hunk, the rarest first, each with the places to try, the nearest first. */
function seedsOf(hunk: readonly HunkLine[], file: EarlierFile, start: number) {
  const all = hunk
    .map((line, index) => ({ line, index, count: file.saying(line.text).size }))
    .filter(({ count }) => count > 0)
    .sort((a, b) => a.count - b.count);
  const rare = all.filter(({ line, count }) => line.telling && count <= PLACES_TRIED);
  return (rare.length > 0 ? rare : all.slice(0, 1)).map(({ line, index }) => {
    const distance = ({ place }: FileLine) => Math.abs(place - start - index);
    const places = [...file.saying(line.text)].sort((a, b) => distance(a) - distance(b));
    return { line, index, places: places.slice(0, PLACES_TRIED) };
  });
}

/** A file from which patches are taken back, one line at a time. */
class EarlierFile {
  readonly #byText = new Map<string, Set<FileLine>>();

  constructor(lines: readonly string[], wanted: ReadonlySet<number>) {
    let above: FileLine | undefined;
    for (const [place, text] of lines.entries())
      above = this.#link({ text: text.trimEnd(), place, wanted: wanted.has(place), above });
  }

  saying(text: string): ReadonlySet<FileLine> {
    return this.#byText.get(text) ?? new Set();
  }

  insert(texts: readonly string[], after: FileLine | undefined, below: FileLine | undefined): void {
    let above = after;
    const place = (below ?? above)?.place ?? 0;
    for (const text of texts) above = this.#link({ text, place, wanted: false, above, below });
  }

  remove(line: FileLine): void {
    if (line.above) line.above.below = line.below;
    if (line.below) line.below.above = line.above;
    this.#byText.get(line.text)?.delete(line);
  }

  #link(line: FileLine): FileLine {
    if (line.above) line.above.below = line;
    if (line.below) line.below.above = line;
    this.#byText.set(line.text, (this.#byText.get(line.text) ?? new Set<FileLine>()).add(line));
    return line;
  }
}
