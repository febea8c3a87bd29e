import { expect, test } from "vitest";
import { sandbox } from "../../support/sandbox.js";

test("a run whose owner was taken for dead starts nothing more, and can be resumed", async () => {
  const loseLock = 'test -e lost || { touch lost; rm ".git/skein/live/runs/$SKEIN_RUN.owner"; }';
  const nodes = { first: { run: loseLock }, second: { needs: ["first"], run: "echo ran >> count" } };
  const box = await sandbox({ files: { "flow.yaml": JSON.stringify({ worktree: "current", nodes }) } });

  expect(await box.skein("run", "flow.yaml")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("skein run resume"),
  });

  expect(box.exists("count")).toBe(false);
  const [{ id, status }] = await box.json("run", "list");
  expect([status, (await box.json("run", "resume", id)).status, box.read("count")]).toEqual([
    "interrupted",
    "succeeded",
    "ran\n",
  ]);
});
