import { compileTerms } from "../../../model/session/search.js";
import { all, targetOf } from "./dom.js";

/** Opens whatever hides the place that the address names, and the words that a search came for. */
export function revealTargets(): void {
  const reveal = () => {
    const target = targetOf(location.hash);
    if (target && unfold(target)) target.scrollIntoView();
  };
  reveal();
  addEventListener("hashchange", reveal);
  showMatch(new URLSearchParams(location.search).get("find"));

  let folded: HTMLDetailsElement[] = [];
  addEventListener("beforeprint", () => {
    folded = all<HTMLDetailsElement>("details.steps, details.file, details.compacted").filter(
      ({ open }) => !open,
    );
    for (const details of folded) details.open = true;
  });
  addEventListener("afterprint", () => {
    for (const details of folded) details.open = false;
  });
}

/** True if anything had to be opened. */
function unfold(element: Element): boolean {
  const closed = () => element.closest<HTMLDetailsElement>("details:not([open])");
  const any = closed() !== null;
  for (let details = closed(); details; details = closed()) details.open = true;
  return any;
}

function showMatch(words: string | null): void {
  const [term] = compileTerms([words ?? ""]);
  const transcript = document.querySelector(".transcript");
  if (!term || !transcript) return;
  const walker = document.createTreeWalker(transcript, NodeFilter.SHOW_TEXT);
  walker.currentNode = targetOf(location.hash)?.closest(".entry") ?? transcript;
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    const found = term.exec(node.nodeValue ?? "");
    if (!found) continue;
    const range = new Range();
    range.setStart(node, found.index);
    range.setEnd(node, found.index + found[0].length);
    const mark = document.createElement("mark");
    range.surroundContents(mark);
    unfold(mark);
    // The browser's own jump to the fragment comes first.
    addEventListener("load", () => setTimeout(() => mark.scrollIntoView({ block: "center" })));
    return;
  }
}
