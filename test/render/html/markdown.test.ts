import { expect, test } from "vitest";
import { highlightLines, loadLanguages } from "../../../src/render/html/highlight.js";
import { html } from "../../../src/render/html/html.js";
import { slug } from "../../../src/render/html/links.js";
import { languagesIn, markdown } from "../../../src/render/html/markdown.js";

const render = (text) => markdown(text).markup;

test("a template escapes its values, and only those", () => {
  const text = `"><script>$&</script>`;
  expect(html`<p title="${text}">${[text, 0, false, undefined, html`<br>`]}</p>`.markup).toBe(
    '<p title="&quot;&gt;&lt;script&gt;$&amp;&lt;/script&gt;">&quot;&gt;&lt;script&gt;$&amp;&lt;/script&gt;0<br></p>',
  );
});

test("colour codes are dropped and direction overrides are shown", () => {
  expect(html`${"\u001b[31mred\u001b[0m \u202egnp.exe"}`.markup).toBe("red \ufffdgnp.exe");
});

test.each([
  "[x](javascript:alert(1))",
  "[x](JaVaScRiPt&colon;alert(1))",
  "[x](data:image/png;base64,AAAA)",
  "[x](//example.com)",
  "[x](../index.html)",
  "<vbscript:x>",
  "[x]\n\n[x]: file:///etc/hosts",
  "![x](https://example.com/a.png)",
  '<a href="a"><img src=x onerror=alert(1)></a>',
  "see main.py",
])("%j neither links nor loads", (text) => {
  expect(render(text)).not.toMatch(/<[^>]*\b(href|src)=/);
});

test("web addresses become links", () => {
  expect(render("[a](https://example.com/a) and https://example.com/b")).toMatch(
    /href="https:\/\/example.com\/a".*href="https:\/\/example.com\/b"/,
  );
});

test("a table is aligned without a style attribute, which the policy would block", () => {
  expect(render("| a |\n|--:|\n| 1 |")).toContain('<td class="right">1</td>');
});

test("a fence is highlighted if its language is known, and is text either way", async () => {
  const text = '```TS title="a"\nconst a = "</pre>";\n```\n\n~~~"><b>\nconst b = "<i>";\n~~~';
  await loadLanguages(languagesIn(text));
  expect(render(text)).toContain('<span class="hljs-string">&quot;&lt;/pre&gt;&quot;</span>');
  expect(render(text)).toContain("<code>const b = &quot;&lt;i&gt;&quot;;</code>");
});

test("a token that spans lines is closed on each", async () => {
  await loadLanguages(["js"]);
  expect(highlightLines(["/* a", "b */"], "js").map(({ markup }) => markup)).toEqual([
    '<span class="hljs-comment">/* a</span>',
    '<span class="hljs-comment">b */</span>',
  ]);
});

test("names that differ only in case or punctuation get different files, inside the folder", () => {
  const files = ["a", "A", "_41_", "../a", "é"].map(slug);
  expect(new Set(files).size).toBe(5);
  expect(files.join("")).toMatch(/^[a-z0-9_-]+$/);
});
