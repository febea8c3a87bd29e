import { resolve } from "node:path";
import { expect, test } from "vitest";
import { sandbox } from "../../../support/sandbox.js";
import { runCalls, toolNames } from "../../../support/tool-calls.js";

const server = (kind, more) => ({
  command: "node",
  args: [resolve("fixtures/mcp-server.mjs"), kind],
  ...more,
});
const withServers = async (mcpServers) => {
  const box = await sandbox({ env: { MCP_TIMEOUT: "60000" } });
  box.write(`${box.home}/.claude.json`, JSON.stringify({ numStartups: 3, mcpServers }));
  return box;
};

test("`mcp list` reads ~/.claude.json, and speaks to each server in its own version", async () => {
  const box = await sandbox({
    files: { ".mcp.json": JSON.stringify({ mcpServers: { theirs: { command: "touch", args: ["ran"] } } }) },
  });
  const here = {
    mcpServers: { current: server("current", { autoApprove: [] }) },
    disabledMcpServers: ["off"],
  };
  const mcpServers = { many: server("many"), off: server("odd"), current: { command: "false" } };
  box.write(`${box.home}/.claude.json`, JSON.stringify({ mcpServers, projects: { [box.root]: here } }));
  expect(await box.json("mcp", "list")).toMatchObject([
    { name: "current", state: "ready", protocol: "2026-07-28", tools: ["where"], unread: ["autoApprove"] },
    { name: "theirs", state: "untrusted" },
    { name: "many", state: "ready", protocol: "2025-06-18" },
    { name: "off", state: "disabled" },
  ]);
  expect(box.exists("ran")).toBe(false);
});

test("an odd tool costs no other, and instructions and structured content reach the model", async () => {
  const box = await withServers({ odd: server("odd"), now: server("current", { cwd: ".git" }) });
  const { results, stderr } = await runCalls(box, [
    ["mcp__odd__plain", { id: 7 }],
    ["call_tool", { name: "mcp__odd__broken", arguments: { n: 1 } }],
    ["mcp__now__where", {}],
  ]);
  expect(results).toEqual(['Ran plain.\n{"id":7}', 'Ran broken.\n{"n":1}', expect.stringMatching(/\.git$/)]);
  const [first] = box.server.requests;
  expect(toolNames(first).filter((name) => name.startsWith("mcp__odd"))).toEqual([
    "mcp__odd__plain",
    "mcp__odd__bare",
  ]);
  expect(first.messages[0].content).toContain("Ask odd politely.");
  expect(stderr).toContain("lists a tool without a name");
});

test("200 tools leave the prompt small; the model finds one, and hooks see its real name", async () => {
  const box = await withServers({ many: server("many", { disabledTools: ["report_1"] }) });
  const gate = {
    matcher: "mcp__many__delete_branch",
    hooks: [{ command: `! grep -q '"name":"main"' || exit 2` }],
  };
  box.write(`${box.home}/.claude/settings.json`, JSON.stringify({ hooks: { PreToolUse: [gate] } }));
  const remove = (name) => [
    "call_tool",
    { name: "mcp__many__delete_branch", arguments: JSON.stringify({ name }) },
  ];
  const { results } = await runCalls(box, [
    ["find_tools", { query: "delete a branch" }],
    remove("old"),
    remove("main"),
    remove(undefined),
    ["call_tool", { name: "mcp__many__report_1" }],
  ]);
  expect(results).toEqual([
    expect.stringMatching(/^## mcp__many__delete_branch\n.*"required":\["name"\].*Ask many politely/s),
    'Ran delete_branch.\n{"name":"old"}',
    expect.stringContaining("Blocked by a hook"),
    expect.stringContaining("needs the argument name"),
    expect.stringContaining("no tool named"),
  ]);
  const [first, second] = box.server.requests;
  expect(JSON.stringify(first).length).toBeLessThan(7000);
  expect(second.tools).toEqual(first.tools);
});

test("an answer that is not MCP is explained in one line", async () => {
  const program = `require("readline").createInterface({ input: process.stdin }).on("line", (line) =>
    console.log(JSON.stringify({ jsonrpc: "2.0", id: JSON.parse(line).id, result: { capabilities: {} } })))`;
  const box = await withServers({ other: { command: "node", args: ["-e", program] } });
  expect((await box.skein("mcp", "list")).stderr).toBe(
    "other: its answer to initialize is not valid MCP (missing or wrong: protocolVersion, serverInfo); " +
      'check that its "command" names an MCP server, or update that server\n',
  );
});
