import { expect, test } from "vitest";
import { call, sandbox } from "../../../support/sandbox.js";
import { resultsIn } from "../../../support/tool-calls.js";

test("a subagent starts with its skills, works on a branch of its own, and stops at its maxTurns", async () => {
  const write = (file_path) => call("write", { file_path, content: "x" });
  const box = await sandbox({
    replies: [
      call("delegate", { tasks: [{ agent: "brief", prompt: "Go" }] }),
      write("a"),
      write("b"),
      "Done.",
    ],
  });
  const keys = "maxTurns: 2\nisolation: worktree\nskills:\n  - style\n  - absent";
  box.write(`${box.home}/.claude/agents/brief.md`, `---\n${keys}\n---\nBe brief.`);
  box.write(`${box.home}/.claude/skills/style/SKILL.md`, "---\ndescription: Style\n---\nHOUSE-STYLE");
  const { stdout, stderr } = await box.skein("chat", "go");
  expect([stdout, stderr]).toEqual([
    "Done.\n",
    expect.stringContaining("the skill absent, which is not here"),
  ]);
  expect(box.server.requests.map((body) => JSON.stringify(body).includes("HOUSE-STYLE"))).toEqual([
    false,
    true,
    true,
    false,
  ]);
  const [report] = resultsIn(box.server.requests.at(-1));
  expect(report).toContain("maxTurns");
  const [, branch] = /on the branch (\S+)\)/.exec(report);
  expect([box.exists("a"), box.git("diff", "--name-only", "main", branch)]).toEqual([false, "a\nb"]);
});

test("claudeMdExcludes leaves files out, but a project's cannot take the user's away", async () => {
  const box = await sandbox({
    replies: ["Done."],
    files: {
      "CLAUDE.md": "TOP-FILE",
      ".claude/rules/kept.md": "KEPT-RULE",
      ".claude/rules/old/rule.md": "OLD-RULE",
      ".claude/settings.json": '{"claudeMdExcludes": ["**/CLAUDE.md"]}',
    },
  });
  box.write(`${box.home}/.claude/CLAUDE.md`, "OWN-FILE");
  box.write(
    `${box.home}/.claude/settings.json`,
    JSON.stringify({ claudeMdExcludes: [`${box.root}/.claude/rules/old/**`] }),
  );
  await box.skein("chat", "go");
  expect(box.server.requests[0].messages[0].content.match(/[A-Z]+-(FILE|RULE)/g)).toEqual([
    "OWN-FILE",
    "KEPT-RULE",
  ]);
});
