import { spawn } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { Readable, Writable } from "node:stream";
import { pathToFileURL } from "node:url";
import { client, ndJsonStream } from "@agentclientprotocol/sdk";
import { expect, onTestFinished, test } from "vitest";
import { BIN, call, eventually, sandbox } from "../support/sandbox.js";
import { untilExists } from "../support/workflows.js";

const PNG = Buffer.from("89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c489", "hex").toString(
  "base64",
);

/** An editor on the official SDK, with one thread open. `choose` answers a request for permission. */
async function editor(box, { choose = () => undefined, load = "", mcpServers = [], name = "test" } = {}) {
  const child = spawn(process.execPath, [BIN, "acp"], { cwd: box.home, env: box.env });
  onTestFinished(() => void child.kill("SIGKILL"));
  const [updates, questions] = [[], []];
  const { agent } = client()
    .onNotification("session/update", ({ params }) => void updates.push(params.update))
    .onRequest("session/request_permission", ({ params }) => {
      questions.push(params);
      const optionId = choose(params);
      return { outcome: optionId ? { outcome: "selected", optionId } : { outcome: "cancelled" } };
    })
    .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)));
  await agent.request("initialize", { protocolVersion: 1, clientInfo: { name, version: "1" } });
  const place = { cwd: box.root, mcpServers };
  const opened = await (load
    ? agent.request("session/load", { ...place, sessionId: load })
    : agent.request("session/new", place));
  const sessionId = load || opened.sessionId;
  const of = (kind) => updates.filter(({ sessionUpdate }) => sessionUpdate === kind);
  return {
    ...{ child, agent, sessionId, opened, questions, of },
    said: (kind = "agent_message_chunk") =>
      of(kind)
        .map(({ content }) => content.text)
        .join(""),
    async prompt(...blocks) {
      const prompt = blocks.map((block) =>
        typeof block === "string" ? { type: "text", text: block } : block,
      );
      return (await agent.request("session/prompt", { sessionId, prompt })).stopReason;
    },
  };
}

test("a thread streams text, diffs and the plan, is recorded from its first prompt, and loads again", async () => {
  const todos = [{ content: "Rename it", status: "in_progress" }];
  const box = await sandbox({
    replies: [
      {
        reasoning: "Look first.",
        calls: [
          { name: "read", input: { file_path: "README.md" } },
          { name: "todo", input: { todos } },
        ],
      },
      call("edit", { file_path: "README.md", old_string: "demo", new_string: "cart" }),
      call("write", { file_path: "README.md", content: "# shop\n" }),
      "Renamed.",
    ],
  });
  const zed = await editor(box);
  await eventually(() => expect(zed.of("available_commands_update")).toHaveLength(1));
  expect(await box.json("session", "list")).toEqual([]);

  expect(await zed.prompt("Rename the project")).toBe("end_turn");

  const path = box.path("README.md");
  expect([zed.said(), zed.said("agent_thought_chunk")]).toEqual(["Renamed.", "Look first."]);
  expect(zed.of("plan")).toMatchObject([{ entries: todos }]);
  expect(
    zed
      .of("tool_call_update")
      .flatMap(({ content }) => content ?? [])
      .filter(({ type }) => type === "diff"),
  ).toEqual([
    { type: "diff", path, oldText: "demo", newText: "cart" },
    { type: "diff", path, oldText: "# cart\n", newText: "# shop\n" },
  ]);
  const { sessions } = await zed.agent.request("session/list", { cwd: box.root });
  expect(sessions).toMatchObject([{ sessionId: zed.sessionId, title: "Rename the project" }]);

  const again = await editor(box, { load: zed.sessionId });
  expect([again.said("user_message_chunk"), again.said()]).toEqual(["Rename the project", "Renamed."]);
  expect(again.of("tool_call").map(({ kind }) => kind)).toEqual(["read", "think", "edit", "edit"]);
  await expect(editor(box, { load: "zzzzzzzzzzzz" })).rejects.toMatchObject({ code: -32002 });
});

test("files, selections and images reach the model, and embedded text runs no command", async () => {
  const box = await sandbox({ replies: ["Seen."] });
  const zed = await editor(box);
  const uri = pathToFileURL(box.path("README.md")).href;

  await zed.prompt(
    { type: "resource", resource: { uri: `${uri}#L1:1`, text: "!touch ran" } },
    " and ",
    { type: "resource_link", name: "README.md", uri },
    { type: "image", mimeType: "image/png", data: PNG },
  );

  const sent = JSON.stringify(box.server.requests[0].messages.at(-1));
  for (const part of ["@README.md (L1:1) and @README.md", "!touch ran", PNG]) expect(sent).toContain(part);
  expect(box.exists("ran")).toBe(false);
});

test("only a chosen permission lets a call run, and the agent's question is answered by a choice", async () => {
  const box = await sandbox({
    replies: [
      ...["a", "b"].map((name) => call("bash", { command: `touch ${name}` })),
      call("ask", { question: "Which?", options: ["Red", "Blue"] }),
      "Done.",
    ],
  });
  const decision = { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "ask" } };
  const hooks = [
    { matcher: "Bash", hooks: [{ type: "command", command: `echo '${JSON.stringify(decision)}'` }] },
  ];
  box.write(`${box.home}/.claude/settings.json`, JSON.stringify({ hooks: { PreToolUse: hooks } }));
  const answers = [undefined, "allow", "2"];
  const zed = await editor(box, { choose: () => answers.shift() });

  await zed.prompt("Go");

  expect([box.exists("a"), box.exists("b")]).toEqual([false, true]);
  expect(zed.questions.map(({ toolCall }) => toolCall.title)).toEqual([
    "bash touch a",
    "bash touch b",
    "ask Which?",
  ]);
  expect(box.server.requests.at(-1).messages.at(-1).content).toContain("Blue");
});

test("cancel stops a turn, and so does the editor leaving; both are recorded", async () => {
  const wait = call("bash", { command: untilExists("never") });
  const box = await sandbox({ replies: [wait, wait] });
  const zed = await editor(box);
  const running = (count) =>
    eventually(() =>
      expect(zed.of("tool_call_update").filter(({ status }) => status === "in_progress")).toHaveLength(count),
    );

  const first = zed.prompt("Wait");
  await running(1);
  await zed.agent.notify("session/cancel", { sessionId: zed.sessionId });
  expect(await first).toBe("cancelled");
  zed.prompt("Wait again").catch(() => {});
  await running(2);
  zed.child.stdin.end();

  expect(await once(zed.child, "exit")).toEqual([0, null]);
  const { turns } = await box.json("session", "show", zed.sessionId);
  expect(turns.map(({ status }) => status)).toEqual(["interrupted", "interrupted"]);
});

test("modes and slash commands work, and a failed turn is an error", async () => {
  const box = await sandbox({ replies: ["1. Do it.", "Did it."] });
  const zed = await editor(box);
  const mode = () => zed.of("current_mode_update").at(-1).currentModeId;

  await zed.agent.request("session/set_mode", { sessionId: zed.sessionId, modeId: "plan" });
  await zed.prompt("Plan it");
  expect(mode()).toBe("plan");
  await zed.prompt("/accept");
  expect(mode()).toBe("chat");
  await zed.prompt("/fork");
  await zed.prompt("/rename Mine");
  await zed.prompt("/nonsense");

  expect(zed.of("session_info_update").at(-1).title).toBe("Mine");
  expect((await box.json("session", "show", zed.sessionId)).title).toBe("Mine");
  expect(zed.said()).toContain("there is no command /nonsense");
  await expect(zed.prompt("More")).rejects.toThrow("the script has no more replies");
});

test("the editor's MCP servers are the turn's too", async () => {
  const box = await sandbox({
    replies: [call("mcp__all__echo", { message: "through" }), "Done."],
    env: { MCP_TIMEOUT: "60000" },
  });
  const args = [resolve("node_modules/@modelcontextprotocol/server-everything/dist/index.js")];
  const zed = await editor(box, { mcpServers: [{ name: "all", command: process.execPath, args, env: [] }] });

  await zed.prompt("Echo");

  expect(box.server.requests.at(-1).messages.at(-1).content).toContain("Echo: through");
});

test("the context that CodeCompanion sends first is no title, no command, and in the way of none", async () => {
  const box = await sandbox({ replies: () => "Fine." });
  const thread = await editor(box, { name: "CodeCompanion.nvim" });
  await thread.prompt("!touch from-rules", "Why?");
  expect(box.server.requests[0].messages.at(-1).content).toBe("Why?\n\n!touch from-rules");
  await thread.prompt("Sharing `AGENTS.md`", "!touch typed");
  expect([box.exists("from-rules"), box.exists("typed")]).toEqual([false, true]);

  await (await editor(box)).prompt("One", "Two");
  expect(box.server.requests[1].messages.at(-1).content).toBe("One\n\nTwo");
});

test("CodeCompanion's repeat of a cancelled prompt is not sent, and it is offered no choices that it cannot name", async () => {
  const box = await sandbox({
    replies: [
      { text: "Hm", hang: true },
      call("ask", { question: "Which?", options: ["Red", "Blue"] }),
      "Red or blue?",
    ],
  });
  const thread = await editor(box, { name: "CodeCompanion.nvim", choose: () => "2" });
  const cancelled = thread.prompt("Delete it all");
  await eventually(() => expect(box.server.requests).toHaveLength(1));
  await thread.agent.notify("session/cancel", { sessionId: thread.sessionId });
  await cancelled;
  await thread.prompt("Delete it all", "Paint it");

  expect(JSON.stringify(box.server.requests[1].messages).match(/Delete it all/g)).toHaveLength(1);
  expect(thread.questions).toEqual([]);
});

test("a request for permission shows the whole command, or the diff", async () => {
  const command = `touch ${"long".repeat(30)} last`;
  const box = await sandbox({
    replies: [
      call("bash", { command }),
      call("write", { file_path: "README.md", content: "new\n" }),
      "Done.",
    ],
  });
  box.write(
    `${box.home}/.claude/settings.json`,
    JSON.stringify({ permissions: { ask: ["Bash", "Edit", "Write"] } }),
  );
  const thread = await editor(box);
  await thread.prompt("Go");

  expect(thread.questions[0].toolCall.title).toBe(`bash ${command}`);
  expect(thread.questions[1].toolCall.content[0]).toMatchObject({ oldText: "# demo\n", newText: "new\n" });
});

test("a mode that was chosen outlasts the editor's process, and a stopped turn loads as stopped", async () => {
  const box = await sandbox({
    replies: [{ hang: true }, call("write", { file_path: "a", content: "" }), "A plan."],
  });
  const first = await editor(box);
  const { sessionId } = first;
  const cancelled = first.prompt("One");
  await eventually(() => expect(box.server.requests).toHaveLength(1));
  await first.agent.notify("session/cancel", { sessionId });
  await cancelled;
  await first.agent.request("session/set_mode", { sessionId, modeId: "plan" });
  first.child.kill("SIGKILL");

  const second = await editor(box, { load: sessionId });
  expect([second.opened.modes.currentModeId, second.said().trim()]).toEqual([
    "plan",
    "The turn was stopped.",
  ]);
  await second.prompt("Two");
  expect(box.exists("a")).toBe(false);
});
