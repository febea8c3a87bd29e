import { expect, test } from "vitest";
import { bold, toPlain } from "../../../src/render/terminal/styled.js";
import { table } from "../../../src/render/terminal/table.js";

test("columns line up whatever their styles and scripts", () => {
  expect(
    toPlain(
      table(
        ["A", "B"],
        [
          ["日本", "x"],
          [bold("abc"), "y"],
        ],
      ),
    ),
  ).toBe("A     B\n日本  x\nabc   y\n");
});
