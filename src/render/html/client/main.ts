import { highlightLines, loadLanguages, type Token } from "../../text/highlight.js";
import { addCopyButtons } from "./copy.js";
import { all, onUpdate, withStorage } from "./dom.js";
import { enableGraphs } from "./graph.js";
import { followRebuilds, handOver, isCopy, showEndsOfLogs } from "./live.js";
import { enableTurns, revealTargets } from "./navigation.js";
import { enableSearch } from "./search.js";
import { localizeTimes, showClocks } from "./times.js";
import { restoreOutputs } from "./transcripts.js";

const plainCode = () => all<Element>("[data-language]:not([data-coloured])");

const nearScreen = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) if (isIntersecting) colour(target);
  },
  { rootMargin: "200% 0%" },
);

/** Colours code as it nears the screen. Doing it all beforehand would take most of a report's time and size. */
async function colourCode(): Promise<void> {
  const plain = plainCode();
  await loadLanguages(plain.map(languageOf));
  for (const block of plain) nearScreen.observe(block);
}

function colour(block: Element): void {
  nearScreen.unobserve(block);
  // A search's mark would be lost.
  if (block.hasAttribute("data-coloured") || block.querySelector("mark")) return;
  block.setAttribute("data-coloured", "");
  (block.matches(".diff") ? colourDiff : colourBlock)(block);
}

const languageOf = (block: Element) => block.getAttribute("data-language") ?? "";

function colourBlock(block: Element): void {
  const lines = highlightLines(block.textContent.split("\n"), languageOf(block));
  block.replaceChildren(...lines.flatMap((tokens) => ["\n", ...tokens.map(nodeOf)]).slice(1));
}

/** Each row is a sign and then its code. A hunk is coloured as a whole, since a token may span rows. */
function colourDiff(diff: Element): void {
  const hunks: Element[][] = [[]];
  for (const row of diff.children) {
    if (row.matches(".hunk")) hunks.push([]);
    else hunks.at(-1)?.push(row);
  }
  for (const rows of hunks) {
    const code = rows.map((row) => row.childNodes[1]);
    const lines = code.map((node) => node?.textContent ?? "");
    for (const [at, tokens] of highlightLines(lines, languageOf(diff)).entries())
      code[at]?.replaceWith(...tokens.map(nodeOf));
  }
}

function nodeOf({ text, scopes }: Token): Node | string {
  return scopes.reduceRight<Node | string>((inner, scope) => {
    const span = Object.assign(document.createElement("span"), { className: `hljs-${scope}` });
    span.append(inner);
    return span;
  }, text);
}

const KEY = "skein-theme";
const { dataset } = document.documentElement;

function applyTheme(): void {
  const chosen = withStorage(() => localStorage.getItem(KEY));
  if (chosen) dataset.theme = chosen;
}

function enableThemeSwitch(): void {
  for (const button of all("button.theme")) {
    button.addEventListener("click", () => {
      const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
      const next = (dataset.theme ?? system) === "dark" ? "light" : "dark";
      dataset.theme = next;
      // Choosing the system's own theme goes back to following it.
      withStorage(() => (next === system ? localStorage.removeItem(KEY) : localStorage.setItem(KEY, next)));
    });
  }
}

// Runs before the body is parsed. Every page is readable without it.

document.documentElement.classList.add("scripted");
applyTheme();

function adorn(): void {
  localizeTimes(document);
  showClocks();
  addCopyButtons();
  void colourCode();
}

document.addEventListener("DOMContentLoaded", async () => {
  await restoreOutputs();
  if (isCopy()) return handOver();
  enableThemeSwitch();
  adorn();
  onUpdate(adorn);
  setInterval(showClocks, 1000);
  addEventListener("beforeprint", () => plainCode().forEach(colour));
  enableGraphs();
  enableSearch();
  enableTurns();
  showEndsOfLogs();
  revealTargets();
  void followRebuilds();
});
