import { resolve } from "node:path";
import { expect, test } from "vitest";
import { call, eventually } from "../../support/sandbox.js";
import { lastMessage, outcomes, workflowBox } from "../../support/workflows.js";

const write = (file_path, content) => call("write", { file_path, content });
const verdict = (...findings) => JSON.stringify({ verdict: findings.length ? "fail" : "pass", findings });

test("an agent node is a session that sees the spec, its needs' outputs and its frozen prompt file", async () => {
  const box = await workflowBox(
    {
      spec: "Ship ${{ inputs.what }}",
      inputs: { what: { default: "login" } },
      nodes: {
        facts: { run: "echo 42 tests; echo changed > ../task.md" },
        off: { needs: "facts", run: "exit 1", disabled: true },
        work: {
          needs: "off",
          promptFile: "task.md",
          params: { tone: "terse" },
          instructions: "Be ${{ params.tone }}.",
          thinking: "low",
        },
      },
    },
    { replies: ["Done."] },
  );
  box.write("../task.md", "\ufeff!Write the notes\r\n");
  const run = await box.run(box.file);
  const [attempt] = run.nodes.work.attempts;

  expect(lastMessage(box.server.requests[0])).toMatch(
    /^!Write the notes\n\nBe terse\.\n.*Ship login.*## facts \(succeeded\)\n\n```\n42 tests\n```$/s,
  );
  expect(box.git("log", "--format=%s", "skein/state").split("\n")).toContain(
    'Turn 1 of "flow: work": !Write the notes',
  );
  expect(run.nodes.work.output).toBe("Done.");
  expect(attempt).toMatchObject({
    agent: "coder",
    provider: "local",
    thinking: "low",
    usage: { total: run.usage.total },
  });
  expect(await box.json("session", "list")).toEqual([]);
  expect((await box.json("session", "show", attempt.session)).turns).toMatchObject([{ text: "Done." }]);
  expect((await box.skein("run", "show", run.id)).stdout).toContain(
    `Sessions in main\n  ${attempt.session}  work\n`,
  );
});

test("an agent is asked again until its answer fits", async () => {
  const output = { type: "object", required: ["n"], properties: { n: { type: "integer" } } };
  const box = await workflowBox(
    {
      nodes: {
        a: { prompt: "Count", output },
        b: { needs: "a", env: { N: "${{ nodes.a.output.n }}" }, run: "echo $N" },
      },
    },
    { replies: ["Three.", '{"n": "3"}', 'Here:\n```json\n{"n": 3}\n```'] },
  );
  const { nodes } = await box.run(box.file);

  expect([nodes.a.output, nodes.b.output]).toEqual([{ n: 3 }, "3"]);
  expect(lastMessage(box.server.requests[2])).toContain("output/n must be integer");
});

test("an attempt that ends in an error keeps its log", async () => {
  const box = await workflowBox(
    { nodes: { a: { prompt: "Go" } } },
    { replies: [write("a.txt", ""), { status: 400, error: "no" }] },
  );
  const { id } = await box.run(box.file);

  expect((await box.json("run", "logs", id))[0]).toMatchObject({ status: "failed", log: "› write a.txt\n" });
});

test("all findings go back in one turn, stderr included, and everything downstream runs again", async () => {
  const revise = { node: "build", max: 2 };
  const box = await workflowBox(
    {
      nodes: {
        build: { prompt: "Build" },
        test: { needs: "build", run: "test -e fixed || { echo 'no fix yet' >&2; exit 1; }", revise },
        review: { kind: "review", needs: "build", revise },
        slow: { needs: "build", run: "test -e fixed || sleep 60" },
      },
    },
    {
      replies: [
        write("a.js", "one\n"),
        "Built.",
        verdict({ file: "a.js", line: 1, message: "say two" }),
        write("fixed", ""),
        "Fixed.",
        verdict(),
      ],
    },
  );
  const { nodes, exit } = await box.run(box.file);
  const [review, revision] = box.server.requests.slice(2);

  expect(exit).toBe(0);
  expect(lastMessage(review)).toContain("+one");
  expect(review.tools.map((tool) => tool.function.name)).not.toEqual(
    expect.arrayContaining([expect.stringMatching(/write|edit/)]),
  );
  expect(lastMessage(revision)).toMatch(/From test.*no fix yet.*From review.*a\.js:1: say two/s);
  expect(new Set(nodes.build.attempts.map(({ session }) => session)).size).toBe(1);
  expect([nodes.test, nodes.review, nodes.slow].map(outcomes)).toEqual([
    ["rejected", "succeeded"],
    ["rejected", "succeeded"],
    ["superseded", "succeeded"],
  ]);
});

test("a review that says fail without findings is asked for them, not for another verdict", async () => {
  const box = await workflowBox(
    { nodes: { look: { kind: "review" } } },
    { replies: ['{"verdict": "fail", "findings": []}', verdict("too slow")] },
  );

  expect((await box.run(box.file)).statuses).toEqual({ look: "failed" });
  expect(lastMessage(box.server.requests[1])).toContain(
    "used: output/findings must NOT have fewer than 1 items. ",
  );
});

test.each([
  ["fails if it changes a file", [{ write: ["README.md", "mended\n"] }], "README.md changed while outside"],
  ["is not blamed for a command's files", [], undefined],
])("an outside agent's review beside a writer %s", async (_name, edits, reason) => {
  const steps = [...edits, { say: verdict() }];
  const nodes = {
    before: { run: "echo 1 > a" },
    look: { kind: "review" },
    after: { needs: "before", run: "echo 2 > b" },
  };
  const box = await workflowBox({ nodes }, { replies: [JSON.stringify(steps)] });
  const agent = resolve(import.meta.dirname, "../../../fixtures/scripted-server/acp-agent.mjs");
  box.configure({
    model: "outside",
    providers: { outside: { acp: [process.execPath, agent, box.server.url] } },
  });

  const { look, before, after } = (await box.run(box.file)).nodes;
  if (reason) expect(look).toMatchObject({ status: "failed", reason: expect.stringContaining(reason) });
  else expect(look.status).toBe("succeeded");
  const [review] = look.attempts;
  for (const { started, ended } of [...before.attempts, ...after.attempts])
    expect(ended <= review.started || started >= review.ended).toBe(true);
});

test("context: fresh starts a new session, and exhausted: ask puts the findings to a person", async () => {
  const revise = { node: "build", max: 1, context: "fresh", exhausted: "ask" };
  const box = await workflowBox(
    {
      nodes: {
        build: { prompt: "Build it" },
        test: { needs: "build", run: "echo broken; false", revise },
        ship: { needs: "test", run: "true" },
      },
    },
    { replies: ["One.", "Two."] },
  );
  const run = await box.run(box.file);

  expect(box.server.requests[1].messages.slice(1)).toMatchObject([
    { content: expect.stringMatching(/^Build it.*broken/s) },
  ]);
  expect(run).toMatchObject({ exit: 3, statuses: { test: "waiting", ship: "pending" } });
  expect(run.nodes.test.attempts.at(-1).gate.message).toContain("broken");
  expect(await box.run("approve", run.id, "test")).toMatchObject({
    exit: 0,
    nodes: { test: { output: "broken" } },
  });
});

test("retries move along the pool; a key error burns none and is never a success", async () => {
  const refusal = (status) => ({ status, error: "no" });
  const box = await workflowBox(
    { nodes: { a: { prompt: "Go", agents: ["coder", "reviewer"], retries: 1 } } },
    { replies: [refusal(500), refusal(401), refusal(402), "Done."], provider: { retries: 0 } },
  );
  const run = await box.run(box.file);

  expect(run).toMatchObject({ exit: 3, status: "blocked" });
  expect(run.nodes.a.attempts.map(({ agent, status }) => `${agent} ${status}`)).toEqual([
    "coder failed",
    "reviewer unavailable",
    "coder unavailable",
  ]);
  expect((await box.run("resume", run.id)).nodes.a.output).toBe("Done.");
});

test("a missing key stops a run before anything is made", async () => {
  const box = await workflowBox(
    { worktree: "new", nodes: { a: { prompt: "Go" } } },
    { provider: { apiKeyEnv: "LOCAL_KEY" } },
  );

  expect(await box.skein("run", box.file)).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^error: .*LOCAL_KEY/),
  });
  expect(box.git("for-each-ref", "--format=%(refname)")).toBe("refs/heads/main");
});

test("a reason in the record names no folder of this machine", async () => {
  const box = await workflowBox({ nodes: { a: { prompt: "Go", if: true, model: "nowhere/x" } } });

  expect((await box.run(box.file)).nodes.a.reason).toContain("config.yaml");
  expect(box.allObjects()).not.toContain(box.base);
});

test("the session that a run was started from is told how it went", async () => {
  const box = await workflowBox(
    { nodes: { a: { run: "echo forty-two" } } },
    { replies: ["Hello.", "Good."] },
  );
  const { session } = await box.json("chat", "Hi");
  await box.run(box.file, "--session", session.slice(0, 5));
  await box.skein("chat", "-s", session, "And?");

  expect(JSON.stringify(box.server.requests[1].messages)).toMatch(
    /I ran the workflow flow.*forty-two.*succeeded/,
  );
});

test("an agent's configuration is read when its attempt starts", async () => {
  const define =
    "mkdir -p ~/.config/skein/agents; printf -- '---\\nthinking: high\\n---\\nYou are new.' > ~/.config/skein/agents/coder.md";
  const box = await workflowBox(
    { nodes: { a: { run: define }, b: { needs: "a", prompt: "Go" } } },
    { replies: ["Done."] },
  );

  expect((await box.run(box.file)).nodes.b.attempts[0].thinking).toBe("high");
  expect(box.server.requests[0].messages[0].content).toMatch(/^You are new/);
});

test("a spent budget pauses the run in mid-turn, and a larger one carries the session on", async () => {
  const usage = { input: 600, output: 0 };
  const step = { ...call("read", { file_path: "README.md" }), usage };
  const box = await workflowBox(
    { policy: { budget: "1k tokens" }, nodes: { a: { prompt: "Go" }, b: { needs: "a", run: "true" } } },
    { replies: [step, step, { text: "Done.", usage }] },
  );
  const run = await box.run(box.file);

  expect(run).toMatchObject({
    exit: 3,
    status: "paused",
    paused: "the budget of 1000 tokens is spent",
    usage: { total: 1200 },
  });
  expect((await box.skein("run", "resume", run.id)).stderr).toContain("--budget");
  const resumed = await box.run("resume", run.id, "--budget", "5k tokens");
  expect(resumed).toMatchObject({ exit: 0, usage: { total: 1800 } });
  expect(resumed.nodes.a.attempts[1].session).toBe(run.nodes.a.attempts[0].session);
});

test("a budget in money does not let a model with no price run", async () => {
  const box = await workflowBox(
    { policy: { budget: "$5" }, nodes: { a: { prompt: "Go" } } },
    { replies: ["Done."] },
  );
  const run = await box.run(box.file);

  expect(run.nodes.a.attempts).toMatchObject([{ reason: expect.stringContaining("has no price") }]);
  expect(box.server.requests).toHaveLength(0);
  expect(await box.run("resume", run.id, "--budget", "5k tokens")).toMatchObject({ status: "succeeded" });
});

test("a subagent is stopped as soon as it spends the run's budget", async () => {
  const usage = { input: 400, output: 0 };
  const step = { ...call("read", { file_path: "README.md" }), usage };
  const box = await workflowBox(
    { policy: { budget: "1k tokens" }, nodes: { a: { prompt: "Go" } } },
    { replies: [{ ...call("delegate", { tasks: [{ prompt: "Read on" }] }), usage }, ...Array(5).fill(step)] },
  );

  expect(await box.run(box.file)).toMatchObject({ status: "paused", usage: { total: 1200 } });
  expect(box.server.requests).toHaveLength(3);
});

test("after kill -9 an agent node carries on in its session, and what it spent still counts", async () => {
  const step = { ...call("read", { file_path: "README.md" }), usage: { input: 500, output: 0 } };
  const box = await workflowBox(
    { nodes: { a: { prompt: "Go" } } },
    { replies: [step, { text: "So far ", hang: true }, "Done."] },
  );
  const running = box.start(["run", box.file]);
  await eventually(() => expect(box.server.requests).toHaveLength(2));
  running.kill("SIGKILL");
  await running.done;
  const { nodes } = await box.run("resume", await box.latestRun());

  expect(nodes.a.attempts).toMatchObject([
    { status: "interrupted", usage: { total: 500 } },
    { status: "succeeded", session: nodes.a.attempts[0].session },
  ]);
  expect(lastMessage(box.server.requests[2])).toContain("You were interrupted");
});

test("reviews of a branch get its diff against the base alone, and gate: false only reports", async () => {
  const box = await workflowBox(
    {
      inputs: { pr: {} },
      worktree: { from: "${{ inputs.pr }}", base: "main" },
      nodes: { look: { kind: "review", gate: false } },
    },
    { replies: [verdict("too short")] },
  );
  for (const [move, file] of [
    [["-c", "pr"], "theirs.txt"],
    [["main"], "later.txt"],
  ]) {
    box.git("switch", "--quiet", ...move);
    box.write(file, "text\n");
    box.git("add", file);
    box.git("commit", "--quiet", "--message", file);
  }
  const run = await box.run(box.file, "--input", "pr=pr");

  expect(lastMessage(box.server.requests[0])).toContain("+++ b/theirs.txt");
  expect(lastMessage(box.server.requests[0])).not.toContain("later.txt");
  expect(run).toMatchObject({
    exit: 0,
    nodes: { look: { output: { verdict: "fail", findings: ["too short"] } } },
  });
});
