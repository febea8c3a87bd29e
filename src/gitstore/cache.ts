import { appendFileSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { readTextIfPresent, writeAtomically } from "./files.js";
import type { Repository } from "./repository.js";

/** Raise this when the shape of any cached value changes. */
const VERSION = "1";

export const cacheFolder = (repo: Repository) => join(repo.localDir, "cache");

/** Values derived from git objects, by object id. Losing or failing to write one only costs time. */
export class ObjectCache<Value> {
  readonly #path: string;

  constructor(repo: Repository, name: string) {
    this.#path = join(cacheFolder(repo), VERSION, `${name}.jsonl`);
  }

  read(): Map<string, Value> {
    const values = new Map<string, Value>();
    for (const line of readTextIfPresent(this.#path)?.split("\n") ?? []) {
      if (line) bestEffort(() => values.set(...(JSON.parse(line) as [string, Value])));
    }
    return values;
  }

  add(values: ReadonlyMap<string, Value>): void {
    if (values.size === 0) return;
    bestEffort(() => {
      mkdirSync(dirname(this.#path), { recursive: true });
      appendFileSync(this.#path, lines(values));
    });
  }

  /** Makes it hold `current`, given what was read. Appending is far cheaper than rewriting, until outdated values pile up. */
  update(read: ReadonlyMap<string, Value>, current: ReadonlyMap<string, Value>): void {
    if (read.size > 1.25 * current.size) this.replace(current);
    else this.add(new Map([...current].filter(([oid]) => !read.has(oid))));
  }

  replace(values: ReadonlyMap<string, Value>): void {
    bestEffort(() => writeAtomically(this.#path, lines(values)));
  }
}

// The newline goes first, so that a line cut short by a crash is never joined to the next.
const lines = (values: ReadonlyMap<string, unknown>) =>
  Array.from(values, (pair) => `\n${JSON.stringify(pair)}`).join("");

function bestEffort(action: () => void): void {
  try {
    action();
  } catch {
    // The record is read instead.
  }
}
