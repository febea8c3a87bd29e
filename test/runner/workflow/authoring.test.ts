import { expect, test } from "vitest";
import { setFields, setWord } from "../../../src/model/workflow/edit-workflow.js";
import { call, sandbox } from "../../support/sandbox.js";
import { lastMessage, workflowBox } from "../../support/workflows.js";

test("a workflow goes from draft to archived with its comments, and its runs outlive it", async () => {
  const box = await sandbox();
  const path = ".skein/workflows/nightly.yaml";
  expect((await box.skein("workflow", "new", "nightly")).stdout).toBe(`${path}\n`);
  expect(box.read(path)).toMatch(/^# yaml-language-server: \$schema=\.\.\/schemas\/workflow\.json\n/);
  expect(box.exists(".skein/schemas/workflow.json")).toBe(true);
  expect((await box.skein("workflow", "new", "Nightly")).stderr).toContain(
    "already a workflow named nightly",
  );

  const text =
    "state: draft   # mine\nworktree: current\nnodes:\n  # first\n  old: {run: echo hi, neds: x}\n";
  box.write(path, text);
  expect(await box.skein("workflow", "check", "nightly")).toEqual({
    status: 2,
    stdout: "nightly cannot run: 1 error\n",
    stderr: `${path}:5:23: error: unknown key "neds"\n  hint: did you mean "needs"?\n`,
  });
  expect((await box.skein("workflow", "ready", "nightly")).status).toBe(2);

  box.write(path, text.replace(", neds: x", ""));
  await box.skein("workflow", "archive", "nightly");
  expect(box.read(path)).toBe(text.replace(", neds: x", "").replace("draft", "archived"));
  expect(await box.json("workflow", "list")).toEqual([]);
  expect(await box.json("workflow", "list", "--all")).toMatchObject([
    { updated: expect.stringMatching(/Z$/) },
  ]);
  const { id } = await box.json("run", "nightly");
  await box.skein("workflow", "delete", "nightly");
  expect(box.exists(path)).toBe(false);
  expect((await box.json("run", "show", id)).nodes.old.output).toBe("hi");
});

test("--dry-run prints the order and the filled-in prompts, and changes nothing", async () => {
  const box = await workflowBox({
    worktree: "new",
    inputs: { task: {} },
    nodes: {
      say: { needs: "a", env: { V: "${{ nodes.a.output }}" }, run: "touch ran" },
      a: { prompt: "Do ${{ inputs.task }}" },
    },
  });

  expect((await box.skein("run", box.file, "--dry-run", "-i", "task=it")).stdout).toBe(
    "1. a (agent)\n    Do it\n2. say (command; after a)\n    V=${{ nodes.a.output }}\n    $ touch ran\n",
  );
  expect(box.git("for-each-ref", "--format=%(refname)")).toBe("refs/heads/main");
});

test.each([
  ["starter", ["task=x"], "succeeded"],
  ["implement-review-revise", ["task=x", "test=true"], "waiting"],
  ["fix-failing-tests", ["test=test -e made"], "succeeded"],
  ["parallel-changes", ["first=a", "second=b", "test=true"], "succeeded"],
  ["review-pull-request", ["branch=main"], "succeeded"],
  ["task-loop", ["test=test -e made"], "succeeded"],
])("the template %s runs", async (template, inputs, status) => {
  const replies = ({ messages, tools }) =>
    messages.at(-1).role === "user" && tools.some((tool) => tool.function.name === "bash")
      ? call("bash", { command: "touch made" })
      : '{"verdict": "pass", "findings": []}';
  const box = await sandbox({ replies, files: { "TODO.md": "- [x] done\n- [ ] one\n- [ ] two\n" } });
  await box.skein("workflow", "new", "w", "--template", template);
  const run = await box.json("run", "w", ...inputs.flatMap((input) => ["--input", input]));

  expect(run.status).toBe(status);
  expect(Object.values(run.nodes).filter((node) => node.attempts.length === 0)).toEqual([]);
});

test("an agent drafts a workflow and applies a breakdown, and no run starts", async () => {
  const write = (fields) => call("write-workflows", { name: "plan", ...fields });
  const replies = [
    call("read-workflows", {}),
    write({ spec: "Add login", worktree: "new" }),
    write({ nodes: { a: { prompt: "x", needs: ["gone"] } } }),
    write({ nodes: { a: { run: "touch ran" } } }),
    call("read-workflows", { name: "plan" }),
    "Planned.",
  ];
  const box = await sandbox({ replies });
  await box.skein("chat", "--agent", "planner", "Plan it");

  expect(box.server.requests.slice(1).map(lastMessage)).toEqual(
    [
      /graph of nodes/,
      /^Saved plan \(draft\)/,
      /Nothing was saved.*"gone"/s,
      /^Saved plan \(ready\)/,
      /spec: Add login/,
    ].map((text) => expect.stringMatching(text)),
  );
  expect(await box.json("workflow", "list")).toMatchObject([{ name: "plan", state: "ready", valid: true }]);
  expect(await box.json("run", "list")).toEqual([]);
});

test("skein's edits keep comments", () => {
  const text =
    "# top\r\n\r\nnodes:\r\n  # about a\r\n  a:\r\n    run: x # why\r\n    env: { V: 007 }\r\n  b: { run: y }\r\n";

  expect(setWord(text, "worktree", "new")).toBe(text.replace("nodes", "worktree: new\r\nnodes"));
  expect(setFields(text, { nodes: { a: { run: "z", env: { V: "007" } }, c: { run: "w" } } })).toBe(
    '# top\n\nnodes:\n  # about a\n  a:\n    run: z # why\n    env: { V: "007" }\n  c:\n    run: w\n',
  );
});

test("a dry run refuses a worktree that does not exist", async () => {
  const box = await sandbox({ files: { "flow.yaml": "nodes:\n  a: { run: echo hi }\n" } });
  expect(await box.skein("run", "flow.yaml", "--dry-run", "--worktree", "nosuch")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('"nosuch"'),
  });
});

test("an edit leaves the other numbers as they were typed", () => {
  const text =
    "worktree: { from: 1234e56 }\nx-ids: { long: 12345678901234567890, phone: +4712, mode: 0755 }\n";
  expect(setFields(text, { title: "T" })).toBe(`${text}title: T\n`);
});
