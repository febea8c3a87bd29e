import MarkdownIt from "markdown-it";

// Without `text_join`, an escaped character is a token of its own.
const withHtml = new MarkdownIt({ html: true }).disable("text_join");
const blocksOnly = new MarkdownIt().disable("inline");

const OPENER = /<(?=[a-z!/?])|!(?=\[)/i;
const OPENERS = new RegExp(String.raw`\\.|${OPENER.source}`, "gi");
const OPENERS_OUTSIDE_SPANS = new RegExp(
  String.raw`(?<!\x60)(\x60+)[^\x60]+\1(?!\x60)|${OPENERS.source}`,
  "gi",
);

/**
 * Markdown in which no image loads and nothing is HTML. A preview would tell an image's host who is reading, and
 * whatever a model put in the address. Code is left as it is, unless the text disguises where its code ends.
 */
export function inert(markdown: string): string {
  if (!isActive(markdown)) return markdown;
  const lines = markdown.split(/\r\n?|\n/);
  const isCode = lines.map(() => false);
  for (const { type, map } of blocksOnly.parse(markdown, {}))
    if ((type === "fence" || type === "code_block") && map) isCode.fill(true, ...map);
  const escaped = lines
    .map((line, at) => (isCode[at] ? line : escapeOpeners(line, OPENERS_OUTSIDE_SPANS)))
    .join("\n");
  return isActive(escaped) ? escapeOpeners(markdown, OPENERS) : escaped;
}

const escapeOpeners = (text: string, pattern: RegExp) =>
  text.replace(pattern, (found) => (found.length === 1 ? `\\${found}` : found));

function isActive(markdown: string): boolean {
  if (!OPENER.test(markdown)) return false;
  const tokens = withHtml.parse(markdown, {}).flatMap((token) => token.children ?? token);
  // `![a][b]` is text here, and an image once another part of the file defines `b`.
  return tokens.some(
    ({ type, content }) => /^(image|html_)/.test(type) || (type === "text" && content.includes("![")),
  );
}

/** Text that is cut off inside a fence must not turn what follows it into code. */
export function withFenceClosed(markdown: string): string {
  if (!/```|~~~/.test(markdown)) return markdown;
  const last = blocksOnly.parse(`${markdown}\n\nnext`, {}).at(-1);
  return last?.type === "fence" ? `${markdown}\n${last.markup}` : markdown;
}
