import { expect, test } from "vitest";
import { contextOf } from "../../../src/model/session/context.js";
import { compactionCut, estimateMessages } from "../../../src/model/session/context-size.js";
import { calling, marker, reply, result, shell, turn } from "../../support/entries.js";

const outline = (entries) =>
  contextOf(entries).map(
    (message) => message.text ?? message.result?.call ?? (message.reply.text || "calls"),
  );

test("results follow the order of the calls, and a missing one is supplied", () => {
  const messages = contextOf([
    turn("go", [calling("a", "b", "c"), result("c"), result("stray"), result("a")]),
  ]);
  expect(messages.slice(2).map(({ result }) => [result.call, result.status])).toEqual([
    ["a", "ok"],
    ["b", "unknown"],
    ["c", "ok"],
  ]);
});

test("replies that are empty or were retried are not sent", () => {
  expect(
    outline([
      turn("go", [reply("half", { cut: "retried" }), reply(" ", { reasoning: "hm" }), reply("whole")]),
    ]),
  ).toEqual(["go", "whole"]);
});

test("a private shell run is not sent, and a public one is", () => {
  expect(outline([shell("hidden", true), shell("shown")])).toEqual([expect.stringContaining("shown")]);
});

test("a message that got no reply counts once when it is sent again", () => {
  const failed = turn("go", [], { status: "failed" });
  expect(outline([failed, marker("switch", { agent: "coder", model: "b/m" }), turn("go")])).toEqual([
    "go",
    "re: go",
  ]);
  expect(outline([failed, turn("try again")])).toEqual(["go", "try again", "re: try again"]);
});

test("a reset starts a fresh context", () => {
  expect(outline([turn("a"), marker("reset"), turn("b")])).toEqual(["b", "re: b"]);
});

test("a rewind drops later turns, and a rewind to the last of them brings them back", () => {
  const [first, second] = [turn("a"), turn("b")];
  const rewound = [first, second, marker("rewind", { to: first.id })];
  expect(outline(rewound)).toEqual(["a", "re: a"]);
  expect(outline([...rewound, marker("rewind", { to: second.id })])).toEqual(["a", "re: a", "b", "re: b"]);
  expect(outline([...rewound, marker("rewind", { to: null })])).toEqual([]);
});

test("wherever compaction cuts, calls and results are kept or dropped together", () => {
  const long = turn("go", [
    calling("a", "b"),
    result("a", "x".repeat(400)),
    result("b", "y".repeat(400)),
    reply("end"),
  ]);
  const messages = contextOf([long]);
  const shapes = new Set();
  for (let kept = 0; kept <= estimateMessages(messages); kept++) {
    const keepFrom = messages[compactionCut(messages, kept)]?.source;
    shapes.add(
      outline([long, marker("compaction", { text: "S", keepFrom })])
        .slice(1)
        .join(),
    );
  }
  expect([...shapes]).toEqual(["", "end", "calls,a,b,end"]);
});
