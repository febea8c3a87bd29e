import MarkdownIt from "markdown-it";
import { expect, test } from "vitest";
import { chatHistory } from "../../../src/render/markdown/chat-file.js";
import { marker, turn } from "../../support/entries.js";

test("a chat file names the turn that a rewind went back to", () => {
  const first = turn("one");
  const entries = [first, turn("two"), marker("rewind", { to: first.id }), marker("rewind", { to: null })];
  const header = { title: "Work", status: "active", worktree: { name: "main" } };
  expect(chatHistory({ header, entries }).text).toMatch(
    /\*Rewound to turn 1\*\n\n\*Rewound to the start\*\n\n$/,
  );
});

test.each(["```js\nlet a", "1. Run:\n   ```sh\n   npm", "```a``` is a span"])(
  "a message that ends as %j leaves the rest of the file as prose",
  (text) => {
    const header = { title: "Work", status: "active", worktree: { name: "main" } };
    const { text: file } = chatHistory({ header, entries: [turn(text), turn("next")] });
    expect(new MarkdownIt().render(file)).toContain("<p>next</p>");
  },
);
