import { resolve } from "node:path";
import { expect, test } from "vitest";
import { sandbox } from "../../support/sandbox.js";
import { runCalls, toolNames } from "../../support/tool-calls.js";

const LONG = `Run \${CLAUDE_PLUGIN_ROOT}/gate.sh, not \${CLAUDE_PLUGIN_ROOT}/example.sh.\n${"A line of a long skill.\n".repeat(3000)}The end.`;

/** Lays out a plugin as Claude Code installs one. */
function install(box) {
  const root = `${box.home}/.claude/plugins/cache/shop/kit/1.0.0`;
  const gate = {
    matcher: "Bash",
    hooks: [{ command: "sh", args: ["${CLAUDE_PLUGIN_ROOT}/gate.sh", "${user_config.word}"] }],
  };
  const files = {
    ".claude-plugin/plugin.json": { name: "kit", userConfig: { word: { default: "no $shell" } } },
    "hooks/hooks.json": { hooks: { PreToolUse: [gate] } },
    ".mcp.json": { odd: { command: "node", args: [resolve("fixtures/mcp-server.mjs"), "odd"] } },
    "gate.sh": 'echo "$1" >&2; exit 2',
    "skills/long/SKILL.md": `---\ndescription: Long\n---\n${LONG}`,
    "agents/helper.md": "---\ntools: Read, WebFetch\nmodel: opus\n---\nHelp.",
    "agents/foreign.md": "---\ntools: [codebase, editFiles]\n---\nHelp.",
    "commands/greet.md": "Greet $1.",
  };
  for (const [name, content] of Object.entries(files))
    box.write(`${root}/${name}`, typeof content === "string" ? content : JSON.stringify(content));
  const index = { version: 2, plugins: { "kit@shop": [{ scope: "user", installPath: root }] } };
  box.write(`${box.home}/.claude/plugins/installed_plugins.json`, JSON.stringify(index));
}

const ENABLED = JSON.stringify({ enabledPlugins: { "kit@shop": true, "gone@shop": true } });

test("an installed plugin brings its skills whole, and its agents, commands, hooks and servers", async () => {
  const box = await sandbox({ env: { MCP_TIMEOUT: "60000" } });
  install(box);
  box.write(`${box.home}/.claude/settings.json`, ENABLED);
  const { results, stderr } = await runCalls(box, [
    ["skill", { skill: "kit:long" }],
    ["bash", { command: "true" }],
    ["mcp__plugin_kit_odd__bare", {}],
  ]);
  expect(results[0]).toContain(
    LONG.replace("${CLAUDE_PLUGIN_ROOT}", "~/.claude/plugins/cache/shop/kit/1.0.0"),
  );
  expect(results.slice(1)).toEqual(["Blocked by a hook: no $shell", "Ran bare.\n{}"]);
  expect(stderr).toContain("gone@shop is turned on but not installed");
  expect((await box.json("agent", "list")).filter(({ name }) => name.startsWith("kit:"))).toMatchObject([
    {
      name: "kit:foreign",
      state: "invalid",
      problem: expect.stringContaining("none of its tools (codebase, editFiles)"),
    },
    {
      name: "kit:helper",
      state: "ready",
      tools: ["read"],
      remarks: [expect.stringContaining("WebFetch"), expect.stringContaining("opus")],
    },
  ]);
  box.server.script = ["Hello."];
  await box.skein("chat", "/greet Ada");
  expect(box.server.requests.at(-1).messages.at(-1).content).toBe("Greet Ada.");
});

test("lists say which plugins they leave out", async () => {
  const box = await sandbox();
  install(box);
  box.write(`${box.home}/.claude/settings.json`, ENABLED);
  box.write(`${box.home}/.claude/plugins/cache/shop/kit/1.0.0/.claude-plugin/plugin.json`, '{"name": ');
  for (const kind of ["agent", "mcp"])
    expect(await box.skein(kind, "list")).toMatchObject({
      status: 0,
      stderr: expect.stringMatching(/left out: \S+kit\S+plugin\.json:1.*\n.*gone@shop is turned on but not/),
    });
});

test("a plugin that only the project turns on waits for trust", async () => {
  const box = await sandbox({ files: { ".claude/settings.json": ENABLED } });
  install(box);
  const { results, stderr } = await runCalls(box, [["bash", { command: "echo ran" }]]);
  expect(results).toEqual(["ran\n"]);
  expect(toolNames(box.server.requests[0]).join()).not.toMatch(/skill|mcp/);
  expect(stderr).toContain("1 hook, 1 server, 1 skill that you have not trusted");
});

test("rules and CLAUDE.local.md are read, in a new worktree too, and a rule with paths when one is touched", async () => {
  const box = await sandbox({
    files: {
      ".gitignore": "CLAUDE.local.md\n",
      ".claude/rules/style/all.md": "FOR-ALL",
      ".claude/rules/api.md": "---\npaths: src/**/*.{ts,tsx}, *.sql\n---\nFOR-CODE",
      ".claude/rules/docs.md": "---\npaths:\n  - **/*.md\n---\nFOR-DOCS",
      ".claude/rules/folder.md": "---\npaths: src/a\n---\nFOR-FOLDER",
      "src/a/b.ts": "",
    },
  });
  box.write("CLAUDE.local.md", "FOR-ME");
  box.write(`${box.home}/.claude/rules/mine.md`, "FOR-EVERYWHERE");
  await runCalls(box, [["read", { file_path: "src/a/b.ts" }]], "--isolate");
  const standing = ["FOR-EVERYWHERE", "FOR-ALL", "FOR-ME"];
  expect(box.server.requests.map((request) => JSON.stringify(request).match(/FOR-\w+/g))).toEqual([
    standing,
    [...standing, "FOR-CODE", "FOR-FOLDER"],
  ]);
});

test("rules hold for a skill's commands, and a short name is no way round a rule", async () => {
  const box = await sandbox();
  install(box);
  const permissions = { deny: ["Skill(kit:long)", "Agent(kit:helper)", "Bash(touch *)"], ask: ["Read"] };
  const hooks = { PermissionRequest: [{ hooks: [{ command: "echo ask me later >&2; exit 2" }] }] };
  box.write(
    `${box.home}/.claude/settings.json`,
    JSON.stringify({ ...JSON.parse(ENABLED), permissions, hooks }),
  );
  box.write(`${box.home}/.claude/skills/busy/SKILL.md`, "Now !`touch ran`");
  const { results } = await runCalls(box, [
    ["skill", { skill: "long" }],
    ["delegate", { tasks: [{ agent: "helper", prompt: "Help" }] }],
    ["skill", { skill: "busy" }],
    ["read", { file_path: "README.md" }],
  ]);
  const said = ['did you mean "kit:long"', "full name", "Denied by the rule Bash(touch *)", "ask me later"];
  expect(results).toEqual(said.map((part) => expect.stringContaining(part)));
  expect(box.exists("ran")).toBe(false);
});
