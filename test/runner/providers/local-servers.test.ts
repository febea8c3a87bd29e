import { expect, onTestFinished, test, vi } from "vitest";
import { endpointOf } from "../../../src/runner/providers/endpoint.js";
import { providersOf } from "../../../src/runner/providers/provider.js";
import { call, sandbox } from "../../support/sandbox.js";
import { provider, user } from "./ask.js";

const signal = new AbortController().signal;

test.each([
  ["a window fit for coding", {}, undefined, 65_536],
  ["no more than the model was trained for", { trained: 8192 }, 100_000, 8192],
  [
    "more than it was loaded with by default",
    { loaded: 4096, parameters: "num_ctx 2048" },
    undefined,
    65_536,
  ],
  ["the large window that it has loaded", { loaded: 40_000 }, undefined, 40_000],
  ["the large window of its Modelfile", { parameters: "stop x\nnum_ctx    100000" }, undefined, 100_000],
  ["the user's window", { loaded: 40_000 }, 12_000, 12_000],
])("Ollama is asked for %s", async (_name, facts, context, expected) => {
  const { ask, server, served } = await provider("ollama", ["ok"], {
    model: "scripted",
    models: { scripted: { ...(context && { context }) } },
  });
  Object.assign(server.served, facts);
  expect((await ask()).reply.text).toBe("ok");
  expect([server.requests[0].options.num_ctx, served.contextWindow]).toEqual([expected, expected]);
});

test("Ollama is sent no reasoning level or image that the model lacks", async () => {
  const { ask, server } = await provider("ollama", ["ok"]);
  server.served.capabilities = ["completion", "tools"];
  await ask([user("see", [{ mediaType: "image/png", base64: "aW1hZ2U=" }])], { reasoning: "high" });
  expect(server.requests).toHaveLength(1);
  expect(JSON.stringify(server.requests[0])).not.toMatch(/think|aW1hZ2U=/);
});

test("a body written for Ollama's /v1 still takes effect", async () => {
  const body = { temperature: 0, max_tokens: 9, reasoning_effort: "low" };
  const { ask, server } = await provider("ollama", ["ok"], { models: { m: { body } } });
  await ask();
  expect(server.requests[0]).toMatchObject({ think: "low", options: { temperature: 0, num_predict: 9 } });
});

test("a window that does not fit in memory is halved, aloud", async () => {
  const tooLarge = {
    status: 500,
    error: { error: "model requires more system memory (21 GiB) than is available" },
  };
  const { ask, notices, served } = await provider("ollama", [tooLarge, "ok"]);
  expect((await ask()).reply.text).toBe("ok");
  expect([served.contextWindow, notices]).toEqual([32_768, [expect.stringContaining("a window of 32768")]]);
});

test.each(["llama.cpp", "vllm", "lmstudio"])(
  "%s's window is read, and nothing larger is sent",
  async (preset) => {
    const replies = [{ text: "pa", finish: "length", usage: { input: 1990, output: 10 } }];
    const { ask, server, served } = await provider(preset, replies, {
      model: "scripted",
      models: { scripted: { context: 9000 } },
    });
    server.served.loaded = 2000;
    await served.prepare({ signal });
    expect(served.contextWindow).toBe(2000);
    expect((await ask([user("word ".repeat(2000))])).error.fault).toBe("overflow");
    expect(server.requests).toEqual([]);
    expect((await ask()).error.message).toContain("filled the context window");
  },
);

test("LM Studio is made to load the model first, so that the first message is held to its window too", async () => {
  const load = () => Object.assign(server.served, { loaded: 2000 }) && "Hi";
  const { ask, server } = await provider("lmstudio", [load], { model: "scripted" });
  expect((await ask([user("word ".repeat(2000))])).error.fault).toBe("overflow");
  expect(server.requests).toMatchObject([{ max_tokens: 1 }]);
});

test.each([
  ["0.12.5", false],
  ["0.9.6", false],
  ["0.12.6-rc0", true],
  ["0.12.10", true],
])("Ollama %s is sent a prompt only if it would keep it whole", async (version, keeps) => {
  const { ask, server } = await provider("ollama", ["ok"]);
  server.served.version = version;
  const { error } = await ask();
  expect(error?.hint).toEqual(keeps ? undefined : expect.stringContaining("upgrade it to 0.12.6"));
  expect(server.requests).toHaveLength(keeps ? 1 : 0);
});

test.each([
  ["0.0.0.0", "http://127.0.0.1:11434"],
  [":9000", "http://127.0.0.1:9000"],
  ["box.invalid:80/", "http://box.invalid"],
  ["[::]", "http://[::1]:11434"],
  ['"https://box.invalid/llm"', "https://box.invalid/llm"],
])("OLLAMA_HOST=%s is %s", (host, address) => {
  vi.stubEnv("OLLAMA_HOST", host);
  onTestFinished(() => void vi.unstubAllEnvs());
  const ollama = providersOf({}).find(({ name }) => name === "ollama");
  expect(endpointOf(ollama, "m").baseUrl).toBe(address);
});

test("Ollama is known by its port, or else refused by its fingerprint unless the format was chosen", async () => {
  const [mine] = providersOf({ providers: { mine: { baseUrl: "http://box.invalid:11434/v1" } } });
  expect(endpointOf(mine, "m")).toMatchObject({ format: "ollama", baseUrl: "http://box.invalid:11434" });
  const chunk = {
    system_fingerprint: "fp_ollama",
    choices: [{ delta: { content: "a" }, finish_reason: "stop" }],
  };
  const replies = () => ({ raw: `data: ${JSON.stringify(chunk)}\n\n` });
  const { reply, error } = await (await provider(undefined, replies)).ask();
  expect([reply.text, error.hint]).toEqual(["", expect.stringContaining("preset: ollama")]);
  const { ask, notices } = await provider(undefined, replies, { format: "chat" });
  expect([(await ask()).reply.text, notices]).toEqual(["a", [expect.stringContaining("is Ollama")]]);
});

test("with OLLAMA_HOST alone a long task arrives whole, and one past the window fails aloud", async () => {
  const box = await sandbox({ replies: [call("bash", { command: "echo hi" }), "Done."] });
  box.configure("");
  const env = { OLLAMA_HOST: new URL(box.server.url).host };
  const chat = (words) =>
    box.start(["chat", "--model", "ollama/scripted", "-"], { env, input: "word ".repeat(words) }).done;
  expect(await chat(25_000)).toMatchObject({ status: 0, stdout: "Done.\n" });
  box.server.served.trained = 8192;
  expect(await chat(25_000)).toMatchObject({ status: 1, stderr: expect.stringContaining("8192") });
});
