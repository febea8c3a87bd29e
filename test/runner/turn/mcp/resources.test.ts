import { resolve } from "node:path";
import { expect, test } from "vitest";
import { sandbox } from "../../../support/sandbox.js";
import { runCalls } from "../../../support/tool-calls.js";

async function withLibrary(replies?) {
  const box = await sandbox({ replies, env: { MCP_TIMEOUT: "60000" } });
  const db = { command: process.execPath, args: [resolve("fixtures/mcp-server.mjs"), "library"] };
  box.write(`${box.home}/.claude.json`, JSON.stringify({ mcpServers: { db } }));
  return box;
}

test("the model lists and reads a server's resources, unless Claude Code's rule for that denies it", async () => {
  const box = await withLibrary();
  const calls = [{}, { uri: "db://schema" }].map((input) => ["mcp__db__mcp_resources", input]);
  expect((await runCalls(box, calls)).results).toEqual([
    "db://schema: Tables\ndb://{table}: Rows",
    "All of db://schema",
  ]);
  box.write(`${box.home}/.claude/settings.json`, '{"permissions": {"deny": ["ReadMcpResourceTool"]}}');
  expect((await runCalls(box, calls)).results[1]).toContain("Denied");
});

test("a server's prompt is listed, and is a slash command", async () => {
  const box = await withLibrary(["Done."]);
  expect((await box.skein("mcp", "list")).stderr).toContain("/mcp__db__explain TABLE HOW");
  await box.skein("chat", '/mcp__db__explain "old users" in few words');
  expect(box.server.requests[0].messages[1].content).toBe("Explain old users, in few words.");
});
