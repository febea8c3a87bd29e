import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { brotliCompressSync, brotliDecompressSync, constants, crc32 } from "node:zlib";
import type { Repository } from "../git/repository.js";
import { writeAtomically } from "../system/files.js";

/** Raise this when any cached value changes its shape, or would be worked out differently. */
const VERSION = 3;
const NEWLINE = 10;
const CHECKSUM_LENGTH = 8;
/** What a folder of recent caches may hold. */
const RECENT = { files: 32, bytes: 4 * 2 ** 20 };
/** Quick, with a window wide enough to find a file that an agent read again. */
const PACKING = { params: { [constants.BROTLI_PARAM_QUALITY]: 4, [constants.BROTLI_PARAM_LGWIN]: 24 } };

/**
 * `recent`: one of a folder of caches that has a limit, past which those written longest ago go.
 * `packed`: compressed, for much text that is only ever replaced whole.
 */
type Keeping = "plain" | "recent" | "packed";

export const cacheFolder = (repo: Repository) => join(repo.localDir, "cache");

/**
 * Values that can be worked out again, by the id of what they come from. Each line is a checksum and a JSON pair,
 * so losing, damaging or failing to write one only costs time.
 */
export class ObjectCache<Value> {
  readonly #repo: Repository;
  readonly #path: string;
  readonly #keeping: Keeping;

  constructor(repo: Repository, name: string, keeping: Keeping = "plain") {
    this.#repo = repo;
    this.#path = `${cacheFolder(repo)}/${VERSION}/${name}.jsonl${keeping === "packed" ? ".br" : ""}`;
    this.#keeping = keeping;
  }

  /** A damaged line is left out, and dropped from the file. */
  read(): Map<string, Value> {
    const values = new Map<string, Value>();
    // Most sessions have none, and an error takes longer than a look.
    if (!existsSync(this.#path)) return values;
    bestEffort(() => {
      const stored = readFileSync(this.#path);
      const bytes = this.#keeping === "packed" ? brotliDecompressSync(stored) : stored;
      let damaged = false;
      for (let start = 1, end = 0; start < bytes.length; start = end + 1) {
        end = bytes.indexOf(NEWLINE, start);
        if (end < 0) end = bytes.length;
        const json = bytes.subarray(start + CHECKSUM_LENGTH, end);
        if (bytes.toString("latin1", start, start + CHECKSUM_LENGTH) !== checksumOf(json)) damaged = true;
        else values.set(...(JSON.parse(json.toString()) as [string, Value]));
      }
      if (damaged) this.replace(values);
    });
    return values;
  }

  remove(): void {
    bestEffort(() => rmSync(this.#path, { force: true }));
  }

  add(values: ReadonlyMap<string, Value>): void {
    if (values.size === 0) return;
    bestEffort(() => {
      mkdirSync(dirname(this.#path), { recursive: true });
      const held = statSync(this.#path, { throwIfNoEntry: false })?.size ?? 0;
      appendFileSync(this.#path, this.#lines(values, held));
      this.#dropStale();
    });
  }

  /**
   * Makes it hold `current`, given what was read. Appending is far cheaper than rewriting, until outdated values pile up.
   * True if it rewrote.
   */
  update(read: ReadonlyMap<string, Value>, current: ReadonlyMap<string, Value>): boolean {
    const isCrowded = read.size > 1.25 * current.size;
    if (isCrowded) this.replace(current);
    else this.add(new Map([...current].filter(([oid]) => !read.has(oid))));
    return isCrowded;
  }

  replace(values: ReadonlyMap<string, Value>): void {
    bestEffort(() => {
      const text = this.#lines(values, 0);
      writeAtomically(this.#path, this.#keeping === "packed" ? brotliCompressSync(text, PACKING) : text);
      this.#dropStale();
    });
  }

  /** As many as there is room for, after `held` bytes. */
  #lines(values: ReadonlyMap<string, Value>, held: number): string {
    let room = this.#keeping === "recent" ? RECENT.bytes - held : Infinity;
    let text = "";
    for (const pair of values) {
      const json = JSON.stringify(pair);
      // The newline goes first, so that a line cut short by a crash is never joined to the next.
      const line = `\n${checksumOf(json)}${json}`;
      room -= Buffer.byteLength(line);
      if (room < 0) break;
      text += line;
    }
    return text;
  }

  #dropStale(): void {
    const top = cacheFolder(this.#repo);
    for (const name of readdirSync(top))
      if (/^\d+$/.test(name) && Number(name) < VERSION)
        rmSync(join(top, name), { recursive: true, force: true });
    if (this.#keeping === "recent") keepRecent(dirname(this.#path));
  }
}

function keepRecent(folder: string): void {
  const files = readdirSync(folder).flatMap((name) => {
    const stats = statSync(join(folder, name), { throwIfNoEntry: false });
    return stats ? { name, bytes: stats.size, written: stats.mtimeMs } : [];
  });
  let total = 0;
  for (const [index, { name, bytes }] of files.sort((a, b) => b.written - a.written).entries()) {
    total += bytes;
    if (index >= RECENT.files || total > RECENT.bytes) rmSync(join(folder, name), { force: true });
  }
}

export const checksumOf = (data: string | Buffer) => crc32(data).toString(16).padStart(CHECKSUM_LENGTH, "0");

/** For a cache that is one piece of text. Undefined if it is missing or damaged. */
export function readChecked(path: string): string | undefined {
  return bestEffort(() => {
    const stored = readFileSync(path, "utf8");
    const text = stored.slice(CHECKSUM_LENGTH);
    return stored.startsWith(checksumOf(text)) ? text : undefined;
  });
}

export function writeChecked(path: string, text: string): void {
  bestEffort(() => writeAtomically(path, checksumOf(text) + text));
}

function bestEffort<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
