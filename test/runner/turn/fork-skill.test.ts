import { expect, test } from "vitest";
import { call, sandbox } from "../../support/sandbox.js";
import { resultsIn, runCalls, toolNames } from "../../support/tool-calls.js";

async function withSkills(skills, { settings = {}, ...options } = {}) {
  const box = await sandbox(options);
  for (const [name, keys] of Object.entries(skills))
    box.write(
      `${box.home}/.claude/skills/${name}/SKILL.md`,
      `---\n${keys}\n---\nTASK $ARGUMENTS on !\`git branch --show-current\``,
    );
  box.write(`${box.home}/.claude/settings.json`, JSON.stringify(settings));
  return box;
}

test("a forked skill runs in a subagent that sees nothing else, with its agent's tools and its model", async () => {
  const load = call("skill", { skill: "look", args: "logins" });
  const box = await withSkills(
    { look: "description: Looks\ncontext: fork\nagent: Explore\nmodel: local/small" },
    { replies: [load, load, "Found it.", "Done."] },
  );
  expect(await box.skein("chat", "PRIVATE")).toMatchObject({ status: 0, stdout: "Done.\n" });
  const [, forked, again, last] = box.server.requests;
  expect([forked.model, last.model]).toEqual(["small", "scripted"]);
  expect(forked.messages[1].content).toContain("TASK logins on main");
  expect(JSON.stringify(forked)).not.toContain("PRIVATE");
  expect(toolNames(forked)).not.toContain("write");
  // Its own subagent gets the text, and not another subagent.
  expect(resultsIn(again)).toEqual([expect.stringContaining("TASK")]);
  expect(resultsIn(last)).toEqual([expect.stringContaining("Found it.")]);
  expect(JSON.stringify(last)).not.toContain("TASK logins");
});

test("a typed skill with a model of its own is run by that model, and its edits and cost are the turn's", async () => {
  const costing = (text) => ({ text, usage: { input: 1e6, output: 0 } });
  const price = { input: 1, output: 1 };
  const box = await withSkills(
    { note: "description: Notes\nmodel: local/small\ndisable-model-invocation: true" },
    {
      replies: [call("write", { file_path: "note", content: "x" }), costing("Noted."), costing("Done.")],
      provider: { models: { scripted: { price }, small: { price } } },
    },
  );
  const { session } = await box.json("chat", '/note "a" b');
  const [forked, , last] = box.server.requests;
  expect([forked.model, last.model]).toEqual(["small", "scripted"]);
  expect(forked.messages[1].content).toContain('TASK "a" b on main');
  expect(JSON.stringify(last)).toContain("Noted.");
  expect(JSON.stringify(last)).not.toContain("TASK");
  expect((await box.skein("session", "show", session)).stdout).toContain("$2.00");
  expect((await box.skein("change", "diff", session)).stdout).toContain("+++ b/note");
});

test("a skill is not run without the agent, model or leave that it needs", async () => {
  const box = await withSkills(
    {
      lost: "context: fork\nagent: absent",
      denied: "context: fork\nagent: reviewer",
      unknown: "model: nowhere/m",
    },
    { settings: { permissions: { deny: ["Agent(reviewer)"] } } },
  );
  const { results } = await runCalls(
    box,
    ["lost", "denied", "unknown"].map((skill) => ["skill", { skill }]),
  );
  expect(results).toEqual(
    ["absent, is not ready", "Agent(reviewer)", "nowhere/m"].map((part) => expect.stringContaining(part)),
  );
  expect(await box.skein("chat", "/lost")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("absent"),
  });
  const reviewed = await runCalls(box, [["skill", { skill: "lost" }]], "--agent", "reviewer");
  expect(reviewed.results[0]).toContain("reviewer cannot start one");
  expect(box.server.requests).toHaveLength(4);
});

test("allowed-tools beats no rule, and a typed skill's command is held to the rules", async () => {
  const box = await withSkills(
    { branch: "allowed-tools: Bash(git *)" },
    { settings: { permissions: { deny: ["Bash(git branch *)"] } } },
  );
  expect(await box.skein("chat", "/branch")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("fits the deny rule Bash(git branch *)"),
  });
});

test("settings hide skills and turn their commands off, and a description loses its colour codes", async () => {
  const skillOverrides = { off: "off", manual: "user-invocable-only", bare: "name-only" };
  const described = "description: \u001b[31mRed\u001b[0m";
  const box = await withSkills(
    { off: described, manual: described, bare: described, red: `${described}\npaths: "*.py"` },
    { settings: { skillOverrides, disableSkillShellExecution: true } },
  );
  const { results } = await runCalls(box, [["skill", { skill: "red" }]]);
  expect(box.server.requests[0].tools.at(-1).function.description).toMatch(
    /:\n- bare\n- red: Red Only for files that fit \*\.py\.$/,
  );
  expect(results[0]).toContain("on [Not run");
});

test.each([
  ["--mode", "feature"],
  ["--model", "other"],
])("a typed skill's gates are not passed over with %s %s", async (...options) => {
  const box = await withSkills({ freeze: "disallowed-tools: Edit" });
  box.configure({ model: "other", providers: { other: { acp: ["true"] } } });
  expect(await box.skein("chat", "/freeze", ...options)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("would pass over"),
  });
});
