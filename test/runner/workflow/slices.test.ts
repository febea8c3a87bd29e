import { expect, test } from "vitest";
import { call, eventually } from "../../support/sandbox.js";
import { lastMessage, untilExists, workflowBox } from "../../support/workflows.js";

const slices = { a: { worktree: "new" }, b: { worktree: "new" } };
const clash = (merge = {}) => ({
  worktree: "new",
  slices,
  nodes: {
    one: { slice: "a", run: "echo one > README.md" },
    two: { slice: "b", run: "echo two > README.md; touch two.txt" },
    "merge-a": { kind: "merge", needs: ["one", "two"] },
    "merge-b": { kind: "merge", needs: ["two", "merge-a"], ...merge },
    after: { needs: "merge-b", run: "cat README.md" },
  },
});

test("slices start from the root as it stands, work apart, and are merged by added nodes", async () => {
  const box = await workflowBox({
    worktree: "new",
    slices,
    nodes: {
      setup: { run: "echo base > base.txt" },
      busy: { needs: "setup", run: untilExists("~/copied") },
      one: { slice: "a", needs: "setup", run: "cp base.txt a.txt; touch ~/copied" },
      two: { slice: "b", needs: "setup", run: "test ! -e a.txt && echo $SKEIN_BRANCH > b.txt" },
      after: { needs: ["merge-a", "merge-b"], run: "cat a.txt b.txt; touch last.txt" },
    },
  });
  const run = await box.run(box.file);

  expect(run.nodes.after.output).toBe("base\nskein/b-of-flow");
  expect(box.git("ls-tree", "--name-only", run.branch).split("\n")).toEqual([
    "README.md",
    "a.txt",
    "b.txt",
    "base.txt",
    "last.txt",
  ]);
  expect(box.git("log", "-1", "--format=%B", run.branch)).toBe(
    `Add last.txt (after)\n\nSkein-Run: ${run.id}`,
  );
  expect(box.git("status", "--porcelain", "--branch")).toBe("## main");
  expect(await box.skein("run", box.file, "--worktree", "current")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("--worktree new"),
  });
});

test("a conflict blocks the merge, leaves the root whole, and can be resolved by hand", async () => {
  const box = await workflowBox(clash());
  const { status, stdout } = await box.skein("run", box.file);
  const run = await box.run("show", await box.latestRun());

  expect([status, run.statuses["merge-b"], run.statuses.after]).toEqual([3, "blocked", "pending"]);
  expect(run.nodes["merge-b"].reason).toContain("conflicts in README.md");
  expect([
    box.git("-C", run.worktreePath, "status", "--porcelain"),
    box.exists(`${run.worktreePath}/two.txt`),
  ]).toEqual(["", false]);
  expect((await box.run("resume", run.id)).exit).toBe(3);

  box.write(`${/are in (.*)/.exec(stdout)[1]}/README.md`, "both\n");
  expect((await box.run("resume", run.id)).nodes.after.output).toBe("both");
});

test("a conflict goes to the agent that the merge node names", async () => {
  const box = await workflowBox(clash({ agent: "coder" }), {
    replies: [
      call("read", { file_path: "README.md" }),
      call("write", { file_path: "README.md", content: "both\n" }),
      "Resolved.",
    ],
  });

  expect((await box.run(box.file)).nodes.after.output).toBe("both");
  expect(lastMessage(box.server.requests[0])).toContain("- README.md");
});

test("a slice that is done again sees what the root has gained", async () => {
  const box = await workflowBox({
    worktree: "new",
    slices: { a: slices.a },
    nodes: {
      count: { run: "echo x >> count.txt" },
      copy: { slice: "a", needs: "count", run: "cp count.txt copy.txt" },
    },
  });
  const { branch } = await box.run("rerun", (await box.run(box.file)).id, "count");

  expect(box.git("show", `${branch}:copy.txt`)).toBe("x\nx");
});

test("an agent in a slice sees the merged files that a check in the root failed on", async () => {
  const box = await workflowBox(
    {
      worktree: "new",
      slices: { a: slices.a },
      nodes: {
        work: { slice: "a", prompt: "Go" },
        other: { needs: "merge-a", run: "echo from the root > other.txt" },
        test: { needs: "other", run: "test -e copy.txt", revise: { node: "work", max: 1 } },
      },
    },
    { replies: ["Done.", call("bash", { command: "cp other.txt copy.txt" }), "Copied."] },
  );
  const { status, branch } = await box.run(box.file);

  expect([status, box.git("show", `${branch}:copy.txt`)]).toEqual(["succeeded", "from the root"]);
});

test("a slice's worktree that a crash left half set up is made again, not left over", async () => {
  const box = await workflowBox({
    worktree: "new",
    slices: { a: slices.a },
    nodes: { work: { slice: "a", run: "cat ready" } },
  });
  const hangOnce = `cd "$SKEIN_SOURCE"; [ -e began ] || { touch began; sleep 60; }; cd -; echo set up > ready`;
  await box.skein("init");
  box.write(
    ".skein/skein.yaml",
    JSON.stringify({ format: 1, setup: `[ "$SKEIN_BRANCH" = skein/flow ] || { ${hangOnce}; }` }),
  );
  await box.skein("trust", "--yes");
  const running = box.start(["run", box.file]);
  await eventually(() => expect(box.exists("began")).toBe(true));
  running.kill("SIGKILL");
  await running.done;

  expect((await box.run("resume", await box.latestRun())).nodes.work.output).toBe("set up");
  expect(box.git("branch", "--format=%(refname:short)").split("\n")).toEqual([
    "main",
    "skein/a-of-flow",
    "skein/flow",
  ]);
});

test.each([
  ["leaves no worktree", "true", ["main"], ""],
  [
    "keeps a worktree that has changes",
    "touch notes.txt",
    ["main", "skein/flow"],
    "worktree remove --force flow",
  ],
])("a kill during the root's set-up %s", async (_name, first, branches, warning) => {
  const box = await workflowBox({ worktree: "new", nodes: { work: { run: "true" } } });
  const setup = `${first}; touch "$SKEIN_SOURCE/began"; sleep 30`;
  box.write(".skein/skein.yaml", JSON.stringify({ format: 1, setup }));
  await box.skein("trust", "--yes");
  const running = box.start(["run", box.file]);
  await eventually(() => expect(box.exists("began")).toBe(true));
  expect(await box.skein("run", "list", "--json")).toEqual({ status: 0, stdout: "[]\n", stderr: "" });
  running.kill("SIGKILL");
  await running.done;

  const { stdout, stderr } = await box.skein("worktree", "list", "--json");
  expect(JSON.parse(stdout).map(({ branch }) => branch)).toEqual(branches);
  expect(stderr).toEqual(warning && expect.stringContaining(warning));
  expect(box.git("branch", "--format=%(refname:short)").split("\n")).toEqual(branches);
});

test("a root in which nothing is writing is neither removed nor merged while its run goes on", async () => {
  const box = await workflowBox({
    worktree: "new",
    slices: { side: { worktree: "new" } },
    nodes: {
      first: { run: "echo a > a" },
      wait: { needs: "first", slice: "side", run: `touch ~/begun; ${untilExists("~/go")}` },
    },
  });
  const running = box.start(["run", box.file]);
  await eventually(() => expect(box.exists(`${box.home}/begun`)).toBe(true));

  for (const command of [
    ["worktree", "remove"],
    ["change", "merge"],
  ])
    await eventually(async () =>
      expect((await box.skein(...command, "flow")).stderr).toContain("is still running in flow"),
    );

  box.write(`${box.home}/go`, "");
  expect((await running.done).status).toBe(0);
});
