import MarkdownIt from "markdown-it";
import { expect, test } from "vitest";
import { chatHistory } from "../../../src/render/markdown/chat-file.js";
import { inert } from "../../../src/render/markdown/inert.js";
import { pullRequestBody } from "../../../src/render/markdown/pull-request.js";
import { statusText } from "../../../src/render/markdown/status-file.js";
import { turn } from "../../support/entries.js";

const preview = (markdown) => new MarkdownIt({ html: true }).render(markdown);

const VIEWS = {
  "a chat file": (text) => {
    const call = { id: "1", name: "bash", input: JSON.stringify({ command: text }) };
    const steps = [
      { kind: "reply", reasoning: text, text: "[ref]: http://x/a", calls: [call] },
      { kind: "reply", reasoning: "", text, calls: [] },
    ];
    const header = { title: text, status: "active", worktree: { name: "main" } };
    return chatHistory({ header, entries: [{ ...turn(text), steps, status: "failed", error: text }] }).text;
  },
  "a pull request": (text) =>
    pullRequestBody({
      commit: "c0ffee",
      asked: [text],
      accounts: ["[ref]: http://x/a", text],
      files: [],
      checks: [],
      approvals: [{ node: "ship", by: text, at: "2027-01-01" }],
      sharing: [],
    }),
  "status.md": (text) =>
    statusText({
      now: new Date(0),
      status: {
        waiting: [{ kind: "run", id: "k", title: text, state: "paused", detail: text, commands: [] }],
        running: [],
        unread: [],
        changes: [],
      },
      chats: [],
      runs: [{ header: { id: "k", title: text }, status: "failed", counts: {} }],
      findings: [{ severity: "error", message: text, hint: text }],
    }),
};

const ACTIVE = [
  "![a](http://x/a)",
  "\\![a](http://x/a)",
  "\\\\![a](http://x/a)",
  "![a][ref]",
  "<img src=http://x/a>",
  "<!--\nthe rest is hidden",
  "a ` b\n` <img src=http://x/a> `",
  "a | b\n-|-\n`c | <img src=http://x/a> `",
  "- a\n  ```\n<img src=http://x/a>",
  "    <img src=http://x/a>",
  "  ```\n<img src=http://x/a>\n  ```",
];

test.each(Object.keys(VIEWS))("in %s, quoted text loads no image and is never HTML", (view) => {
  expect(ACTIVE.filter((text) => /<img|<!--/.test(preview(VIEWS[view](text))))).toEqual([]);
});

test("code stays as it was written, and so does text that is harmless", () => {
  const code = "`vec![<a>]`\n\n1. a\n   - b\n     ```html\n     <img src=a>\n     ```";
  expect(inert(`a < b, <https://x> ${code}`)).toBe(`a < b, <https://x> ${code}`);
  expect(inert(`List<T> ${code}`)).toBe(`List\\<T> ${code}`);
});
