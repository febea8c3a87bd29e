import { spawnSync } from "node:child_process";
import { cpSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { BIN } from "../support/sandbox.js";
import { workflowBox } from "../support/workflows.js";

test("a process whose files an upgrade took says so, and its work is recovered", async () => {
  const box = await workflowBox({ nodes: { upgrade: { run: "rm -r ../old/chunks" } } });
  cpSync(dirname(BIN), `${box.base}/old`, { recursive: true });
  const env = { ...box.env, XDG_CACHE_HOME: `${box.base}/cache` };
  const { stderr } = spawnSync(process.execPath, ["../old/skein.js", "run", box.file], {
    cwd: box.root,
    env,
  });

  expect(stderr.toString()).toMatch(/skein was upgraded.*\nhint: end that process and start it again/);
  expect(await box.json("run", "list")).toMatchObject([{ status: "succeeded" }]);
});
