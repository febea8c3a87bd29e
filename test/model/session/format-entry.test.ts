import fc from "fast-check";
import { expect, test } from "vitest";
import { formatEntry, formatHeader } from "../../../src/model/session/format-entry.js";
import { parseEntry, parseHeader } from "../../../src/model/session/parse-entry.js";
import { marker, reply, shell, turn } from "../../support/entries.js";

const AWKWARD = [
  "\n",
  "\n",
  "\r\n",
  "\r",
  "\0",
  "\u001b[31m",
  "\ud800",
  "\udc00",
  "😀",
  "\ufeff",
  "\u2028",
  "\u0085",
  " ",
  "\t",
  "\\",
  "\\u0041",
  "```",
  "````",
  "~~~",
  "---",
  "---js",
  "<!-- skein:end -->",
  "<!-- skein:reply {} -->",
  "\\<!-- skein:",
  "-->",
  "<!--",
  "## User",
  "$&",
  "null",
  "1e3",
  ": ",
  "#",
];
const text = fc
  .array(
    fc.oneof(
      fc.constantFrom(...AWKWARD),
      fc.constantFrom(...AWKWARD),
      fc.string({ unit: "binary", maxLength: 4 }),
    ),
    { maxLength: 8 },
  )
  .map((parts) => parts.join(""));
const step = fc.oneof(
  fc.record({
    kind: fc.constant("reply"),
    reasoning: text,
    text,
    calls: fc.array(fc.record({ id: text, name: text, input: text }), { maxLength: 2 }),
    replay: fc.record({ model: text, data: fc.array(text, { maxLength: 2 }) }),
  }),
  fc.record({ kind: fc.constant("result"), call: text, name: text, status: fc.constant("ok"), output: text }),
  fc.record({ kind: fc.constant("note"), source: text, text }),
  fc.record({ kind: fc.constant("summary"), text }),
);
const entry = fc.oneof(
  fc
    .tuple(
      text,
      fc.array(step, { maxLength: 4 }),
      fc.record({ patch: text, error: text, agent: text, files: fc.array(text, { maxLength: 2 }) }),
    )
    .map((parts) => turn(...parts)),
  fc.tuple(text, text).map(([command, output]) => ({ ...shell(command), output })),
  text.map((text) => marker("compaction", { text })),
  fc.record({ agent: text, model: text }).map((fields) => marker("switch", fields)),
);
const throughGit = (text) => Buffer.from(text).toString("utf8");

test("any text round-trips, wherever it is in an entry", () => {
  const roundTrips = (entry) => {
    expect(parseEntry("f.md", throughGit(formatEntry(entry)))).toEqual({ entry, complete: true });
  };
  fc.assert(fc.property(entry, roundTrips), { seed: 20270102, numRuns: 1500 });
});

test("any title round-trips", () => {
  const base = {
    id: "kkkkkkkkkkkk",
    status: "active",
    created: "2027-01-01T00:00:00.000Z",
    worktree: { id: "main", name: "main" },
    folder: ".",
  };
  const roundTrips = (title) => {
    const header = { ...base, title, tags: [title] };
    expect(parseHeader("session.md", throughGit(formatHeader(header)))).toEqual(header);
  };
  fc.assert(fc.property(text, roundTrips), { seed: 7, numRuns: 500 });
});

test("a transcript quoted inside a transcript, then an unclosed fence, stays one turn", () => {
  const outer = turn("print it", [reply(`${formatEntry(turn("inner"))}\n\`\`\`js\nopen`), reply("after")]);
  expect(parseEntry("f.md", formatEntry(outer)).entry).toEqual(outer);
});

test("the file holds no character that makes git call it binary or a terminal obey it", () => {
  expect(formatEntry(turn("a\0b\u001b]0;x\u0007\rc"))).not.toMatch(/[^\P{Cc}\n]/u);
});

test("an entry that was cut short keeps its whole sections and says so", () => {
  const whole = turn("question", [reply("first"), reply("second")]);
  const { entry, complete } = parseEntry("f.md", formatEntry(whole).slice(0, -20));
  expect([complete, entry.user, entry.steps]).toEqual([false, "question", [reply("first")]]);
});

test("front matter in JavaScript is never run", () => {
  expect(() => parseEntry("f.md", "---js\n{ kind: (globalThis.ran = true) }\n---\n")).toThrow("f.md");
  expect(globalThis.ran).toBeUndefined();
});
