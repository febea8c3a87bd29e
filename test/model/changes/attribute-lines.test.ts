import { expect, test } from "vitest";
import { attributeLines } from "../../../src/model/changes/attribute-lines.js";

const patch = (author, after, ...lines) => ({ author, hunks: [{ start: { after }, lines }] });
const authorsOf = (file, ...newestFirst) => {
  const authors = attributeLines(file, [...file.keys()], newestFirst);
  return file.map((_line, index) => authors.get(index) ?? null);
};

test("identical lines go to the turn that wrote their neighbours", () => {
  const file = ["function b() {", "  return;", "}", "function a() {", "  return;", "}"];
  const second = patch(2, 1, "+function b() {", "+  return;", "+}", " function a() {");

  expect(authorsOf(file, second, patch(1, 1, "+function a() {", "+  return;", "+}"))).toEqual([
    2, 2, 2, 1, 1, 1,
  ]);
});

test("a line that was written twice belongs to the later turn", () => {
  expect(authorsOf(["top", "again\r"], patch(3, 1, " top", "+again"), patch(1, 1, "+top", "+again"))).toEqual(
    [1, 3],
  );
});

test("a person's lines are not claimed, even where they repeat a brace or a line of the agent's", () => {
  const file = ["mine() {", "}", "agent line", "other", "agent line"];

  expect(authorsOf(file, patch(1, 1, " gone", "+}", " gone too", "+agent line", " other"))).toEqual([
    null,
    null,
    1,
    null,
    null,
  ]);
});

test("a copy of a line that was committed long ago is not the agent's", () => {
  const old = { ...patch(1, 1, " above", "+return result;", " below"), stale: true };

  expect(authorsOf(["mine", "return result;", "mine too"], old)).toEqual([null, null, null]);
  expect(authorsOf(["above", "return result;", "below"], old)).toEqual([null, 1, null]);
});

const added = (text) => text.split("\n").map((line) => `+${line}`);

test("a turn whose work is gone gets none of the braces, blanks and stock lines that a person wrote", () => {
  const written = added(
    "import fs from 'fs';\nfunction a() {\n  if (x) {\n    one();\n    two();\n  }\n\n  return null;\n}\n",
  );
  const file = "import fs from 'fs';\nfunction mine() {\n  for (y of z) {\n  }\n\n  return null;\n}\n".split(
    "\n",
  );

  expect(authorsOf(file, patch(1, 1, ...written))).toEqual(file.map(() => null));
});

test("lines that a person moved do not take the brace at their new place", () => {
  const file = ["mine() {", "first(1);", "second(2);", "}", "", "theirs() {", "}", "", "last() {", "more();"];
  const written = added("theirs() {\nfirst(1);\nsecond(2);\n}\n\nlast() {\nmore();");

  expect(authorsOf(file, patch(1, 1, ...written)).slice(0, 5)).toEqual([null, 1, 1, null, null]);
});

test("a line that a later turn removed is not found again in a person's copy", () => {
  const first = patch(1, 1, " top", "+send(mail, twice);", " end of it");
  const second = patch(2, 1, " top", "-send(mail, twice);", " end of it");

  expect(authorsOf(["top", "end of it", "mine", "send(mail, twice);"], second, first)).toEqual([
    null,
    null,
    null,
    null,
  ]);
});

test("a line is not credited again where a later commit copied it", () => {
  const file = ["top", "send(mail, twice);", "bottom", "mine", "send(mail, twice);"];

  expect(attributeLines(file, [3, 4], [patch(1, 1, " top", "+send(mail, twice);", " bottom")]).size).toBe(0);
});

test("a turn keeps its braces when a later one writes between them", () => {
  const file = ["a() {", "one();", "}", "", "b() {", "two();", "}"];
  const second = patch(2, 1, " a() {", " one();", "+}", "+", "+b() {", "+two();", " }");

  expect(authorsOf(file, second, patch(1, 1, "+a() {", "+one();", "+}"))).toEqual([1, 1, 2, 2, 2, 2, 1]);
});

test("an edit with no neighbours and no line number claims only what cannot be another's", () => {
  const bare = (text) => ({ author: 1, hunks: [{ lines: added(text) }] });

  expect(authorsOf(["a", "stop();", "}", "b", "stop();", "}"], bare("stop();\n}"))).not.toContain(1);
  expect(authorsOf(["a", "}", "b"], bare("}"))).not.toContain(1);
  expect(authorsOf(["a", "send(mail);", "b"], bare("send(mail);"))).toEqual([null, 1, null]);
});
