import { expect, test } from "vitest";
import { EntryView, entryLines } from "../../../src/render/terminal/entry-view.js";
import { meterItems, sessionView } from "../../../src/render/terminal/session-view.js";
import { stepDetails } from "../../../src/render/terminal/steps.js";
import { toAnsi, toPlain } from "../../../src/render/text/styled.js";

const numbers = new Map([["t", 1]]);
const text = (lines) => lines.map(toPlain).join("\n").trim();
const call = (id, name, input) => ({ id, name, input: JSON.stringify(input) });
const reply = (fields) => ({ kind: "reply", reasoning: "", text: "", calls: [], ...fields });
const result = (id, status = "ok") => ({ kind: "result", call: id, name: "", status, output: "no" });
const turn = (steps, fields = {}) => ({
  kind: "turn",
  id: "t",
  started: "2026-01-01T00:00:00Z",
  status: "completed",
  agent: "coder",
  model: "a/b",
  user: "Fix it",
  steps,
  ...fields,
});

test("steps show while they run, and fold when the agent speaks", () => {
  const view = new EntryView(turn([]), 2, () => 80);
  view.take();
  view.apply({ kind: "reasoning", text: "Let me see" });
  expect(text(view.tail())).toBe("Let me see");
  view.apply({
    kind: "step",
    step: reply({ calls: [call("1", "bash", { command: "ls" }), call("2", "bash", { command: "pwd" })] }),
  });
  view.apply({ kind: "step", step: result("2", "error") });
  expect(text(view.tail())).toBe("› bash ls\n✗ bash pwd no");
  view.apply({ kind: "step", step: result("1") });
  view.apply({ kind: "text", text: "Done" });
  expect(text(view.take())).toBe("▸ Worked through 2 steps (1 did not succeed): bash ×2 · /steps 2");
  expect(text(view.tail())).toBe("Done");
});

test("a recorded turn names its agent, keeps its edits as diffs and says how it ended", () => {
  const edit = call("1", "edit", { file_path: "a.ts", old_string: "a\nb", new_string: "a\nc" });
  const steps = [reply({ calls: [edit] }), result("1"), reply({ text: "Half", cut: "interrupted" })];
  expect(
    text(entryLines(turn(steps, { status: "interrupted", reasoning: "high", files: ["a.ts"] }), numbers, 80)),
  ).toBe(
    [
      "❯ Fix it",
      "● coder · a/b · reasoning high · turn 1",
      "✓ edit a.ts\n    a\n  - b\n  + c",
      "▸ Worked through 1 step: edit · /steps 1",
      "Half",
      "Changed 1 file: a.ts\nInterrupted",
    ].join("\n\n"),
  );
});

test("an edit that failed shows no diff, and a long one is cut with a note", () => {
  const write = call("1", "write", { file_path: "a", content: "x\n".repeat(25) });
  expect(
    text(entryLines(turn([reply({ calls: [write] }), result("1", "error")]), numbers, 80)),
  ).not.toContain("+ x");
  expect(text(stepDetails(write, result("1"), { width: 80 }))).toMatch(
    /^(\s*\+ x\n){10}\s+… 15 more lines; see \/diff$/,
  );
});

test("a step whose diff is printed leaves the live list", () => {
  const view = new EntryView(turn([]), 1, () => 80);
  const calls = [call("1", "write", { file_path: "a", content: "x" }), call("2", "bash", { command: "ls" })];
  for (const step of [reply({ calls }), result("1")]) view.apply({ kind: "step", step });
  expect(text(view.take())).toContain("✓ write a\n  + x");
  expect(text(view.tail())).toBe("› bash ls");
});

test("a plan's items keep their indentation", () => {
  const todos = [
    { content: "Read", status: "completed" },
    { content: "Write all that is missing from the manual", status: "in_progress" },
  ];
  const steps = [reply({ calls: [call("1", "todo", { todos })] }), result("1")];
  expect(text(entryLines(turn(steps), numbers, 40))).toContain(
    "\n  ☑ Read\n  ▶ Write all that is missing from the\n  manual",
  );
});

test("a narrow fold still says how to unfold it", () => {
  const calls = ["read", "bash", "delegate"].map((name) => call(name, name, {}));
  expect(text(entryLines(turn([reply({ calls })]), numbers, 50))).toMatch(
    /\n▸ Worked through .*… · \/steps 1$/,
  );
});

test("a recorded question shows above its answer", () => {
  const calls = [call("1", "ask", { question: "Which one?" })];
  expect(text(entryLines(turn([reply({ calls }), result("1")]), numbers, 80))).toContain(
    "? Which one?\n\nno",
  );
});

test("a transcript shows what an overwrite removed, and each subagent", () => {
  const calls = [call("1", "write", { file_path: "a" }), call("2", "delegate", {})];
  const tasks = [{ task: "Look", state: "failed", session: "kkkkkkkkkkkk" }];
  const steps = [reply({ calls }), { ...result("1"), diff: "@@\n-old\n+new\n" }, { ...result("2"), tasks }];
  const details = {
    header: { id: "s", title: "", worktree: { name: "main" }, tags: [] },
    row: { status: "active", liveness: "idle" },
    meter: { context: { tokens: 0 } },
    agents: [],
    entries: [turn(steps)],
  };
  expect(toPlain(sessionView(details, {}))).toContain(
    "✓ write a\n  - old\n  + new\n✓ delegate\n  kkkkkkkkkkkk  failed     Look\n",
  );
});

test("a private command wears its badge, and a progress bar shows its last state", () => {
  const run = {
    kind: "shell",
    started: "2026-01-01T00:00:00Z",
    status: "completed",
    private: true,
    command: "make",
    output: "1%\r100%\r\nend",
    exitCode: 2,
  };
  expect(text(entryLines(run, numbers, 80))).toBe("$ make  [Not sent to AI]\n100%\nend\nExit code 2");
});

test("the meter's bar changes colour near the limit, and the cache counts down", () => {
  const items = (tokens, now) =>
    meterItems(
      {
        context: { tokens, estimated: false, window: 1000 },
        cost: { dollars: 1.5, partial: true },
        cachedShare: 0,
        cacheExpires: 300_000,
      },
      now,
    );
  expect(items(500, 53_000).map(toPlain)).toEqual([
    "████░░░░ 500 / 1k (50%)",
    "$1.50*",
    "0% cached",
    "cache 4:07",
  ]);
  expect(toPlain(items(500, 300_000)[3])).toBe("cache expired");
  expect([100, 700, 900].map((tokens) => toAnsi(items(tokens, 0)[0]).slice(2, 4))).toEqual([
    "32",
    "33",
    "31",
  ]);
});
