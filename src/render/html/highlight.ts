import type { HLJSApi, LanguageFn } from "highlight.js";
import { Html, html, visible } from "./html.js";

/** Some grammars take quadratic time on long or minified input, which nobody reads anyway. */
const LONGEST_BLOCK = 30_000;
const LONGEST_LINE = 1000;

type Grammar = () => Promise<{ default: LanguageFn }>;

/** Each grammar under its own name, then the fence names and file endings that mean it. */
const GRAMMARS: Record<string, Grammar> = {
  "bash sh shell zsh": () => import("highlight.js/lib/languages/bash"),
  "c h": () => import("highlight.js/lib/languages/c"),
  "cpp c++ cc cxx hpp": () => import("highlight.js/lib/languages/cpp"),
  "csharp cs c#": () => import("highlight.js/lib/languages/csharp"),
  css: () => import("highlight.js/lib/languages/css"),
  "diff patch": () => import("highlight.js/lib/languages/diff"),
  "dockerfile docker": () => import("highlight.js/lib/languages/dockerfile"),
  "go golang": () => import("highlight.js/lib/languages/go"),
  "ini toml": () => import("highlight.js/lib/languages/ini"),
  java: () => import("highlight.js/lib/languages/java"),
  "javascript js jsx mjs cjs": () => import("highlight.js/lib/languages/javascript"),
  "json jsonc jsonl": () => import("highlight.js/lib/languages/json"),
  "kotlin kt kts": () => import("highlight.js/lib/languages/kotlin"),
  "makefile make mk": () => import("highlight.js/lib/languages/makefile"),
  php: () => import("highlight.js/lib/languages/php"),
  "python py pyi": () => import("highlight.js/lib/languages/python"),
  "ruby rb": () => import("highlight.js/lib/languages/ruby"),
  "rust rs": () => import("highlight.js/lib/languages/rust"),
  scss: () => import("highlight.js/lib/languages/scss"),
  sql: () => import("highlight.js/lib/languages/sql"),
  swift: () => import("highlight.js/lib/languages/swift"),
  "typescript ts tsx mts cts": () => import("highlight.js/lib/languages/typescript"),
  "xml html svg vue": () => import("highlight.js/lib/languages/xml"),
  "yaml yml": () => import("highlight.js/lib/languages/yaml"),
};

const LANGUAGES = new Map(
  Object.entries(GRAMMARS).flatMap(([names, load]) => {
    const [name = "", ...aliases] = names.split(" ");
    return [name, ...aliases].map((alias) => [alias, { name, load }] as const);
  }),
);

let engine: HLJSApi | undefined;

export const languageOfPath = (path: string) => /[^./]*$/.exec(path.slice(-20))?.[0] ?? "";

/** Call before rendering. A page with no code loads nothing. */
export async function loadLanguages(aliases: Iterable<string>): Promise<void> {
  for (const alias of new Set(aliases)) {
    const language = LANGUAGES.get(alias.toLowerCase());
    if (!language || engine?.getLanguage(language.name)) continue;
    const [core, grammar] = await Promise.all([import("highlight.js/lib/core"), language.load()]);
    engine = core.default;
    engine.registerLanguage(language.name, grammar.default);
  }
}

export function highlight(code: string, alias: string): Html {
  const language = LANGUAGES.get(alias.toLowerCase())?.name;
  const readable = () =>
    code.length <= LONGEST_BLOCK && code.split("\n").every((line) => line.length <= LONGEST_LINE);
  if (!language || !engine?.getLanguage(language) || !readable()) return html`${code}`;
  return new Html(engine.highlight(visible(code), { language, ignoreIllegals: true }).value);
}

/** One item a line, with a token that spans lines closed and opened again. */
export function highlightLines(lines: readonly string[], alias: string): Html[] {
  const open: string[] = [];
  return highlight(lines.join("\n"), alias)
    .markup.split("\n")
    .map((line) => {
      const reopened = open.join("");
      for (const [tag] of line.matchAll(/<[^>]+>/g)) {
        if (tag === "</span>") open.pop();
        else open.push(tag);
      }
      return new Html(reopened + line + "</span>".repeat(open.length));
    });
}
