import { type Content, html } from "./html.js";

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
