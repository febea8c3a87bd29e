import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { BIN, sandbox } from "../support/sandbox.js";

const inShell = (box, script) =>
  spawnSync("sh", ["-c", script, "sh", process.execPath, BIN], {
    cwd: box.root,
    env: box.env,
    encoding: "utf8",
  });

test("a folder that was removed is named as the cause", async () => {
  const { status, stderr } = inShell(
    await sandbox(),
    'mkdir gone; cd gone; rmdir ../gone; "$@" session list',
  );
  expect([status, stderr]).toEqual([1, expect.stringMatching(/^error: the current folder no longer exists/)]);
});

test.runIf(existsSync("/dev/full"))("output that cannot be written fails the command", async () => {
  const { status, stderr } = inShell(await sandbox(), '"$@" session list --json >/dev/full');
  expect([status, stderr]).toEqual([1, expect.stringContaining("the disk is full")]);
});

test("a relative cache folder puts nothing in the checkout", async () => {
  const box = await sandbox({ env: { XDG_CACHE_HOME: "cache" } });
  await box.skein("--version");
  expect(box.git("status", "--short")).toBe("");
});

test("the advice after a session refuses a message works as typed", async () => {
  const box = await sandbox({ replies: ["One", "Two"] });
  const { session } = await box.json("chat", "First");
  await box.skein("session", "archive", session);
  const { stderr } = await box.skein("chat", "-s", session, "Second");
  const again = await box.json("chat", "--retry", /--retry (\w+)/.exec(stderr)[1]);
  expect(again).toMatchObject({ status: "completed", text: "Two" });
  expect(again.session).not.toBe(session);
});

test("completion knows options with =, help, and a run's nodes", async () => {
  const box = await sandbox({
    files: { "w.yaml": "worktree: current\nnodes:\n  ship: { kind: approval }\n" },
  });
  const { id } = await box.json("run", "w.yaml");
  const complete = async (...words) => (await box.skein("completion", "--words", "--", ...words)).stdout;
  expect(await complete("chat", "--reasoning=h")).toBe("--reasoning=high\n");
  expect(await complete("chat", "--reasoning", "=", "h")).toBe("high\n");
  expect(await complete("help", "se")).toBe("session\n");
  expect(await complete("run", "approve", id, "")).toBe("ship\n");
});
