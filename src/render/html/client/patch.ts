// Changes what is on the screen into newer markup, touching only what differs, so that scroll positions, the
// selection, the focus and open folds stay. An element with `data-own` is the script's, and is left as it is.

import { type Content, toMarkup } from "../parts/html.js";

export function parse(markup: string): DocumentFragment {
  return Object.assign(document.createElement("template"), { innerHTML: markup }).content;
}

export const patchChildren = (shown: Element, content: Content) => patchList(shown, parse(toMarkup(content)));

/** Siblings with the same key are paired in their order. */
function keyOf(node: Node): string {
  if (!(node instanceof Element)) return node.nodeName;
  const name =
    node.id || node.getAttribute("href") || node.getAttribute("name") || node.getAttribute("value");
  return `${node.nodeName} ${name ?? node.classList[0]}`;
}

const isAdded = (node: Node) => node instanceof Element && node.matches("[data-own='added']");

export function patchList(shown: Element, next: ParentNode): void {
  const spare = Map.groupBy([...shown.childNodes].filter((node) => !isAdded(node)).reverse(), keyOf);
  const pairs = Array.from(next.childNodes, (node) => ({ node, old: spare.get(keyOf(node))?.pop() }));
  for (const unpaired of spare.values()) for (const node of unpaired) node.remove();
  let place = shown.firstChild;
  for (const { node, old } of pairs) {
    while (place && isAdded(place)) place = place.nextSibling;
    if (old && old === place) place = old.nextSibling;
    else shown.insertBefore(old ?? node, place);
    if (old instanceof Element && node instanceof Element) patchElement(old, node);
    else if (old instanceof Text && node instanceof Text) patchText(old, node.data);
  }
}

function patchElement(shown: Element, next: Element): void {
  if (shown.hasAttribute("data-own") || shown.isEqualNode(next)) return;
  patchAttributes(shown, next, ["open", "hidden"]);
  // Colours and a search's marks stay for as long as the text under them does.
  const adorned = shown.matches("[data-language], :has(> mark.found)");
  if (adorned && shown.textContent === next.textContent) return;
  shown.removeAttribute("data-coloured");
  patchList(shown, next);
}

/** `kept` are the attributes that the reader changes, as by opening a fold. */
export function patchAttributes(shown: Element, next: Element, kept: readonly string[]): void {
  for (const name of new Set([...shown.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    if (kept.includes(name) || name === "data-coloured" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
}

/** A selection in the part that both texts begin with stays. */
function patchText(shown: Text, text: string): void {
  const { data } = shown;
  if (data === text) return;
  let same = 0;
  while (same < data.length && data[same] === text[same]) same++;
  shown.replaceData(same, data.length - same, text.slice(same));
}
