import { highlightLines, loadLanguages } from "../html/highlight.js";
import {
  blue,
  cyan,
  dim,
  green,
  joined,
  magenta,
  type Printable,
  red,
  type Styled,
  yellow,
} from "./styled.js";

const COLOURS: Record<string, (text: Printable) => Styled> = {
  keyword: magenta,
  literal: yellow,
  number: yellow,
  string: green,
  regexp: green,
  addition: green,
  deletion: red,
  comment: dim,
  meta: dim,
  title: blue,
  name: blue,
  section: blue,
  attr: cyan,
  attribute: cyan,
  type: cyan,
  built_in: cyan,
};
const ENTITIES: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"' };

const decode = (entity: string) =>
  ENTITIES[entity] ?? String.fromCodePoint(Number(`0${entity.slice(2, -1)}`));

/** Code is plain until its grammar has loaded. */
export function loadGrammarsFor(markdown: string): Promise<void> {
  return loadLanguages(
    Array.from(markdown.matchAll(/(?:```|~~~) ?([\w+#]{1,20})/g), ([, name = ""]) => name),
  );
}

/** The highlighter writes only HTML, so its spans are turned into colours. */
export function colourCode(lines: readonly string[], language: string): Styled[] {
  if (lines.length === 0) return [];
  return highlightLines(lines, language).map(({ markup }) => {
    const scopes: string[] = [];
    const parts: Printable[] = [];
    for (const [part] of markup.matchAll(/<[^>]+>|[^<]+/g)) {
      if (part === "</span>") scopes.pop();
      else if (part.startsWith("<")) scopes.push(/hljs-(\w+)/.exec(part)?.[1] ?? "");
      else {
        const text = part.replace(/&(?:amp|lt|gt|quot|#x?[\da-f]+);/g, decode);
        parts.push(COLOURS[scopes.at(-1) ?? ""]?.(text) ?? text);
      }
    }
    return joined(parts);
  });
}
