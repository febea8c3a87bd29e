import { printable } from "../../text/styled.js";

/** Markup whose only tags are the ones that skein put there. */
export class Html {
  readonly markup: string;

  constructor(markup: string) {
    this.markup = markup;
  }
}

/** Strings are text. `false`, `null` and `undefined` are nothing, so that a condition can guard a part. */
export type Content = Html | string | number | false | null | undefined | readonly Content[];

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

/** Safe between tags and inside a double-quoted attribute. Hidden control characters become visible. */
function escapeHtml(text: string): string {
  return printable(text).replace(/[&<>"]/g, (character) => ENTITIES[character] ?? "");
}

export function toMarkup(content: Content): string {
  if (typeof content === "string") return escapeHtml(content);
  if (typeof content === "number") return String(content);
  if (content instanceof Html) return content.markup;
  let markup = "";
  for (const item of content || []) markup += toMarkup(item);
  return markup;
}

const unindented = new WeakMap<TemplateStringsArray, string[]>();

/** A template whose values are escaped. Its own line breaks, with their indentation, are dropped. */
export function html(template: TemplateStringsArray, ...values: Content[]): Html {
  let words = unindented.get(template);
  if (!words) {
    words = template.map((word) => word.replace(/\n\s*/g, ""));
    unindented.set(template, words);
  }
  let markup = words[0] ?? "";
  for (let index = 0; index < values.length; index++) markup += toMarkup(values[index]) + words[index + 1];
  return new Html(markup);
}

/** The items that are present, with a separator between them. */
export function separated(items: readonly Content[], separator: Content = " · "): Content {
  return items.filter(Boolean).map((item, index) => [index > 0 && separator, item]);
}

/** One line, in ASCII so that neither a host's choice of character set nor escaping can change it. */
export function asciiJson(data: unknown): string {
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(data).replace(/[\u007f-\uffff]/g, escaped);
}

export type PageKind = "sessions" | "runs" | "workflows";

/** How one page addresses the others. An address is undefined when the report lacks that page. */
export interface Links {
  to(kind: PageKind, name: string, place?: string): string | undefined;
  /** The element id for a place on this page; several pages can share one file. */
  id(place: string): string;
}

/** Any name as lower-case letters, digits, `-` and `_`, so that it is a distinct file on every file system. */
export function slug(name: string): string {
  return name.replace(/[^a-z0-9-]/g, (character) => `_${character.charCodeAt(0).toString(16)}_`);
}

export const pagePath = (kind: PageKind, name: string) => `${kind}/${slug(name)}.html`;

/** The way from a site's file back to its top folder. */
export const rootOf = (path: string) => (path.includes("/") ? "../" : "");

export function siteLinks(root: string, exists: (kind: PageKind, name: string) => boolean): Links {
  return {
    to: (kind, name, place) =>
      exists(kind, name) ? `${root}${pagePath(kind, name)}${place ? `#${place}` : ""}` : undefined,
    id: (place) => place,
  };
}

/** For the page `own` in a file that holds `pages`. The first page keeps the ids that it has in a site. */
export function fileLinks(pages: ReadonlySet<string>, own: string): Links {
  const [first] = pages;
  const idOn = (page: string, place: string) => (page === first ? place : `${slug(page)}-${place}`);
  return {
    to: (kind, name, place = "top") =>
      kind !== "workflows" && pages.has(name) ? `#${idOn(name, place)}` : undefined,
    id: (place) => idOn(own, place),
  };
}

export function link(address: string | undefined, label: Content): Content {
  return address === undefined ? label : html`<a href="${address}">${label}</a>`;
}
