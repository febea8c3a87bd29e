import type { Page } from "../document.js";
import { type Content, html } from "../html.js";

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
