import { expect, test } from "vitest";
import { briefingFor } from "../../../src/model/session/briefing.js";
import { marker, shell, turn } from "../../support/entries.js";

const briefing = (...entries) => briefingFor({ header: { title: "Fix login" }, entries });

test("only the first turn of a later conversation is briefed", () => {
  expect(briefing(turn("a"))).toBeUndefined();
  expect(briefing(turn("a"), marker("reset"))).toMatch(/"Fix login"\. It has changed no files/);
  expect(briefing(turn("a"), marker("reset"), turn("b"))).toBeUndefined();
});

test("the files of a private run are left out", () => {
  const touch = (file, isPrivate) => ({ ...shell("touch", isPrivate), files: [file] });
  expect(briefing(touch("open.txt", false), touch("private.txt", true), marker("reset"))).toMatch(
    /:\n- open\.txt$/,
  );
});

test("a session that ran a workflow is not said to have changed nothing", () => {
  expect(briefing(marker("run", { workflow: "release" }), marker("reset"))).toMatch(
    /may have changed files: release\.$/,
  );
});
