import { join } from "node:path";
import { expect, test } from "vitest";
import { runInTurn, SANDBOX_WORKS, setUp } from "../../support/bubblewrap.js";
import { call, sandbox } from "../../support/sandbox.js";
import { blockedSession } from "../../support/tool-calls.js";

const settings = (permissions) => ({ ".claude/settings.json": JSON.stringify({ permissions }) });

test("deny rules hold from every file, and a project's need no trust", async () => {
  const box = await sandbox({
    files: { ...settings({ deny: ["Bash(touch a)", "Agent(reviewer)"] }), "x.lock": "" },
  });
  box.write(join(box.home, ".claude/settings.json"), '{"permissions": {"deny": ["Bash(touch b)"]}}');
  setUp(box, { permissions: { deny: "Edit(*.lock)" } });
  const { results } = await runInTurn(box, [
    "env bash -c 'touch a'",
    "echo $(touch b)",
    ["write", { file_path: "new.lock", content: "" }],
    ["delegate", { tasks: [{ prompt: "go", agent: "reviewer" }] }],
    "echo touch a",
  ]);
  expect(results).toEqual([
    expect.stringContaining("Denied by the rule Bash(touch a) in .claude/settings.json"),
    expect.stringContaining("in ~/.claude/settings.json"),
    expect.stringContaining("Edit(*.lock) in ~/.config/skein/config.yaml"),
    expect.stringContaining("Agent(reviewer)"),
    "touch a\n",
  ]);
  expect(box.git("status", "--short")).toBe("");
});

test("an ask rule waits for a person", async () => {
  const box = await sandbox({
    files: settings({ ask: ["Bash(touch *)"] }),
    replies: [call("bash", { command: "touch a" }), "Done."],
  });
  const running = box.start(["chat", "go"]);
  const id = await blockedSession(box);
  expect(box.exists("a")).toBe(false);
  await box.skein("session", "answer", id, "allow");
  expect((await running.done).status).toBe(0);
  expect(box.exists("a")).toBe(true);
});

test("a project's allow rules wait for trust, each for itself", async () => {
  const box = await sandbox({ files: settings({ allow: ["Bash(ls)"] }) });
  expect((await box.skein("trust", "--yes")).stdout).toContain("Bash(ls)");
  box.write(".claude/settings.local.json", '{"permissions": {"allow": ["Bash(rm *)"]}}');
  const { stdout, status } = await box.skein("trust");
  expect([status, stdout.includes("Bash(rm *)"), stdout.includes("Bash(ls)")]).toEqual([3, true, false]);
});

test("no call runs while a file of deny rules is damaged", async () => {
  const box = await sandbox({
    files: { ".claude/settings.json": '{"permissions": {"deny": ["Bash(touch *)"' },
  });
  const { status, stderr } = await runInTurn(box, ["touch a"]);
  expect([status, box.exists("a")]).toEqual([1, false]);
  expect(stderr).toContain("permission rules");
});

test.runIf(SANDBOX_WORKS)("a denied path is hidden from any program, and git still commits", async () => {
  const rules = settings({ deny: ["Read(.env)", "Read(./secrets/**)", "Edit(/fixed.txt)"] });
  const box = await sandbox({ files: { ...rules, "secrets/a": "plum", "fixed.txt": "fixed" } });
  box.write("web/.env", "plum");
  const { results } = await runInTurn(box, [
    "grep -r plum .",
    "node -e 'fs.writeFileSync(`fixed.txt`, ``)'; mv web other",
    "echo >new; git add -A 2>/dev/null && git commit -qm work 2>/dev/null",
  ]);
  const reviewed = await runInTurn(box, [["grep", { pattern: "plum" }]], "--agent", "reviewer");
  expect([...results, ...reviewed.results].join()).not.toContain("plum");
  expect([box.read("fixed.txt"), box.read("web/.env")]).toEqual(["fixed", "plum"]);
  expect(box.git("show", "--name-status", "--format=%s")).toBe("work\n\nA\tnew");
});

test.runIf(SANDBOX_WORKS).for([{ options: [] }, { options: ["--isolate"] }])(
  "a hidden file that is committed does not get in the way of git, with $options",
  async ({ options }) => {
    const box = await sandbox({ files: { ...settings({ deny: ["Read(.env.*)"] }), ".env.example": "plum" } });
    const { results } = await runInTurn(
      box,
      [
        "grep -r plum .",
        "echo >new; git status -s; git add -A && git commit -qm work && git show --format= --name-only",
      ],
      ...options,
    );
    expect(results).toEqual([
      expect.stringMatching(/^[^\n]*env.example: (Permission denied|Operation not)/),
      "?? new\nnew\n",
    ]);
    expect([box.read(".env.example"), box.git("status", "--short")]).toEqual(["plum", ""]);
  },
);

test("a rule holds for a command in a skill that the agent loads", async () => {
  const box = await sandbox();
  box.write(join(box.home, ".claude/skills/mark/SKILL.md"), "---\ndescription: Marks\n---\n!`touch a`\n");
  setUp(box, { permissions: { deny: ["Bash(touch *)"] } });
  const { results } = await runInTurn(box, [["skill", { skill: "mark" }]]);
  expect([results[0], box.exists("a")]).toEqual([expect.stringContaining("Denied by the rule"), false]);
});

test("a question shows all of a command, also a part that looks like a colour code", async () => {
  const box = await sandbox({
    files: settings({ ask: ["Bash"] }),
    replies: [call("bash", { command: "echo \u001b[;mkdir a" }), "Done."],
  });
  const running = box.start(["chat", "go"]);
  const id = await blockedSession(box);
  expect((await box.skein("session", "show", id)).stdout).toContain("echo ␛[;mkdir a");
  await box.skein("session", "answer", id, "block");
  await running.done;
});
