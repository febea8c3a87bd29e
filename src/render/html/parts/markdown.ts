import MarkdownIt from "markdown-it";
import { printable } from "../../text/styled.js";
import { Html, html } from "./html.js";
import { codeBlock } from "./labels.js";

const isExternal = (address: string) => /^(https?:\/\/|mailto:)/i.test(address);

const parser = new MarkdownIt({ html: false, linkify: true, breaks: true });
// The inline rule links addresses that have a scheme. This one guesses, and takes `main.py` for a host.
parser.core.ruler.disable("linkify");
const { rules } = parser.renderer;

// Any other address, such as a path in the repository, would lead nowhere or somewhere unsafe.
rules.link_open = (tokens, index) => {
  const address = String(tokens[index]?.attrGet("href") ?? "");
  return (isExternal(address) ? html`<a href="${address}" rel="noreferrer">` : html`<a title="${address}">`)
    .markup;
};

// Loading an image would tell its host who is reading.
rules.image = (tokens, index) => {
  const token = tokens[index];
  return html`<span class="unloaded">[image: ${token?.content} ${String(token?.attrGet("src") ?? "").slice(0, 200)}]</span>`
    .markup;
};

rules.fence = rules.code_block = (tokens, index) => {
  const { content = "", info = "" } = tokens[index] ?? {};
  const language = /[\w+#]+/.exec(info)?.[0] ?? "";
  return codeBlock(content.replace(/\n$/, ""), language, "code").markup;
};

rules.table_open = () => '<div class="scroll" tabindex="0"><table>';
rules.table_close = () => "</table></div>";

// The content security policy forbids the style attribute that alignment would use.
rules.th_open = rules.td_open = (tokens, index) => {
  const token = tokens[index];
  const side = /right|center/.exec(String(token?.attrGet("style")))?.[0];
  return html`<${token?.tag}${side && html` class="${side}"`}>`.markup;
};

// A message's headings rank below the page's own.
rules.heading_open = rules.heading_close = (tokens, index) => {
  const { tag = "h1", nesting } = tokens[index] ?? {};
  return `<${nesting === -1 ? "/" : ""}h${Math.min(6, Number(tag[1]) + 2)}>`;
};

export function markdown(text: string): Html {
  return html`<div class="prose">${new Html(parser.render(printable(text)))}</div>`;
}
