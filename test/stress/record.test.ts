import { spawnSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { call, eventually, sandbox } from "../support/sandbox.js";

test("8 processes making 25 turns each lose none", async () => {
  const box = await sandbox({ replies: ({ messages }) => `re: ${messages.at(-1).content}` });
  const prompts = (writer) => Array.from({ length: 25 }, (_, turn) => `writer ${writer} turn ${turn}`);
  const write = async (_, writer) => {
    let session;
    for (const prompt of prompts(writer))
      ({ session } = await box.json("chat", ...(session ? ["-s", session] : []), prompt));
    return session;
  };
  const sessions = await Promise.all(Array.from({ length: 8 }, write));
  for (const [writer, session] of sessions.entries()) {
    expect((await box.json("session", "show", session)).turns.map(({ text }) => text)).toEqual(
      prompts(writer).map((prompt) => `re: ${prompt}`),
    );
  }
  expect([box.git("rev-list", "--count", "skein/state"), box.git("status", "--porcelain")]).toEqual([
    "200",
    "",
  ]);
  box.git("fsck", "--strict");
});

test("100 kills at random moments lose nothing that was shown, double nothing and leave no process", async () => {
  const tag = `sleep 77.${process.pid}`;
  const asked = new Set();
  const box = await sandbox({
    replies({ messages }) {
      const prompt = messages
        .findLast(({ role }) => role === "user")
        .content.split("\n")
        .at(-1);
      asked.add(prompt);
      const text = Array.from({ length: 12 }, (_, word) => `${prompt}-${messages.length}-${word} `).join("");
      const command = `${tag} & echo ${prompt} >> log.txt; sleep 0.05`;
      return {
        text,
        pieceSize: 9,
        delayMs: 2,
        ...(messages.at(-1).role === "user" && call("bash", { command })),
      };
    },
  });
  const began = performance.now();
  const sessions = [(await box.json("chat", "first")).session];
  const wholeTurn = performance.now() - began;
  const user = () => [
    box.read(".git/index"),
    box.git("for-each-ref", "refs/heads"),
    box.git("status", "--porcelain"),
  ];
  const before = user();

  const shown = new Map();
  for (const [kill, moment] of fc
    .sample(fc.noBias(fc.integer({ min: 0, max: 1000 })), { seed: 9, numRuns: 100 })
    .entries()) {
    const running = box.start(["chat", ...(kill % 3 === 0 ? [] : ["-s", sessions[0]]), `p${kill}`]);
    await sleep((wholeTurn * moment) / 1000);
    running.kill("SIGKILL");
    shown.set(`p${kill}`, (await running.done).stdout);
    await eventually(() =>
      expect(spawnSync("ps", ["-A", "-o", "args="], { encoding: "utf8" }).stdout).not.toContain(tag),
    );
  }

  const turns = [];
  for (const { id, liveness } of await box.json("session", "list")) {
    expect(liveness).toBe("idle");
    turns.push(...(await box.json("session", "show", id)).turns);
  }
  for (const [prompt, stdout] of shown) {
    const recorded = turns.filter(({ user }) => user === prompt);
    if (asked.has(prompt) || stdout) expect(recorded, prompt).toHaveLength(1);
    expect(recorded.length).toBeLessThanOrEqual(1);
    expect(recorded[0]?.steps.map(({ text }) => text ?? "").join("") ?? "").toContain(
      stdout.replaceAll("\n", ""),
    );
  }
  // The kills must have reached each phase for the test to mean anything.
  const phases = turns.map(({ status, steps }) =>
    status === "completed" ? status : (steps.at(-1)?.status ?? steps.at(-1)?.cut),
  );
  expect(phases).toEqual(expect.arrayContaining(["interrupted", "unknown", "completed"]));
  for (const { id } of await box.json("session", "list"))
    expect((await box.json("chat", "-s", id, "again")).status).toBe("completed");
  box.git("fsck", "--strict");
  expect(user()).toEqual(before);
});
