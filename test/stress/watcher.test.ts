import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { eventually, sandbox } from "../support/sandbox.js";
import { asked, chatFile, startWatcher } from "../support/watcher.js";

const echo = ({ messages }) => `Heard ${messages.at(-1).content}.`;
const HEAP_PROBE = `process.on("SIGUSR2", () => {
  gc();
  console.error("heap", process.memoryUsage().heapUsed, process.getActiveResourcesInfo().length);
});`;

test("a watcher does not grow over 1,000 turns", { timeout: 1_200_000 }, async () => {
  const box = await sandbox({ replies: echo });
  box.write("../probe.cjs", HEAP_PROBE);
  box.env.NODE_OPTIONS = `--expose-gc --require ${box.path("../probe.cjs")}`;
  const watcher = await startWatcher(box);
  const chats = Array.from({ length: 10 }, (_, index) => chatFile(box, `${index}.md`));
  const talk = (from, to) =>
    Promise.all(
      chats.map(async (chat) => {
        for (let turn = from; turn < to; turn++) {
          await chat.send(`turn ${turn}`);
          await chat.settles(`Heard turn ${turn}.`);
        }
      }),
    );
  const measure = async () => {
    watcher.stderr = "";
    watcher.kill("SIGUSR2");
    await eventually(() => expect(watcher.stderr).toContain("\n"));
    const [, heap, handles] = watcher.stderr.split(" ").map(Number);
    return { heap, handles };
  };
  await talk(0, 20);
  const before = await measure();
  await talk(20, 120);
  const after = await measure();
  console.log({ before, after });
  expect(box.server.requests).toHaveLength(1200);
  expect(after.heap - before.heap).toBeLessThan(8_000_000);
  expect(after.handles - before.handles).toBeLessThan(30);
});

test("killed at random moments, a watcher records each saved message exactly once", {
  timeout: 600_000,
}, async () => {
  const box = await sandbox({ replies: echo });
  const chat = chatFile(box);
  const delays = fc.sample(fc.noBias(fc.nat(90)), { seed: 7, numRuns: 40 });
  const messages = delays.map((_, index) => `message ${index}`);
  let watcher = await startWatcher(box, "--no-report");
  await chat.send("start");
  await chat.settles("Heard start.");
  for (const [index, message] of messages.entries()) {
    chat.type(`${message}\n/send\n`);
    await sleep(delays[index]);
    watcher.kill("SIGKILL");
    await watcher.done;
    watcher = await startWatcher(box, "--no-report");
    await chat.settles(`## You\n\n${message}\n`);
  }
  const [{ id }] = await box.json("session", "list");
  const { turns } = await box.json("session", "show", id);
  expect(turns.map(({ user }) => user)).toEqual(["start", ...messages]);
  expect(new Set(asked(box)).size).toBe(asked(box).length);
});
