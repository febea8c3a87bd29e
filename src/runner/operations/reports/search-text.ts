import { deflateRawSync } from "node:zlib";
import type { Entry } from "../../../model/session/entry.js";
import { shareLines } from "../../../model/session/search.js";
import { dataLine } from "../../../render/html/site/site-data.js";

/** A session's text for searching. Most rebuilds keep every line, and never load the Markdown parser. */
export async function textLine(id: string, tree: string, entries: readonly Entry[]): Promise<string> {
  const { passagesOf, outputPlaces } = await import("../../../model/session/passages.js");
  const passages = passagesOf(entries);
  const packed = deflateRawSync(JSON.stringify(shareLines(passages))).toString("base64");
  return dataLine({ kind: "text", tree, id, packed, outputs: outputPlaces(entries, passages) });
}

/** The tree that a line of search text was made from, so that a rebuild can keep the line. */
export const treeOfLine = (line: string) => /^skein\(\{"kind":"text","tree":"(\w+)"/.exec(line)?.[1];
