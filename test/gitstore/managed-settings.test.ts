import { resolve } from "node:path";
import { expect, test } from "vitest";
import { SANDBOX_WORKS } from "../support/bubblewrap.js";
import { sandbox } from "../support/sandbox.js";
import { runCalls } from "../support/tool-calls.js";

const managedTest = test.runIf(SANDBOX_WORKS && process.platform === "linux");
const gate = (matcher, who) => ({
  PreToolUse: [{ matcher, hooks: [{ command: `echo ${who} says no >&2; exit 2` }] }],
});
const server = { command: process.execPath, args: [resolve("fixtures/mcp-server.mjs"), "current"] };

/** skein gets an /etc of its own, with these files in Claude Code's folder. */
async function managed(files, settings = {}) {
  const box = await sandbox({ confined: false });
  for (const [name, content] of Object.entries(files))
    box.write(`${box.base}/managed/${name}`, typeof content === "string" ? content : JSON.stringify(content));
  box.write(`${box.home}/.claude/settings.json`, JSON.stringify(settings));
  const mounts = "--dev-bind / / --tmpfs /etc --ro-bind /etc/passwd /etc/passwd --ro-bind".split(" ");
  const prefix = ["bwrap", "--die-with-parent", ...mounts, `${box.base}/managed`, "/etc/claude-code"];
  box.skein = (...args) => box.start(args, { prefix }).done;
  return box;
}

managedTest(
  "an administrator's hooks, rules and instructions hold, whatever the user's settings say",
  async () => {
    const box = await managed(
      {
        "managed-settings.json": { permissions: { deny: ["Read(README.md)"] } },
        "managed-settings.d/10-gate.json": { hooks: gate("Bash", "IT") },
        "CLAUDE.md": "COMPANY-RULE",
      },
      { disableAllHooks: true, ignoreEvents: ["PreToolUse"], claudeMdExcludes: ["**/CLAUDE.md"] },
    );
    const { results } = await runCalls(box, [
      ["bash", { command: "true" }],
      ["read", { file_path: "README.md" }],
    ]);
    expect(results).toEqual([expect.stringContaining("IT says no"), expect.stringContaining("Denied")]);
    expect(box.server.requests[0].messages[0].content).toContain("COMPANY-RULE");
  },
);

managedTest(
  "an administrator can turn off the user's hooks and skills, and a damaged file stops the turn",
  async () => {
    const policy = { allowManagedHooksOnly: true, strictPluginOnlyCustomization: ["skills"] };
    const box = await managed({ "managed-settings.json": policy }, { hooks: gate("Bash", "the user") });
    box.write(`${box.home}/.claude/skills/mine/SKILL.md`, "MY-SKILL");
    const { results, stderr } = await runCalls(box, [["bash", { command: "echo ran" }]]);
    expect([results, stderr]).toEqual([
      ["ran\n"],
      expect.stringContaining("turn off the hooks of ~/.claude"),
    ]);
    expect(JSON.stringify(box.server.requests)).not.toContain("MY-SKILL");
    box.write(`${box.base}/managed/managed-settings.json`, '{"deniedMcpServers": [');
    expect((await box.skein("chat", "hi")).stderr).toMatch(
      /error: \S*\/etc\/claude-code\/managed-settings.json/,
    );
  },
);

managedTest("only the servers that an administrator allows are started", async () => {
  const box = await managed({
    "managed-settings.json": { deniedMcpServers: [{ serverName: "banned" }] },
    "managed-mcp.json": { mcpServers: { theirs: server, banned: server } },
  });
  box.write(`${box.home}/.claude.json`, JSON.stringify({ mcpServers: { theirs: { command: "mine" } } }));
  expect(await box.json("mcp", "list")).toMatchObject([
    { name: "theirs", state: "disabled", problem: expect.stringContaining("managed-mcp.json") },
    { name: "theirs", state: "ready" },
    { name: "banned", state: "disabled", problem: "deniedMcpServers lists it" },
  ]);
});
