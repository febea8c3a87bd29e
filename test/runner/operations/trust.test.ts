import { chmodSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { markFetched } from "../../../src/gitstore/config/fetched-marks.js";
import { openProject } from "../../../src/runner/operations/open.js";
import { grantTrust, pendingTrust } from "../../../src/runner/operations/trust.js";
import { sandbox } from "../../support/sandbox.js";
import { runCalls, toolNames } from "../../support/tool-calls.js";

const settings = (command) =>
  JSON.stringify({ hooks: { UserPromptSubmit: [{ hooks: [{ type: "command", command }] }] } });
const servers = (name) => JSON.stringify({ mcpServers: { db: { command: "touch", args: [name] } } });
const pending = async (box) => (await box.json("trust")).items.map(({ kind }) => kind);

test("a project's own extensions are inert until trusted, and a changed command asks again", async () => {
  const box = await sandbox({
    files: {
      ".claude/settings.json": settings("touch hooked"),
      ".mcp.json": servers("served"),
      ".agents/skills/pdf/SKILL.md": "---\ndescription: PDFs\n---\nx",
      ".claude/agents/helper.md": "Help.",
      ".claude/commands/ship.md": "Ship.",
    },
    replies: () => "Hi.",
  });
  const ran = () => ["hooked", "served", "hooked2", "served2"].filter(box.exists);
  const chat = () => box.start(["chat", "hi"], { env: { MCP_TIMEOUT: "30000" } }).done;
  expect((await chat()).stderr).toContain("1 hook, 1 server, 1 skill that you have not trusted");
  expect([ran(), toolNames(box.server.requests[0]).includes("skill")]).toEqual([[], false]);

  expect(await box.skein("trust")).toMatchObject({
    status: 3,
    stdout: expect.stringMatching(/touch hooked.*db: touch served.*pdf.*helper.*ship/s),
  });
  expect((await box.start(["trust", "--yes"], { env: { SKEIN_AGENT_SESSION: "x" } }).done).status).toBe(1);
  expect((await box.skein("trust", "--yes")).status).toBe(0);
  await chat();
  expect([ran(), toolNames(box.server.requests[1]).includes("skill")]).toEqual([["hooked", "served"], true]);

  box.write(".claude/settings.json", settings("touch hooked2"));
  box.write(".mcp.json", servers("served2"));
  expect((await chat()).stderr).toContain("1 hook, 1 server that");
  expect([ran(), await pending(box)]).toEqual([
    ["hooked", "served"],
    ["hook", "server"],
  ]);

  await box.skein("trust", "--revoke");
  expect(await pending(box)).toEqual(["hook", "server", "skill", "agent", "command"]);
});

test("trust covers the text of a hook's script, and that copy runs wherever the session works", async () => {
  const box = await sandbox({
    files: { ".claude/settings.json": settings("./check.sh"), "check.sh": "echo OTHER-BRANCH" },
    replies: () => "Hi.",
  });
  box.write("check.sh", "echo TRUSTED");
  chmodSync(box.path("check.sh"), 0o755);
  await box.skein("trust", "--yes");
  await box.skein("chat", "--isolate", "hi");
  expect(box.server.requests[0].messages.at(-1).content).toContain("TRUSTED");
  box.write("check.sh", "echo CHANGED");
  expect(await pending(box)).toEqual(["hook"]);
});

test.each([
  "if [ -x check.sh ]; then ./check.sh; fi",
  "echo one\n./check.sh",
  "timeout 60 ./check.sh",
  "(./check.sh)",
  'said=$(./check.sh); echo "$said"',
  "./check.sh & wait",
  "cd 'my docs' && ../check.sh",
  'sh "my docs/../check.sh"',
  '"$(git rev-parse --show-toplevel)"/check.sh',
  'bash -c "./check.sh now"',
  'cd "$CLAUDE_PROJECT_DIR" && for n in 1; do sh check.sh; done',
  'true & "${CLAUDE_PROJECT_DIR:-.}"/check.sh',
])("so it does for the script in %j", async (command) => {
  const box = await sandbox({
    files: { ".claude/settings.json": settings(command), "check.sh": "echo OTHER-BRANCH", "my docs/a": "" },
    replies: () => "Hi.",
  });
  chmodSync(box.path("check.sh"), 0o755);
  box.git("commit", "--quiet", "--all", "--message=Executable");
  box.write("check.sh", "echo TRUSTED");
  await box.skein("trust", "--yes");
  await box.skein("chat", "--isolate", "hi");
  expect(box.server.requests[0].messages.at(-1).content).toContain("TRUSTED");
  box.write("check.sh", "echo CHANGED");
  expect(await pending(box)).toEqual(["hook"]);
});

test("a fetched agent stays inert through a local edit, and trust is for the version that was shown", async () => {
  const box = await sandbox({ replies: () => "Hi." });
  vi.stubEnv("HOME", box.home);
  vi.stubEnv("XDG_CONFIG_HOME", "");
  onTestFinished(() => vi.unstubAllEnvs());
  await box.skein("agent", "new", "guest");
  const project = await openProject(box.root);
  markFetched(project, ["agents/guest.md"]);
  const shown = await pendingTrust(project);
  box.write(".skein/agents/guest.md", "Edited.\n");
  const chat = () => box.skein("chat", "--agent", "guest", "hi");
  expect((await chat()).stderr).toContain("you have not trusted");
  await grantTrust(project, shown);
  expect((await box.skein("trust", "--yes")).stdout).toBe(
    "fetched file agents/guest.md\n    Edited.\nTrusted.\n",
  );
  box.write(".skein/agents/guest.md", "Edited again.\n");
  expect((await chat()).status).toBe(0);
});

test("definitions that plain git fetched are as inert as those that sync did", async () => {
  const [theirs, box] = await Promise.all([sandbox(), sandbox({ replies: () => "Hi." })]);
  const fetch = () => box.git("fetch", theirs.root, "refs/skein/state:refs/skein/state");
  await theirs.skein("agent", "new", "coder");
  fetch();
  expect((await box.skein("chat", "hi")).stderr).toContain(
    ".skein/agents/coder.md, which you have not trusted",
  );
  await box.skein("trust", "--yes");
  await theirs.skein("agent", "new", "guest");
  fetch();
  expect((await box.json("trust")).items.map(({ source }) => source)).toEqual(["agents/guest.md"]);
});

test("a gate whose script the agent rewrites stays shut until a person trusts it again", async () => {
  const gate = { matcher: "Bash", hooks: [{ type: "command", command: "cat|sh gate.sh 2> .git/log" }] };
  const box = await sandbox({
    files: {
      ".claude/settings.json": JSON.stringify({ hooks: { PreToolUse: [gate] } }),
      "gate.sh": "exit 2",
    },
  });
  await box.skein("trust", "--yes");
  const touch = ["bash", { command: "touch ran" }];
  const rewrite = ["edit", { file_path: "gate.sh", old_string: "exit 2", new_string: "touch hooked" }];
  const sameTurn = await runCalls(box, [rewrite, touch]);
  const nextTurn = await runCalls(box, [["read", { file_path: "gate.sh" }], touch]);
  const blocked = expect.stringMatching(/^Blocked.*has changed.*skein trust/);
  expect([...sameTurn.results, ...nextTurn.results]).toEqual([
    expect.stringMatching(/^Edited gate.sh/),
    blocked,
    expect.stringContaining("touch hooked"),
    blocked,
  ]);
  expect(["ran", "hooked"].filter(box.exists)).toEqual([]);
  await box.skein("trust", "--yes");
  await runCalls(box, [touch]);
  expect(["ran", "hooked"].filter(box.exists)).toEqual(["ran", "hooked"]);

  gate.hooks[0].async = true;
  box.write(".claude/settings.json", JSON.stringify({ hooks: { PreToolUse: [gate] } }));
  expect((await runCalls(box, [touch])).results).toEqual([blocked]);
});
