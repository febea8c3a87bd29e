import { chmodSync, lstatSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { PRESETS } from "../../../src/runner/providers/presets.js";
import { call, sandbox } from "../../support/sandbox.js";
import { openTerminal, terminalTest } from "../../support/tmux.js";

/** No model is set up. Every local preset points at the sandbox's server, where only Ollama's paths answer. */
async function withLocalServers(options?) {
  const box = await sandbox(options);
  const local = Object.keys(PRESETS).filter((name) => PRESETS[name].local);
  const lines = local.map(
    (name) => `  ${name}:\n    baseUrl: ${name === "ollama" ? box.server.url : `${box.server.url}/none`}\n`,
  );
  box.configure(`# Mine\nproviders:\n${lines.join("")}`);
  return Object.assign(box, { config: join(box.home, ".config/skein/config.yaml") });
}

test("models lists what can be used now, and a search finds the rest", async () => {
  const box = await withLocalServers({ env: { GROQ_API_KEY: "key-value-0001" } });
  const listed = await box.json("models");
  expect(listed.filter(({ ref }) => !ref.endsWith("/default")).map(({ ref }) => ref.split("/")[0])).toEqual([
    "ollama",
    ...Array(listed.filter(({ price }) => price).length).fill("groq"),
  ]);
  expect(listed.filter((model) => model.default)).toMatchObject([{ ref: "groq/openai/gpt-oss-120b" }]);
  expect((await box.skein("models", "anthropic/claude", "OPUS-4-5")).stdout).toMatch(
    /^anthropic\/claude-opus-4-5 +200k +\$5 +\$0.5 +\$25 +not ready$/m,
  );
});

terminalTest(
  "with no model, a terminal offers a running server and saves the choice in a linked file",
  async () => {
    const box = await withLocalServers({ replies: ["Hello there."] });
    box.write(join(box.home, "dotfile"), box.read(box.config));
    rmSync(box.config);
    symlinkSync(join(box.home, "dotfile"), box.config);
    const terminal = openTerminal(box, ["chat", "hi"]);
    await terminal.shows(/1 {2}ollama\/scripted +running now[\s\S]*Which one/);
    terminal.send("99");
    await terminal.shows(/Type a number[\s\S]*Which one/);
    terminal.send("1");
    await terminal.shows(/Hello there[\s\S]*\[exit 0\]/);
    expect(box.read(box.config)).toMatch(/^# Mine\n[\s\S]*model: ollama\/scripted\n$/);
    expect(lstatSync(box.config).isSymbolicLink()).toBe(true);
  },
);

terminalTest("a key that is typed in is hidden, checked, kept private and masked", async () => {
  const box = await withLocalServers({ replies: ["It is plain2value."] });
  const gate = createServer((request, response) =>
    response.writeHead(request.headers["x-api-key"] === "plain2value" ? 200 : 401).end("{}"),
  );
  await new Promise((resolve) => gate.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void gate.close());
  const refused = openTerminal(box, ["chat", "hi"], {
    env: { ANTHROPIC_BASE_URL: `http://127.0.0.1:${gate.address().port}` },
  });
  const enter = async (terminal, key) => {
    await terminal.shows("Which one?");
    terminal.send("anthropic");
    await terminal.shows("it is not shown");
    terminal.send(key);
  };
  await enter(refused, "plain1value");
  await refused.shows(/nothing was saved[\s\S]*Which one/);
  refused.send("");
  await refused.shows(/no model is set up[\s\S]*\[exit 1\]/);

  const terminal = openTerminal(box, ["chat", "hi"], { env: { ANTHROPIC_BASE_URL: box.server.url } });
  await enter(terminal, "plain2value");
  await terminal.shows(/It is \[secret[\s\S]*\[exit 0\]/);
  expect(box.server.headers[0]["x-api-key"]).toBe("plain2value");
  expect(statSync(join(box.home, ".config/skein/keys/anthropic")).mode & 0o777).toBe(0o600);
  expect(refused.all() + terminal.all() + box.read(box.config) + box.allObjects()).not.toMatch(
    /plain\dvalue/,
  );
});

const echoResult = ({ messages }) => messages.at(-1).content;
const calling = call("bash", { command: "touch ran" });

test.each([
  [[calling, echoResult], "ok", "called a tool and read the result"],
  [[calling, "No idea."], "warning", "did not repeat the result"],
  [["cat word.txt"], "problem", "called no tool"],
  [[call("bash", "{")], "problem", "malformed"],
  [[{ status: 402, error: "Pay" }], "problem", "asking for a tool call failed: local answered 402"],
  [[calling, { status: 400, error: "Odd" }], "problem", "sending the tool's result back failed"],
])("doctor --live says how far a real turn got: %#", async (replies, status, message) => {
  const box = await sandbox({ replies: [...replies] });
  const { findings } = await box.json("doctor", "--live");
  expect(findings.filter(({ check }) => check === "live")).toMatchObject([
    { status, message: expect.stringContaining(message) },
  ]);
  expect([box.exists("ran"), box.git("for-each-ref", "refs/skein")]).toEqual([false, ""]);
});

const AGENT = resolve("fixtures/scripted-server/acp-agent.mjs");

terminalTest(
  "a workflow's first run offers an installed agent too, and names one that lacks its adapter",
  async () => {
    const box = await withLocalServers({ replies: ["From outside."] });
    for (const name of ["opencode", "claude"]) {
      box.write(
        `${box.base}/bin/${name}`,
        `#!/bin/sh\nexec "${process.execPath}" "${AGENT}" ${box.server.url}\n`,
      );
      chmodSync(`${box.base}/bin/${name}`, 0o755);
    }
    box.write("flow.yaml", "worktree: current\nnodes:\n  greet: { prompt: Hi }\n");
    const env = { PATH: `${box.base}/bin:${box.env.PATH}` };
    const terminal = openTerminal(box, ["run", "./flow.yaml"], { env, rows: 50 });
    await terminal.shows(/opencode\/default +installed[\s\S]*Which one/);
    expect(terminal.all()).toMatch(/claude is installed: run `npm|claude-code\/default/);
    terminal.send("opencode/default");
    await terminal.shows("[exit 0]");
    expect([box.read(box.config), box.server.requests.length]).toEqual([
      expect.stringContaining("model: opencode/default"),
      1,
    ]);
  },
);

test.each([
  [[], "ok", "read a file"],
  [["logged-out"], "problem", "Authentication required"],
])("doctor --live gives an outside agent a task: %j", async (flags, status, message) => {
  const box = await sandbox({
    replies: [({ env, model }) => model === "large" && readFileSync(`${env.PWD}/word.txt`, "utf8")],
  });
  box.configure({ providers: { other: { acp: [process.execPath, AGENT, box.server.url, ...flags] } } });
  const { findings } = await box.json("doctor", "--live", "--model", "other/large");
  expect(findings.filter(({ check }) => check === "live")).toMatchObject([
    { status, message: expect.stringContaining(message) },
  ]);
});
