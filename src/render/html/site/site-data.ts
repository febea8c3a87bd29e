import type { OutputPlace } from "../../../model/session/passages.js";
// A page opened from a file cannot fetch its neighbours, so a site's data is scripts that call `skein`.

import type { SessionRow } from "../../../model/session/session.js";
import type { Page } from "../parts/document.js";
import { asciiJson, type Content, html } from "../parts/html.js";

export type SiteData =
  | { kind: "rows"; rows: SessionRow[] }
  /** `packed` is the session's `SharedLines` as JSON, deflated, in base64. */
  | { kind: "text"; tree: string; id: string; packed: string; outputs: OutputPlace[] }
  /** The current key of each page that is at work or changed lately, by its path. */
  | { kind: "live"; keys: Record<string, string | undefined> };

export const LIVE_PATH = "data/live.js";
export const rowsPath = (number: number) => `data/rows-${number}.js`;
export const textShardOf = (session: string) => session.slice(0, 2);
export const textPath = (shard: string) => `data/text-${shard}.js`;

export const dataLine = (data: SiteData) => `skein(${asciiJson(data)});`;

/** The index's filters, each with the values that a session has for it. */
export const FILTERS: Partial<Record<string, (row: SessionRow) => readonly string[]>> = {
  status: (row) => [row.status],
  liveness: (row) => [row.liveness],
  outcome: ({ fate }) => (fate === "merged" ? [fate] : ["not merged", ...(fate ? [fate] : [])]),
  tag: (row) => row.tags,
  agent: (row) => [row.agent],
  worktree: (row) => [row.worktree],
  origin: (row) => [row.origin?.kind ?? "chat"],
};

/** Lists are split by age, so that new work changes one part and leaves the others as they are. */
export const ROWS_IN_A_PART = 500;

type Listed = "sessions" | "runs";

export const partCount = (total: number) => Math.ceil(total / ROWS_IN_A_PART);
export const listPath = (listed: Listed, number: number) => `lists/${listed}-${number}.html`;

/** Links to every part of a list, which reach everything with scripts off. */
export function pager(listed: Listed, total: number, root: string): Content {
  const parts = partCount(total);
  const to = (number: number, label: Content) =>
    html`<a href="${root}${listPath(listed, number)}">${label}</a>`;
  if (parts <= 1) return to(1, `All ${listed}`);
  return html`<span>All ${listed}, oldest page first:</span>${Array.from({ length: parts }, (_, at) => to(at + 1, at + 1))}`;
}

export function listPage(listed: Listed, number: number, total: number, rows: Content): Page {
  const several = partCount(total) > 1;
  const title = `All ${listed}${several ? `, page ${number}` : ""}`;
  const body = html`<header class="head"><h1>${title}</h1></header>
    ${rows}${several && html`<p class="pager">${pager(listed, total, "../")}</p>`}`;
  return { title, body, places: [] };
}
