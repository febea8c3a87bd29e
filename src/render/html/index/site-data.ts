// A page opened from a file cannot fetch its neighbours, so a site's data is scripts that call `skein`.
import type { Entry } from "../../../model/session/entry.js";
import { type Passage, passagesOf } from "../../../model/session/search.js";
import type { SessionRow } from "../../../model/session/session-row.js";

export type SiteData =
  | { kind: "rows"; rows: SessionRow[] }
  | { kind: "text"; tree: string; id: string; passages: Passage[] }
  /** The current key of each page that is at work or changed lately, by its path. */
  | { kind: "live"; keys: Record<string, string | undefined> };

export const LIVE_PATH = "data/live.js";
export const rowsPath = (number: number) => `data/rows-${number}.js`;
export const textShardOf = (session: string) => session.slice(0, 2);
export const textPath = (shard: string) => `data/text-${shard}.js`;

/** One line, in ASCII so that a host's choice of character set cannot change it. */
export function dataLine(data: SiteData): string {
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return `skein(${JSON.stringify(data).replace(/[\u007f-\uffff]/g, escaped)});`;
}

/** A session's text for searching. A line is kept only once, since agents read the same files over and over. */
export function textLine(id: string, tree: string, entries: readonly Entry[]): string {
  const seen = new Set<string>();
  const passages = passagesOf(entries).map(({ turn, text }) => ({
    turn,
    text: text
      .split("\n")
      .filter((line) => !seen.has(line) && seen.add(line))
      .join("\n"),
  }));
  return dataLine({ kind: "text", tree, id, passages: passages.filter(({ text }) => text) });
}

/** The tree that a line of search text was made from, so that a rebuild can keep the line. */
export const treeOfLine = (line: string) => /^skein\(\{"kind":"text","tree":"(\w+)"/.exec(line)?.[1];
