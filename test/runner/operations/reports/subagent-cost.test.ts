import { expect, test } from "vitest";
import { call, sandbox } from "../../../support/sandbox.js";
import { workflowBox } from "../../../support/workflows.js";

test("the site's list gives a session the cost of its subagents, as its page and `session list` do", async () => {
  const usage = { input: 1_000_000, output: 0 };
  const replies = [call("delegate", { tasks: [{ prompt: "look" }] }), { text: "seen" }, { text: "done" }];
  const box = await sandbox({
    replies: replies.map((reply) => ({ ...reply, usage })),
    provider: { models: { scripted: { price: { input: 1, output: 1 } } } },
  });
  await box.skein("chat", "delegate it");
  await box.skein("report", "-o", "../site");
  expect(await box.json("session", "list")).toMatchObject([{ cost: { dollars: 3 } }]);
  expect(box.read("../site/lists/sessions-1.html")).toContain("$3.00");
});

test("a run's cost is marked when one of its models had no price", async () => {
  const box = await workflowBox(
    { nodes: { a: { prompt: "Go", model: "local/unpriced" }, b: { needs: "a", prompt: "Go" } } },
    {
      replies: { text: "done", usage: { input: 1_000_000, output: 0 } },
      provider: { models: { scripted: { price: { input: 1, output: 1 } } } },
    },
  );
  const { id } = await box.run(box.file);
  await box.skein("report", "-o", "../site");

  expect((await box.skein("run", "show", id)).stdout).toContain("$1.00*");
  for (const page of [`runs/${id}.html`, "lists/runs-1.html"])
    expect(box.read(`../site/${page}`)).toMatch(/\$1\.00\*.*\* Some usage had no price/s);
});
