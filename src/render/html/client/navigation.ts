import { all, closestTo, isShortcut, onUpdate, targetOf } from "./dom.js";
import { scrollToEnd } from "./live.js";
import { markMatch } from "./mark-match.js";

/** Opens whatever hides the place that the address names, and the words that a search came for. */
export function revealTargets(): void {
  const reveal = () => {
    const target = targetOf(location.hash);
    if (target && unfold(target)) target.scrollIntoView();
    // A log says at its end why it ended.
    const log = target?.matches(".logs > details") && target.querySelector(":scope > pre");
    if (log) scrollToEnd(log);
  };
  reveal();
  addEventListener("hashchange", reveal);
  showMatch();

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

function showMatch(): void {
  const words = new URLSearchParams(location.search).get("find");
  if (words === null) return;
  // Otherwise every link copied from this page would carry the search.
  history.replaceState(null, "", location.pathname + location.hash);
  const place = location.hash ? targetOf(location.hash) : document.querySelector(".transcript");
  const mark = place?.matches(".entry, .transcript") && markMatch(place, words);
  if (!mark) return;
  for (const part of all("mark.found")) unfold(part);
  // The browser's own jump to the fragment comes first.
  const scroll = () => setTimeout(() => mark.scrollIntoView({ block: "center" }));
  if (document.readyState === "complete") scroll();
  else addEventListener("load", scroll);
}

/** A turn is being read once its top has passed this far below the top of the window. */
const READING_LINE = 120;

export function enableTurns(): void {
  // A session gets its rail with its second turn.
  const enabled = new WeakSet<Element>();
  const enableNew = () => {
    for (const rail of all(".rail")) if (!enabled.has(rail) && enabled.add(rail)) enableRail(rail);
  };
  enableNew();
  onUpdate(enableNew);
}

function enableRail(rail: HTMLElement): void {
  let pills: HTMLAnchorElement[] = [];
  let turns: (HTMLElement | null)[] = [];
  const topOf = (index: number) => turns[index]?.getBoundingClientRect().top ?? 0;
  const isShown = () => rail.getClientRects().length > 0;
  let current = -1;
  /** A turn near the end cannot reach the reading line, so a jump to it holds until the reader scrolls. */
  let jumpedAt: number | undefined;

  function choose(index: number): void {
    if (index === current) return;
    pills[current]?.removeAttribute("aria-current");
    current = index;
    const pill = pills[index];
    pill?.setAttribute("aria-current", "true");
    if (pill) rail.scrollTop = pill.offsetTop - rail.clientHeight / 2;
  }

  function follow(): void {
    if (!isShown() || jumpedAt === scrollY) return;
    jumpedAt = undefined;
    const atEnd = scrollY > 0 && scrollY + innerHeight >= document.documentElement.scrollHeight - 2;
    let [low, high] = [0, turns.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (atEnd || topOf(middle) <= READING_LINE) low = middle;
      else high = middle - 1;
    }
    choose(low);
  }

  function jump(index: number): void {
    const pill = pills[index];
    if (!pill) return;
    location.replace(pill.hash);
    turns[index]?.scrollIntoView();
    jumpedAt = scrollY;
    choose(index);
  }

  const preview = Object.assign(document.createElement("div"), { className: "preview", hidden: true });
  preview.dataset.own = "added";
  rail.after(preview);
  const showPreview = (event: Event) => {
    const pill = closestTo(event, "a");
    preview.hidden = !pill;
    preview.textContent = pill?.ariaLabel ?? "";
    preview.style.top = `${pill?.getBoundingClientRect().top}px`;
  };
  const hidePreview = () => preview.toggleAttribute("hidden", true);
  rail.addEventListener("mouseover", showPreview);
  rail.addEventListener("focusin", showPreview);
  rail.addEventListener("mouseleave", hidePreview);
  rail.addEventListener("focusout", hidePreview);
  rail.onclick = (event) => {
    event.preventDefault();
    jump(pills.findIndex((pill) => pill.contains(closestTo(event, "a"))));
  };

  function takePills(): void {
    pills = all<HTMLAnchorElement>("a", rail);
    turns = pills.map((pill) => targetOf(pill.hash));
    for (const pill of pills.filter(({ title }) => title)) {
      pill.ariaLabel = pill.title;
      pill.removeAttribute("title");
    }
    pills[current]?.setAttribute("aria-current", "true");
  }

  takePills();
  onUpdate(takePills);
  addEventListener("scroll", follow, { passive: true });
  addEventListener("hashchange", follow);
  addEventListener("keydown", (event) => {
    if (!isShortcut(event) || !isShown()) return;
    if (event.key === "j") jump(current + 1);
    if (event.key === "k") jump(current - 1);
  });
  follow();
}
