import { expect, test } from "vitest";
import { projectBox } from "../../support/worktrees.js";

test.each([
  [{}, "!true", "Fix the login"],
  [{}, "!!true", "Fix the login"],
  [{ title: "Mine" }, "!true", "Mine"],
])("a session (%o) that begins with %s ends up titled %s", async (session, command, title) => {
  const box = await projectBox();

  expect((await box.header(await box.chat(session, command, "Fix the login", "Thanks"))).title).toBe(title);
});
