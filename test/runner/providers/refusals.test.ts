import jpeg from "jpeg-js";
import { PNG } from "pngjs";
import { expect, test } from "vitest";
import { call, sandbox } from "../../support/sandbox.js";
import { provider, resultsFor, user } from "./ask.js";

const png = (width, height = 2) => PNG.sync.write(new PNG({ width, height }));
const image = (base64) => ({ mediaType: "image/png", base64 });
const holds = (body, text) => JSON.stringify(body).includes(text);
const working = { reasoning: "Look first.", calls: [{ name: "read", input: {} }] };

test("only the refused image is left out, and no later process sends it again", async () => {
  const [bad, good, later] = [png(3), png(4), png(5)];
  const box = await sandbox({
    files: { "bad.png": bad, "good.png": good, "later.png": later },
    replies: (body) =>
      holds(body, bad.toString("base64")) ? { status: 400, error: "Could not process image" } : "Seen.",
  });
  const first = await box.skein("chat", "@bad.png @good.png");
  expect([first.stdout, first.stderr]).toEqual([
    "Seen.\n",
    expect.stringContaining("going on without 1 image"),
  ]);
  box.server.requests.length = 0;
  await box.skein("chat", "-c", "@later.png");
  const shown = (body) => [bad, good, later].map((bytes) => holds(body, bytes.toString("base64")));
  expect(box.server.requests.map(shown)).toEqual([[false, true, true]]);
  expect(holds(box.server.requests, "Could not process")).toBe(false);
  expect(box.git("log", "-p", "skein/state")).toContain("### Refused by the provider");
});

test("a refusal that nothing cures is reported as it came, and teaches nothing", async () => {
  const { ask, notices } = await provider("openai", () => ({
    status: 400,
    error: "no image or reasoning helps",
  }));
  const { error } = await ask([user("see", [image("YQ=="), image("Yg==")])], { reasoning: "low" });
  expect([error.message, notices]).toEqual(["openai answered 400: no image or reasoning helps", []]);
});

test.each([
  [undefined, "stream_options", "Unrecognized request argument supplied: stream_options", "reasoning_effort"],
  [undefined, "reasoning_effort", "`reasoning_effort` is not supported with this model", "stream_options"],
  [undefined, "reasoning_content", "property 'reasoning_content' is unsupported", "reasoning_effort"],
  ["openai", '"summary":"auto"', { param: "reasoning.summary", message: "You must be verified" }, '"effort"'],
  ["anthropic", "block_binding", "Unexpected value for the `anthropic-beta` header", "adaptive"],
])("%s refuses %s once, and keeps the rest", async (preset, field, reason, kept) => {
  const refusal = { status: 400, error: typeof reason === "string" ? reason : { error: reason } };
  const model = preset === "anthropic" ? "claude-opus-5-6" : "m";
  const { ask, server } = await provider(preset, (body) => (holds(body, field) ? refusal : working), {
    model,
  });
  const history = [user("hi")];
  for (let step = 0; step < 3; step++) {
    const reply = await ask(history, { reasoning: "high" });
    history.push(reply, ...resultsFor(reply));
  }
  expect(server.requests.map((body) => holds(body, field)).filter(Boolean)).toHaveLength(1);
  expect([server.requests.length, holds(server.requests[3], kept)]).toEqual([4, true]);
});

test("two refused fields go one after the other, but never the user's own", async () => {
  const strict = (body) => {
    const field = ["stream_options", "reasoning_effort", "seed"].find((name) => name in body);
    return field ? { status: 422, error: `extra_forbidden: ${field}` } : "ok";
  };
  expect((await (await provider(undefined, strict)).ask(undefined, { reasoning: "low" })).reply.text).toBe(
    "ok",
  );
  const own = await provider(undefined, strict, { models: { m: { body: { stream_options: {} } } } });
  expect((await own.ask()).error.message).toContain("stream_options");
});

test("a changed system prompt under signed thinking costs no refusal, and thinking goes on", async () => {
  const { ask, server } = await provider("anthropic", [working, "done"], { model: "claude-sonnet-5-6" });
  const step = await ask();
  await ask([user("hi"), step, ...resultsFor(step)], { system: "New rules." });
  expect(server.refusals).toEqual([]);
  expect(server.requests[1]).toMatchObject({ max_tokens: 128_000, thinking: { type: "adaptive" } });
});

test("a large image is scaled before it is recorded, and one that cannot be is refused up front", async () => {
  const gif = Buffer.from("GIF89a\xb8\x0b\x0a\x00\x00\x00\x00;", "latin1");
  const photo = jpeg.encode({ width: 30, height: 3000, data: Buffer.alloc(360_000, 200) }).data;
  const box = await sandbox({
    files: { "wide.png": png(4000, 100), "tall.jpg": photo, "wide.gif": gif },
    replies: [call("read", { file_path: "tall.jpg" }), call("read", { file_path: "wide.gif" }), "Seen."],
  });
  await box.skein("chat", "@wide.png");
  const last = JSON.stringify(box.server.requests.at(-1));
  const [wide, tall, ...more] = Array.from(last.matchAll(/base64,([^"]+)/g), ([, data]) =>
    Buffer.from(data, "base64"),
  );
  expect([PNG.sync.read(wide), jpeg.decode(tall), more]).toMatchObject([
    { width: 2000, height: 50 },
    { width: 20, height: 2000 },
    [],
  ]);
  expect(jpeg.decode(tall).data[0]).toBeCloseTo(200, -1);
  expect(last).toContain("3000 by 10 pixels");
  expect(await box.skein("chat", "@wide.gif")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("at most 2000 pixels"),
  });
});

test("Anthropic's explanation is the turn's error, and a reply that fills the window is compacted and asked again", async () => {
  const box = await sandbox({
    provider: { preset: "anthropic" },
    replies: [
      { text: "I", finish: "content_filter", explanation: "This could enable harm." },
      { text: "Half", finish: "model_length" },
      ...Array(8).fill((body) => (body.tools ? "Whole." : "A summary.")),
    ],
  });
  expect((await box.json("chat", "word ".repeat(3000))).error.message).toContain("This could enable harm.");
  expect(await box.json("chat", "-c", "two")).toMatchObject({ status: "completed", text: "Whole." });
  expect(["A summary.", "Half"].map((text) => holds(box.server.requests.at(-1), text))).toEqual([
    true,
    false,
  ]);
});

test("of several new images, only the refused ones are left out", async () => {
  const [bad, worse, ...good] = ["YmFk", "d29yc2U=", "Z29vZA==", "ZmluZQ=="];
  const { ask, server, notices } = await provider("openai", (body) =>
    holds(body, bad) || holds(body, worse) ? { status: 400, error: "Could not process image" } : "Seen.",
  );
  await ask([user("see", [bad, good[0], worse, good[1]].map(image))]);
  expect(good.map((data) => holds(server.requests.at(-1), data))).toEqual([true, true]);
  expect(notices).toEqual([expect.stringContaining("without 2 images")]);
});
