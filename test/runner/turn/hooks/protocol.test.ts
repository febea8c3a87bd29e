import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer } from "node:http";
import { resolve } from "node:path";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { call, eventually, sandbox } from "../../../support/sandbox.js";
import { openTerminal, terminalTest } from "../../../support/tmux.js";
import { resultsIn, runCalls } from "../../../support/tool-calls.js";

const on = (matcher, ...hooks) => ({
  matcher,
  hooks: hooks.map((hook) => (typeof hook === "string" ? { command: hook } : hook)),
});
const gives = (hookSpecificOutput) => `echo '${JSON.stringify({ hookSpecificOutput })}'`;
const LOG = 'cat >> "$CLAUDE_PROJECT_DIR/.git/log"';
const logged = (box) =>
  box
    .read(".git/log")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

async function withHooks(hooks, options) {
  const box = await sandbox(options);
  box.write(`${box.home}/.claude/settings.json`, JSON.stringify({ hooks }));
  return box;
}

test("updatedToolOutput hides a result from the model and the record, and a failed gate withholds it", async () => {
  const handsBack = `sed 's/.*"tool_response":\\({[^}]*}\\).*/{"hookSpecificOutput":{"updatedToolOutput":\\1}}/'`;
  const box = await withHooks({
    PostToolUse: [
      on("Bash", gives({ updatedToolOutput: { stdout: "[masked]", stderr: "" } }), handsBack),
      on("Read", { command: "exit 1", onFailure: "block" }),
    ],
  });
  box.write(".git/customers", "Ada Lovelace");
  box.write("notes", "Grace Hopper");
  const { results } = await runCalls(box, [
    ["bash", { command: "cat .git/customers" }],
    ["read", { file_path: "notes" }],
  ]);
  expect(results).toEqual(["[masked]", expect.stringContaining("withheld")]);
  expect(box.git("log", "-p", "skein/state")).not.toMatch(/Lovelace|Hopper/);
});

test("hooks see Agent and Bash calls as Claude Code gives them, inside a subagent too", async () => {
  const shorter = gives({ updatedInput: { command: "sleep 30", timeout: 100, description: "Wait" } });
  const box = await withHooks(
    {
      PreToolUse: [on("Agent|Bash", LOG), on("Bash", shorter)],
      SubagentStart: [on("coder", `${LOG}; ${gives({ additionalContext: "FOR-THE-CHILD" })}`)],
      SubagentStop: [on("", LOG)],
      SessionEnd: [on("", { command: LOG, timeout: 30 })],
    },
    {
      replies: [
        call("delegate", { tasks: [{ prompt: "Wait" }] }),
        call("bash", { command: "true", timeout: 5 }),
        "Waited.",
        "Done.",
      ],
    },
  );
  const { session } = await box.json("chat", "go");
  const inside = { session_id: session, agent_id: expect.stringMatching(/^\w+$/), agent_type: "coder" };
  expect(logged(box)).toMatchObject([
    { tool_name: "Agent", tool_input: { prompt: "Wait", subagent_type: "coder" } },
    { ...inside, hook_event_name: "SubagentStart" },
    { ...inside, tool_name: "Bash", tool_input: { timeout: 5000 } },
    { ...inside, hook_event_name: "SubagentStop", agent_transcript_path: expect.any(String) },
    { hook_event_name: "SessionEnd", session_id: session },
  ]);
  expect(JSON.stringify(box.server.requests[1])).toContain("FOR-THE-CHILD");
  expect(resultsIn(box.server.requests[2])[0]).toContain("0.1 s");
});

test("a Stop hook's context sends the agent on, and so does asyncRewake, which is not waited for", async () => {
  const late = "until [ -e go ]; do sleep .05; done; echo LATE-FINDING >&2; exit 2";
  const untilHeard = "touch go; until [ -e .git/skein/hook-results/*/*/code ]; do sleep .05; done";
  const box = await withHooks(
    {
      UserPromptSubmit: [on("", { command: late, asyncRewake: true })],
      Stop: [on("", `[ -e go ] || { ${gives({ additionalContext: "RUN-THE-TESTS" })}; exit; }`)],
      PostToolUse: [on("", untilHeard)],
    },
    { replies: ["Done.", call("bash", { command: "true" }), "Really done."] },
  );
  expect(await box.json("chat", "go")).toMatchObject({ status: "completed", text: "Really done." });
  expect(
    box.server.requests.map((request) => JSON.stringify(request).match(/RUN-THE-TESTS|LATE-FINDING/g)),
  ).toEqual([null, ["RUN-THE-TESTS"], ["RUN-THE-TESTS", "LATE-FINDING"]]);
});

test("gates of the types http, prompt, agent and mcp_tool are asked, and one of an unknown type stays shut", async () => {
  const http = createServer(async (request, response) => {
    const reason = `${(await json(request)).tool_name} with ${request.headers["x-team"]}`;
    response.end(JSON.stringify({ decision: "block", reason }));
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => http.close());
  const gates = {
    a: {
      type: "http",
      url: `http://127.0.0.1:${http.address().port}`,
      headers: { "x-team": "$TEAM${HOME}" },
      allowedEnvVars: ["TEAM"],
    },
    b: { type: "prompt", prompt: "Is it safe? $ARGUMENTS", continueOnBlock: true },
    c: { type: "agent", prompt: "Is it safe?", continueOnBlock: true },
    d: { type: "mcp_tool", server: "odd", tool: "absent" },
    e: { type: "telepathy" },
  };
  const hooks = Object.entries(gates).map(([name, gate]) => ({ ...gate, if: `Bash(touch ${name})` }));
  const box = await withHooks({ PreToolUse: [on("Bash", ...hooks)] }, { env: { TEAM: "blue" } });
  const odd = { command: "node", args: [resolve("fixtures/mcp-server.mjs"), "odd"] };
  box.write(`${box.home}/.claude.json`, JSON.stringify({ mcpServers: { odd } }));
  const names = Object.keys(gates);
  const verdict = 'Looking… {"ok": false, "reason": "unsafe"}';
  box.server.script = [
    { calls: names.map((name) => ({ name: "bash", input: { command: `touch ${name}` } })) },
    verdict,
    verdict,
    "Done.",
  ];
  await box.skein("chat", "go");
  expect(resultsIn(box.server.requests.at(-1))).toEqual(
    [
      "Bash with blue",
      "hook: unsafe",
      "hook: unsafe",
      "has no tool absent",
      "no hooks of the type telepathy",
    ].map((part) => expect.stringContaining(part)),
  );
  expect(names.filter(box.exists)).toEqual([]);
});

test.each([
  [{ UserPromptSubmit: [on("", { command: "exit 1", onFailure: "block" })] }, "exited with 1"],
  [{ MessageDisplay: [on("", "true")] }, "may hide or refuse"],
])("%j stops the turn before any request", async (hooks, reason) => {
  const box = await withHooks(hooks);
  expect((await box.skein("chat", "hi")).stderr).toContain(reason);
  expect(box.server.requests).toEqual([]);
});

test("hooks can refuse a command, its shell line, a compaction and a change of model", async () => {
  const no = "echo not today >&2; exit 2";
  const hooks = {
    UserPromptExpansion: [on("deploy", no)],
    PreSkillShellCommand: [on("", no)],
    PreCompact: [on("manual", no)],
    PreModelSwitch: [on("", no)],
  };
  const box = await withHooks(hooks, { replies: ["Hi."] });
  for (const name of ["deploy", "look"])
    box.write(`${box.home}/.claude/commands/${name}.md`, "See !`touch ran`");
  const { session } = await box.json("chat", "hi");
  for (const args of [
    ["chat", "/deploy"],
    ["chat", "/look"],
    ["session", "compact", session],
    ["chat", "-s", session, "--model", "local/other", "hi"],
  ])
    expect((await box.skein(...args)).stderr).toContain("not today");
  expect([box.exists("ran"), box.server.requests.length]).toEqual([false, 1]);
});

test("the hooks in an agent's or a skill's front matter gate it, once the person has seen them", async () => {
  const gate = (tool) =>
    `hooks:\n  PreToolUse:\n    - matcher: ${tool}\n      hooks:\n        - type: command\n          command: echo no ${tool} >&2; exit 2`;
  const box = await sandbox({
    files: {
      ".claude/agents/careful.md": `---\n${gate("Write")}\n---\nBe careful.`,
      ".claude/skills/freeze/SKILL.md": `---\ndescription: Freeze\ndisallowed-tools: Read\n${gate("Bash")}\n---\nFrozen.`,
    },
  });
  expect((await box.skein("trust", "--yes")).stdout).toMatch(/no Bash.*no Write/s);
  const [echo, read] = [
    ["bash", { command: "echo ran" }],
    ["read", { file_path: "absent" }],
  ];
  const first = await runCalls(
    box,
    [["write", { file_path: "a", content: "" }], echo, ["skill", { skill: "freeze" }], echo, read],
    "--agent",
    "careful",
  );
  expect(first.results).toEqual(
    ["no Write", "ran", "Frozen.", "no Bash", "does not allow"].map((part) => expect.stringContaining(part)),
  );
  const later = await runCalls(box, [echo, read], "-c");
  expect(later.results).toEqual([
    expect.stringContaining("no Bash"),
    expect.not.stringContaining("does not allow"),
  ]);
});

test("a hook names the session, answers a question in the person's place, and hears that the turn has ended", async () => {
  const box = await withHooks({
    UserPromptSubmit: [on("", gives({ sessionTitle: "Named by a hook" }))],
    PreToolUse: [on("Bash", gives({ permissionDecision: "ask" }))],
    PermissionRequest: [on("Bash", gives({ decision: { behavior: "deny", message: "not on Fridays" } }))],
    Notification: [on("idle_prompt", LOG)],
  });
  const { results } = await runCalls(box, [["bash", { command: "true" }]]);
  expect(results).toEqual(["Blocked by a hook: not on Fridays"]);
  const [{ id, title }] = await box.json("session", "list");
  expect(title).toBe("Named by a hook");
  expect(logged(box)).toMatchObject([{ session_id: id, notification_type: "idle_prompt" }]);
});

terminalTest("an asyncRewake hook wakes a chat that has gone idle", async () => {
  const late = "[ -e go ] && exit; until [ -e go ]; do sleep .05; done; echo LATE-FINDING >&2; exit 2";
  const box = await withHooks(
    { Stop: [on("", { command: late, asyncRewake: true })] },
    { replies: ["First.", "Second."] },
  );
  const terminal = openTerminal(box, ["chat"]);
  await terminal.settles();
  terminal.send("go");
  await terminal.settles("First.");
  box.write("go", "");
  await terminal.shows("Second.");
  expect(JSON.stringify(box.server.requests[1])).toContain("LATE-FINDING");
});

test.each(["prompt", "agent"])("what a %s hook spends is in the session's cost", async (type) => {
  const costing = (text, input) => ({ text, usage: { input, output: 0 } });
  const box = await withHooks(
    { UserPromptSubmit: [on("", { type, prompt: "Is it safe?" })] },
    {
      replies: [costing('{"ok": true}', 2e6), costing("Done.", 1e6)],
      provider: { models: { scripted: { price: { input: 1, output: 1 } } } },
    },
  );
  const { session } = await box.json("chat", "go");
  expect(JSON.stringify(box.server.requests.at(-1).messages)).not.toContain("A hook asked");
  expect((await box.skein("session", "show", session)).stdout).toContain("$3.00");
});

test("what a hook spends between turns is counted with the next one", async () => {
  const costing = (text) => ({ text, usage: { input: 1e6, output: 0 } });
  const judge = [on("", { type: "prompt", prompt: "Is it safe?" })];
  const box = await withHooks(
    { UserPromptExpansion: judge },
    {
      replies: ['{"ok": true}', "Done.", '{"ok": false}', "Done."].map(costing),
      provider: { models: { scripted: { price: { input: 1, output: 1 } } } },
    },
  );
  box.write(`${box.home}/.claude/commands/ship.md`, "Ship it.");
  const { session } = await box.json("chat", "/ship");
  expect((await box.skein("chat", "-c", "/ship")).stderr).toContain("hook refused /ship");
  await box.skein("chat", "-c", "go");
  expect((await box.skein("session", "show", session)).stdout).toContain("$4.00");
});

test("PostToolBatch sees all the calls of a reply, refused ones too, and can end the turn", async () => {
  const box = await withHooks({
    PreToolUse: [on("Read", "echo no reading >&2; exit 2")],
    PostToolBatch: [on("", `${LOG}; echo enough >&2; exit 2`)],
  });
  const { status, stderr } = await runCalls(box, [
    ["bash", { command: "echo one" }],
    ["read", { file_path: "README.md" }],
  ]);
  expect([status, stderr, box.server.requests.length]).toEqual([3, expect.stringContaining("enough"), 1]);
  expect(logged(box)[0].tool_calls).toMatchObject([
    { tool_name: "Bash", tool_input: { command: "echo one" }, tool_response: "one\n" },
    { tool_name: "Read", tool_response: expect.stringContaining("no reading") },
  ]);
});

test("StopFailure is told the kind of failure, which its matcher is compared with", async () => {
  const box = await withHooks(
    {
      StopFailure: [on("billing_error", LOG), on("rate_limit", "touch wrong")],
      Stop: [on("", "touch wrong")],
    },
    { replies: [{ status: 402, error: "Pay" }] },
  );
  expect((await box.skein("chat", "go")).status).toBe(1);
  expect(logged(box)).toMatchObject([
    { error: "billing_error", error_details: expect.stringContaining("Pay") },
  ]);
  expect(box.exists("wrong")).toBe(false);
});

test("Interrupt, and not StopFailure, hears of a stop", async () => {
  const patient = [on("", { command: LOG, timeout: 30 })];
  const box = await withHooks({ Interrupt: patient, StopFailure: patient }, { replies: [{ hang: true }] });
  const chat = box.start(["chat", "go"]);
  await eventually(() => expect(box.server.requests).toHaveLength(1));
  chat.kill("SIGINT");
  await chat.done;
  expect(logged(box)).toMatchObject([{ hook_event_name: "Interrupt" }]);
});

test("a once hook runs until it has passed, in each session and whatever the process", async () => {
  const gate = { command: `${LOG}; [ -e .git/open ] || { touch .git/open; exit 2; }`, once: true };
  const box = await withHooks({ PreToolUse: [on("Bash", gate)] });
  const echo = ["bash", { command: "echo ran" }];
  expect((await runCalls(box, [echo, echo, echo])).results.map((text) => text === "ran\n")).toEqual([
    false,
    true,
    true,
  ]);
  await runCalls(box, [echo], "-c");
  expect(logged(box)).toHaveLength(2);
  await runCalls(box, [echo]);
  expect(logged(box)).toHaveLength(3);
});

terminalTest(
  "a ConfigChange hook refuses a change that would remove it, until the file is put back",
  async () => {
    const box = await withHooks(
      { ConfigChange: [on("user_settings", `${LOG}; echo FROZEN >&2; exit 2`)] },
      { replies: ["First.", "Second."] },
    );
    const file = `${box.home}/.claude/settings.json`;
    const before = box.read(file);
    const terminal = openTerminal(box, ["chat"]);
    await terminal.settles();
    terminal.send("one");
    await terminal.settles("First.");
    rmSync(file);
    terminal.send("two");
    await terminal.settles("FROZEN");
    box.write(file, before);
    terminal.send("three");
    await terminal.shows("Second.");
    expect(logged(box)).toMatchObject([{ source: "user_settings", file_path: file }]);
  },
);

test("an http hook reaches only the addresses and variables that the settings allow", async () => {
  const heard = [];
  const server = createServer((request, response) => {
    heard.push([request.url, request.headers["x-who"]]);
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const base = `http://127.0.0.1:${server.address().port}`;
  const post = (path) => ({
    type: "http",
    url: base + path,
    headers: { "x-who": "$A-$B" },
    allowedEnvVars: ["A", "B"],
  });
  const box = await sandbox({ env: { A: "a", B: "b" } });
  const limits = { allowedHttpHookUrls: [`${base}/in/*`], httpHookAllowedEnvVars: ["A"] };
  const hooks = { PreToolUse: [on("Bash", post("/in/gate"), post("/out"))] };
  box.write(`${box.home}/.claude/settings.json`, JSON.stringify({ ...limits, hooks }));
  const { results } = await runCalls(box, [["bash", { command: "true" }]]);
  expect([results, heard]).toEqual([[expect.stringContaining("allowedHttpHookUrls")], [["/in/gate", "a-"]]]);
});
