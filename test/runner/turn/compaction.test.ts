import { expect, test } from "vitest";
import { call, sandbox } from "../../support/sandbox.js";

const isSummary = (request) => request.tools === undefined;
const words = (tokens) => "abc ".repeat(tokens);
const answering = (reply) => (request) => (isSummary(request) ? "THE SUMMARY" : reply(request));
const said = (request) =>
  request.messages
    .slice(1)
    .map(({ content }) => content)
    .join("\n");

test("by hand: the model gets a summary, the record keeps every turn, and private runs stay out", async () => {
  const box = await sandbox({ replies: answering(() => "old answer") });
  const { session } = await box.json("chat", "old question");
  await box.skein("chat", "-c", "!!echo private-thing");
  expect(await box.json("session", "compact", session, "the tests")).toMatchObject({ compacted: true });
  await box.skein("chat", "-c", "next");

  const [, summary, next] = box.server.requests;
  expect(summary.messages.map(({ content }) => content)).toEqual([
    expect.stringContaining("the tests"),
    "USER: old question\n\nASSISTANT: old answer",
  ]);
  expect(said(next)).toMatch(/^[^\n]*summary:\s+THE SUMMARY\s+next$/);
  expect((await box.json("session", "show")).turns.map(({ user }) => user)).toEqual(["old question", "next"]);
});

test("near the limit it happens by itself, in the middle of one long turn", async () => {
  let steps = 0;
  const replies = answering(() =>
    ++steps <= 8 ? call("bash", { command: `yes step${steps} | head -n 600` }) : "finished",
  );
  const box = await sandbox({ replies, provider: { models: { scripted: { context: 6000 } } } });
  expect(await box.json("chat", "work")).toMatchObject({ status: "completed", text: "finished" });
  expect(Math.max(...box.server.requests.map((request) => JSON.stringify(request).length / 4))).toBeLessThan(
    6000,
  );
  expect(said(box.server.requests.at(-1))).toContain("THE SUMMARY");
  expect(
    (await box.json("session", "show")).turns[0].steps.filter(({ kind }) => kind === "result"),
  ).toHaveLength(8);
});

test("after an overflow the summary request fits, though the window was never configured", async () => {
  const box = await sandbox({ replies: answering(() => words(3500)) });
  await box.skein("chat", `FIRST ${words(4300)}`);
  box.server.contextTokens = 8000;
  box.server.script = answering(() => "goes on");
  expect(await box.json("chat", "-c", "and now?")).toMatchObject({ status: "completed", text: "goes on" });
  expect(said(box.server.requests.find(isSummary))).toContain("FIRST");
  expect(said(box.server.requests.at(-1))).toMatch(/THE SUMMARY\s+and now\?$/);
});

test("a message that alone is too long fails with the cause, and the session can go on", async () => {
  const box = await sandbox({ replies: answering(() => "ok") });
  box.server.contextTokens = 3000;
  expect(await box.skein("chat", words(9000))).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("maximum context length"),
  });
  expect((await box.json("chat", "-c", "shorter")).status).toBe("completed");
});

test("a summary that was cut off replaces nothing", async () => {
  const box = await sandbox({ replies: ["answer", { text: "half a summ", finish: "length" }] });
  const { session } = await box.json("chat", "question");
  expect((await box.skein("session", "compact", session)).status).toBe(1);
  expect((await box.json("session", "show")).entries).toHaveLength(1);
});
