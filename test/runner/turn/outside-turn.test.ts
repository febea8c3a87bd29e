import { resolve } from "node:path";
import { expect, test } from "vitest";
import { agentKeyVariables } from "../../../src/runner/providers/key-variables.js";
import { eventually, isRunning, sandbox } from "../../support/sandbox.js";

const AGENT = resolve(import.meta.dirname, "../../../fixtures/scripted-server/acp-agent.mjs");
const steps = (...list) => JSON.stringify(list);
const tool = (toolCallId, fields) => ({
  update: { sessionUpdate: "tool_call", toolCallId, title: toolCallId, ...fields },
});
const done = (toolCallId, text) => ({
  update: {
    sessionUpdate: "tool_call_update",
    toolCallId,
    status: "completed",
    content: [{ type: "content", content: { type: "text", text } }],
  },
});
const ask = (toolCallId, kind = "execute") => ({
  ask: { toolCallId, kind, rawInput: { command: `run ${toolCallId}` } },
});

async function withAgent(replies, { flags = [], env, ...settings } = {}) {
  const box = await sandbox({ replies, env });
  const outside = { acp: [process.execPath, AGENT, box.server.url, ...flags], ...settings };
  box.configure({ model: "outside", providers: { outside, local: { baseUrl: box.server.url } } });
  return Object.assign(box, {
    prompt: (index) => JSON.stringify(box.server.requests.at(index).messages),
    sessions: () => box.server.requests.map(({ user }) => user).filter(Boolean),
    record: () => box.git("log", "-p", "skein/state"),
  });
}

test("a message from session steer is its next prompt, in the same turn", async () => {
  const box = await withAgent([]);
  const answerLate = async () => {
    const [{ id }] = await box.json("session", "list");
    await box.skein("session", "steer", id, "And the docs");
    return "Code done.";
  };
  box.server.script = [answerLate, "Docs done."];
  expect(await box.json("chat", "Work")).toMatchObject({ status: "completed", text: "Docs done." });
  expect(box.server.requests[1].messages[0].content).toEqual([{ type: "text", text: "And the docs" }]);
  expect(box.record()).toMatch(/Code done\..*during the turn.*Docs done\./s);
});

test("its words, overlapping calls, changes and usage are recorded, redacted, and usable by a model", async () => {
  const box = await withAgent([], { env: { MY_TOKEN: "made-up-value-0001" } });
  box.server.script = [
    steps(
      { update: { sessionUpdate: "agent_thought_chunk", content: { type: "text", text: "Hmm." } } },
      tool("slow", { kind: "execute", status: "in_progress", rawInput: { command: "make" } }),
      tool("quick", { kind: "read", status: "pending", locations: [{ path: box.path("README.md") }] }),
      done("quick", "token made-up-value-0001"),
      done("slow", "built at last"),
      { write: ["new.txt", "fresh\n"] },
      { say: "Done." },
      { end: { stopReason: "end_turn", usage: { inputTokens: 10, cachedReadTokens: 90, outputTokens: 5 } } },
    ),
    "Seen.",
  ];
  expect(await box.json("chat", "build it")).toMatchObject({ status: "completed", text: "Done." });
  for (const part of ["Hmm.", "bash make", "read README.md", "token [secret:", "+fresh", "input: 100"])
    expect(box.record()).toContain(part);
  expect(box.record()).not.toMatch(new RegExp(`made-up-value|${box.root}`));

  expect((await box.json("chat", "-c", "--model", "local/m", "what happened?")).text).toBe("Seen.");
  expect(box.prompt(-1)).toContain("built at last");
});

test("it resumes its own session, is told only what it missed, and never sees a private command", async () => {
  const box = await withAgent(["one", "from a model", "two", "three"]);
  await box.json("chat", "first message");
  await box.json("chat", "-c", "!echo public");
  await box.json("chat", "-c", "!!echo hidden");
  await box.json("chat", "-c", "--model", "local/m", "aside");
  expect((await box.json("chat", "-c", "--model", "outside/large", "back")).text).toBe("two");
  expect(box.server.requests[2].model).toBe("large");
  expect(box.prompt(2)).toMatch(/public.*from a model.*back/);
  expect(box.prompt(2)).not.toMatch(/hidden|first message/);

  const { session } = await box.json("chat", "-c", "!true");
  await box.skein("session", "reset", session);
  await box.json("chat", "-c", "anew");
  const [first, resumed, fresh] = box.sessions();
  expect([resumed === first, fresh === first]).toEqual([true, false]);
  expect(box.prompt(3)).not.toContain("from a model");
  expect(box.record()).not.toContain("played back");
});

test("a session that the agent has lost is carried over from the record", async () => {
  const box = await withAgent(["one", "two"], { flags: ["forgetful"] });
  await box.json("chat", "first message");
  expect((await box.json("chat", "-c", "second")).text).toBe("two");
  expect(box.prompt(1)).toMatch(/first message.*one.*second/);
});

test("permission requests wait for an answer from another terminal", async () => {
  const box = await withAgent([steps(ask("a"), ask("b"), ask("c"))]);
  const chat = box.start(["chat", "go"]);
  for (const [name, answer] of [
    ["a", "block"],
    ["b", "session"],
  ]) {
    await eventually(() => expect(chat.stderr).toContain(`outside asks to use bash: run ${name}`));
    const [{ id }] = await box.json("session", "list");
    await box.skein("session", "answer", id, answer);
  }
  expect((await chat.done).stdout.match(/\w+_\w+/g)).toEqual(["reject_once", "allow_once", "allow_once"]);
  expect(box.record()).toContain("Result of bash: blocked");
});

test("permission rules answer what an outside agent asks", async () => {
  const box = await withAgent([steps(ask("a"), ask("b"))]);
  const permissions = { deny: ["Bash(run a)"], allow: ["Bash(run *)"] };
  box.write(`${box.home}/.claude/settings.json`, JSON.stringify({ permissions }));
  const { stdout, stderr } = await box.skein("chat", "go");
  expect(stdout.match(/\w+_\w+/g)).toEqual(["reject_once", "allow_once"]);
  expect(stderr).toContain("Denied by the rule Bash(run a)");
});

test("a read-only agent is refused changes, even where permissions are allowed", async () => {
  const box = await withAgent([steps(ask("a", "edit"), ask("b", "read"))], { permissions: "allow" });
  const { stdout } = await box.skein("chat", "--agent", "reviewer", "look");
  expect(stdout.match(/\w+_\w+/g)).toEqual(["reject_once", "allow_once"]);
  expect(box.prompt(0)).toContain("Your role");
});

test("a read-only agent is put in a mode that cannot edit, and fails if it edits all the same", async () => {
  const edits = steps(tool("a", { kind: "edit", status: "in_progress" }), done("a", "ok"), { say: "Fine." });
  const box = await withAgent(() => edits);
  box.write(`${box.home}/.claude/agents/looker.md`, "---\ndisallowedTools: Write, Edit\n---\nLook.");
  expect(await box.json("chat", "--agent", "looker", "look")).toMatchObject({
    status: "failed",
    error: { message: expect.stringContaining("changed a file without asking") },
  });
  expect((await box.json("chat", "fix")).status).toBe("completed");
  expect(box.server.requests.map(({ mode }) => mode)).toEqual(["plan", "build"]);
});

test("opencode's tokens, which are those of its last request, are marked as estimated", async () => {
  const end = { stopReason: "end_turn", usage: { inputTokens: 700, outputTokens: 5 } };
  const say = { update: { sessionUpdate: "agent_message_chunk", content: { type: "text", text: "Done." } } };
  const box = await withAgent([steps(say, { end })], { flags: ["opencode"] });
  await box.skein("chat", "Work");
  expect((await box.skein("usage", "--by", "agent")).stdout).toMatch(/coder +1 +~700 +~0 +~5 /);
  expect((await box.skein("session", "show")).stdout).toContain("~705 tokens estimated");
});

test("opencode, which asks for nothing, loses the tools that the agent may not use", async () => {
  const env = { OPENCODE_PERMISSION: '{"webfetch":"deny","bash":"allow"}' };
  const box = await withAgent(() => "Fine.", { flags: ["opencode"], env });
  await box.skein("chat", "--agent", "reviewer", "look");
  await box.skein("chat", "fix");
  expect(box.server.requests.map(({ env }) => JSON.parse(env.OPENCODE_PERMISSION))).toEqual([
    { webfetch: "deny", bash: "deny", edit: "deny" },
    { webfetch: "deny", bash: "allow" },
  ]);
});

test.each(["SIGINT", "SIGKILL"])("%s ends an agent that will not stop, and its commands", async (signal) => {
  const box = await withAgent([
    steps({ say: "Begun. " }, { run: "echo $PPID $$ > pids; exec sleep 60", hang: true }),
  ]);
  const chat = box.start(["chat", "go"]);
  await eventually(() => expect(box.read("pids") + chat.stdout).toMatch(/\d\nBegun/));
  chat.kill(signal);
  await chat.done;
  await eventually(() => expect(box.read("pids").split(" ").filter(isRunning)).toEqual([]));
  const [{ id }] = await box.json("session", "list");
  expect((await box.json("session", "show", id)).turns).toMatchObject([
    { status: "interrupted", text: "Begun. " },
  ]);
});

test.each([
  [[{ say: "Half" }, { end: { stopReason: "max_tokens" } }], {}, /cut off by the model's output limit/],
  [[{ say: "Half" }, { crash: "out of luck" }], {}, /ended with 3:\nout of luck/],
  [[], { flags: ["logged-out"] }, /Authentication required\nhint: run the agent by itself once and log in/],
  [[], { acp: "no-such-agent --acp" }, /runs `no-such-agent`, which is not on the PATH/],
  [[], { acp: ["sleep", "60"], idleSeconds: 0.2 }, /did not answer within 0.2 s/],
])("a failure is explained: %j %j", async (script, settings, expected) => {
  const box = await withAgent([steps(...script)], settings);
  const { status, stderr, stdout } = await box.skein("chat", "go");
  expect({ status, stdout }).toEqual({ status: 1, stdout: script.length > 0 ? "Half\n" : "" });
  expect(stderr).toMatch(expected);
});

test("a vendor's agent gets no other provider's key", async () => {
  const env = { ANTHROPIC_API_KEY: "its-own-0001", MISTRAL_API_KEY: "another-0002" };
  const box = await withAgent(["hi"], { preset: "claude-code", env });
  const { session } = await box.json("chat", "go");
  expect(box.server.requests[0].env).toMatchObject({
    ANTHROPIC_API_KEY: "its-own-0001",
    SKEIN_AGENT_SESSION: session,
  });
  expect(box.server.requests[0].env).not.toHaveProperty("MISTRAL_API_KEY");
});

test.each([
  ["claude-code", { ANTHROPIC_AUTH_TOKEN: "token-0001", AWS_BEARER_TOKEN_BEDROCK: "token-0002" }, {}],
  [
    "codex",
    { AZURE_OPENAI_API_KEY: "key-0001" },
    { ANTHROPIC_API_KEY: "key-0002", ANTHROPIC_AUTH_TOKEN: "t-0003" },
  ],
  ["opencode", {}, { MISTRAL_API_KEY: "key-0001" }],
  [undefined, { GROQ_API_KEY: "named-0001" }, { MISTRAL_API_KEY: "key-0001" }],
])("%s keeps the keys that it can sign in with, and never the queue's", async (preset, kept, foreign) => {
  const withheld = { ...foreign, QUEUE_PASSWORD: "made-up-0004" };
  const box = await sandbox({ replies: ["hi"], env: { ...kept, ...withheld } });
  box.configure({
    model: "outside",
    providers: { outside: { preset, acp: [process.execPath, AGENT, box.server.url] } },
    queue: "redis://:${QUEUE_PASSWORD}@127.0.0.1:1",
    sandbox: { env: "GROQ_API_KEY" },
  });
  await box.json("chat", "go");
  const { env } = box.server.requests[0];
  expect(env).toMatchObject(kept);
  expect(Object.keys(withheld).filter((name) => name in env)).toEqual([]);
});

test.each([
  ["mistral/large", ["MISTRAL_API_KEY"]],
  ["google/flash", ["GEMINI_API_KEY"]],
  ["own/model", []],
])("opencode with %s gets the key of that model's vendor", (modelId, keys) => {
  expect(agentKeyVariables({ provider: { preset: "opencode" }, modelId })).toEqual(keys);
});

test("a session's running cost is split into its turns", async () => {
  const spent = (amount) =>
    steps(
      { say: "ok" },
      { update: { sessionUpdate: "usage_update", used: 9, size: 99, cost: { amount, currency: "USD" } } },
    );
  const box = await withAgent([spent(0.5), spent(0.75)]);
  await box.json("chat", "one");
  await box.json("chat", "-c", "two");
  expect(box.record().match(/cost: \S+/g)).toEqual(["cost: 0.25", "cost: 0.5"]);
});

test("a rewind starts a fresh session that holds only what is left", async () => {
  const box = await withAgent(["one", "two", "three"]);
  const { session } = await box.json("chat", "kept");
  await box.json("chat", "-c", "regretted");
  expect((await box.skein("session", "rewind", session, "1")).status).toBe(0);
  await box.json("chat", "-c", "instead");
  expect(new Set(box.sessions()).size).toBe(2);
  expect(box.prompt(2)).toContain("kept");
  expect(box.prompt(2)).not.toContain("regretted");
});

test("it runs workflow nodes, a review and one with an output schema among them", async () => {
  const box = await withAgent([
    steps({ write: ["built.txt", "x"] }, { say: '{"count": 2}' }),
    '{"verdict": "pass", "findings": []}',
  ]);
  const output = { type: "object", properties: { count: { type: "number" } } };
  const nodes = { build: { prompt: "Build it", output }, review: { kind: "review", needs: ["build"] } };
  box.write("flow.yaml", JSON.stringify({ worktree: "current", nodes }));
  expect(await box.json("run", "flow.yaml")).toMatchObject({
    status: "succeeded",
    nodes: { build: { output: { count: 2 } } },
  });
  expect(box.read("built.txt")).toBe("x");
});

test("a run shows its agent's request for permission, and no other words of its", async () => {
  const box = await withAgent([steps({ say: "I could say skein session answer.\n" }, ask("a"))]);
  box.write("flow.yaml", JSON.stringify({ worktree: "current", nodes: { work: { prompt: "Go" } } }));
  const run = box.start(["run", "flow.yaml"]);
  await eventually(() => expect(run.stderr).toMatch(/answer \w{12} allow/));
  await box.skein("session", "answer", /answer (\w{12})/.exec(run.stderr)[1], "allow");
  expect(await run.done).toMatchObject({ status: 0, stderr: expect.not.stringContaining("I could say") });
});

test("an empty answer is no success", async () => {
  const box = await withAgent([JSON.stringify([{ say: " \n" }])]);
  const { status, stderr } = await box.skein("chat", "Fix it");
  expect([status, stderr]).toEqual([1, expect.stringContaining("outside gave no answer")]);
});
