import { expect, test } from "vitest";
import { call, eventually } from "../../support/sandbox.js";
import { lastMessage, outcomes, untilExists, workflowBox } from "../../support/workflows.js";

const SHIP = {
  gate: { kind: "approval", message: "Ship it?" },
  ship: { needs: "gate", run: "touch shipped" },
};

test("a rejection holds through restarts until someone approves, and each decision is recorded", async () => {
  const box = await workflowBox({ nodes: SHIP });
  const first = await box.skein("run", box.file);
  const id = await box.latestRun();
  expect(first).toMatchObject({
    status: 3,
    stdout: expect.stringContaining(`skein run approve ${id} gate`),
    stderr: expect.stringContaining("Ship it?"),
  });

  expect(await box.run("reject", id, "gate", "-m", "Not today")).toMatchObject({
    status: "blocked",
    statuses: { gate: "blocked" },
  });
  expect((await box.skein("run", "approve", id, "gate")).stderr).toContain(
    "gate is not waiting for a decision: it is blocked",
  );
  expect(await box.run("resume", id)).toMatchObject({ exit: 3, status: "waiting" });
  const fromAgent = await box.start(["run", "approve", id, "gate"], { env: { SKEIN_AGENT_SESSION: "x" } })
    .done;
  expect([fromAgent.status, box.exists("shipped")]).toEqual([1, false]);

  const { exit, nodes } = await box.run("approve", id);
  const tree = box.git("rev-parse", "HEAD^{tree}");
  expect([exit, box.exists("shipped")]).toEqual([0, true]);
  expect(nodes.gate.attempts.map(({ decision }) => decision)).toEqual([
    { verdict: "rejected", by: "Test User", at: expect.any(String), comment: "Not today", tree },
    { verdict: "approved", by: "Test User", at: expect.any(String), tree },
  ]);
});

test("an approval is for one tree: after an edit it asks again and names the stale checks", async () => {
  const box = await workflowBox({
    nodes: { verify: { run: "true" }, ...SHIP, gate: { ...SHIP.gate, needs: "verify" } },
  });
  const { id, nodes } = await box.run(box.file);
  expect(nodes.gate.attempts[0].gate.stale).toEqual([]);
  box.write("sneaked.txt", "x\n");

  const again = await box.run("approve", id, "gate");
  expect(again).toMatchObject({ exit: 3, stderr: expect.stringContaining("not approved and asks again") });
  expect(again.nodes.gate.attempts[1].gate).toMatchObject({
    stale: ["verify"],
    diffstat: expect.stringContaining("sneaked.txt"),
  });
  expect(box.exists("shipped")).toBe(false);
  expect((await box.run("approve", id, "gate")).exit).toBe(0);
});

test("a check that edits files, or runs beside an edit, passed on no tree at the gate or in a pull request", async () => {
  const box = await workflowBox({
    worktree: "new",
    nodes: {
      beside: { run: `touch ~/began; ${untilExists("edited.txt")}` },
      edits: { run: `${untilExists("~/began")}; echo x > edited.txt` },
      after: { needs: ["beside", "edits"], run: "true" },
      gate: { kind: "approval", needs: "after" },
    },
  });
  const { id, nodes } = await box.run(box.file);
  expect(nodes.gate.attempts[0].gate.stale.toSorted()).toEqual(["beside", "edits"]);
  const page = (await box.skein("report", id, "-o", "-")).stdout;
  expect(page.match(/passed on files that changed while it ran/g)).toHaveLength(2);

  await box.run("approve", id);
  box.git("remote", "add", "origin", "../origin.git");
  const { stdout } = await box.skein("change", "publish", id, "--dry-run");
  expect(stdout.match(/Passed: `\w+`/g)).toEqual(["Passed: `after`"]);
  expect(stdout).toMatch(/Not counted.*`beside`, `edits`/);
});

test("rework after a rejection runs the checks again before the gate", async () => {
  const box = await workflowBox(
    {
      worktree: "new",
      nodes: {
        implement: { prompt: "Build" },
        verify: { needs: "implement", run: "cat v.txt" },
        gate: { kind: "approval", needs: "verify", revise: "implement" },
      },
    },
    { replies: ["1", "2"].flatMap((content) => [call("write", { file_path: "v.txt", content }), "Done."]) },
  );
  const { id } = await box.run(box.file);
  const { exit, nodes, branch } = await box.run("reject", id, "gate", "--comment", "Make it two");

  expect(lastMessage(box.server.requests[2])).toContain("Make it two");
  expect([exit, nodes.verify.output]).toEqual([3, "2"]);
  expect(nodes.gate.attempts[1].gate).toMatchObject({
    stale: [],
    tree: box.git("rev-parse", `${branch}^{tree}`),
  });
});

test("a gate waits for the writers in its worktree, and its living owner acts on another process's approval", async () => {
  const box = await workflowBox({
    worktree: "new",
    slices: { side: { worktree: "new" } },
    nodes: {
      writer: { run: "echo x > late.txt" },
      ...SHIP,
      busy: { slice: "side", run: untilExists("~/go") },
      ship: { needs: "gate", run: "touch ~/go" },
    },
  });
  const running = box.start(["run", box.file]);
  await eventually(() => expect(running.stderr).toMatch(/gate waits for a decision.*late\.txt/s));

  expect((await box.run("approve", await box.latestRun(), "gate")).statuses.gate).toBe("succeeded");
  expect((await running.done).status).toBe(0);
});

test("two approvals at once both succeed, and what follows runs once", async () => {
  const box = await workflowBox({ nodes: { ...SHIP, ship: { needs: "gate", run: "echo x >> shipped" } } });
  const { id } = await box.run(box.file);
  const results = await Promise.all([1, 2].map(() => box.skein("run", "approve", id, "gate")));
  // One that starts after the other has decided finds no open gate.
  const inTime = results.filter(({ stderr }) => !stderr.includes("is not waiting for a decision"));

  expect(new Set(inTime.map(({ status }) => status))).toEqual(new Set([0]));
  expect(box.read("shipped")).toBe("x\n");
});

test("a gate that nobody decides in time fails", async () => {
  const box = await workflowBox({ nodes: { ...SHIP, gate: { kind: "approval", timeout: "1ms" } } });
  const { nodes, statuses } = await box.run(box.file);

  expect([outcomes(nodes.gate), statuses.ship]).toEqual([["timed-out"], "skipped"]);
});

test("a gate is about the files that a merge would bring, and not those that were copied in", async () => {
  const nodes = { work: { run: "cp local.json made" }, gate: { needs: "work", kind: "approval" } };
  const box = await workflowBox({ worktree: "new", nodes });
  box.write("local.json", "{}\n");
  await box.skein("init");
  box.write(".skein/skein.yaml", "copy: local.json\n");

  const { gate } = (await box.run(box.file)).nodes.gate.attempts[0];

  expect(gate.tree).toBe(box.git("rev-parse", "skein/flow^{tree}"));
  expect(box.git("ls-tree", "--name-only", gate.tree)).toBe("README.md\nmade");
});

test("what an update brought from the base is shown to neither a reviewer nor a gate", async () => {
  const nodes = {
    work: { run: "echo mine > mine" },
    review: { needs: "work", kind: "review" },
    gate: { needs: "review", kind: "approval" },
  };
  const box = await workflowBox(
    { worktree: "new", nodes },
    { replies: () => '{"verdict": "pass", "findings": []}' },
  );
  const { id } = await box.run(box.file);
  box.write("theirs", "theirs\n");
  box.git("add", "theirs");
  box.git("commit", "--message=Theirs");
  await box.skein("change", "update", id);

  const { gate } = (await box.run("rerun", id, "review")).nodes.gate.attempts.at(-1);

  const { stdout } = await box.skein("run", "show", id, "--diff");
  for (const shown of [gate.diffstat, stdout, box.server.requests.at(-1).messages.at(-1).content]) {
    expect(shown).toContain("mine");
    expect(shown).not.toContain("theirs");
  }
});

test("a rerun that needs an agent is refused once the run's work is merged", async () => {
  const nodes = {
    work: { run: "echo a > a" },
    ask: { needs: "work", prompt: "Hi" },
    last: { needs: "ask", run: "true" },
  };
  const box = await workflowBox({ worktree: "new", nodes }, { replies: ["Hello."] });
  const { id } = await box.run(box.file);
  await box.skein("change", "merge", id);

  expect((await box.skein("run", "rerun", id, "work")).stderr).toContain(
    "already merged, so ask could not run",
  );
  expect((await box.run("show", id)).status).toBe("succeeded");
  expect((await box.run("rerun", id, "last")).status).toBe("succeeded");
});
