// The same turn through the ways in that stay running: a chat file, the terminal chat and the library.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SKEIN } from "../bench.mjs";
import { generateSessions } from "../generate-record.mjs";
import { ANSWER } from "../model.mjs";

const PATIENCE_MS = 30_000;

async function until(isDone) {
  for (const started = performance.now(); !isDone(); await sleep(2)) {
    if (performance.now() - started > PATIENCE_MS) throw new Error(`gave up waiting for ${isDone}`);
  }
}

const memoryOf = (pid) =>
  Number(execFileSync("ps", ["-o", "rss=", "-p", String(pid)], { encoding: "utf8" })) / 1024;

/** From `act` until the model has the request. */
async function timeToRequest(model, act) {
  const requested = new Promise((resolve) => {
    model.onRequest = () => resolve(performance.now());
  });
  const started = performance.now();
  act();
  return (await requested) - started;
}

export default async function interfaces(bench) {
  for (const [size, turns] of [
    ["2 messages", 1],
    ["1,000 messages", 500],
    ["5,000 messages", 2500],
  ]) {
    const place = bench.place();
    const [id] = generateSessions(place, bench.random, { sessions: 1, turns, calls: false });
    await chatFile(bench, place, id, size);
    if (spawnSync("tmux", ["-V"]).status === 0) await terminalChat(bench, place, id, size);
    await library(bench, place, id, size);
  }
}

async function chatFile({ measure, model, random }, place, id, size) {
  const path = resolve(place.cwd, (await place.json("session", "edit", id)).path);
  const watcher = spawn(SKEIN[0], [SKEIN[1], "watch", "--json"], {
    cwd: place.cwd,
    env: place.env,
    stdio: ["ignore", "pipe", "inherit"],
  });
  let events = "";
  watcher.stdout.on("data", (chunk) => {
    events += chunk;
  });
  try {
    await until(() => events.includes('"ready"'));
    await measure(`Chat file saved to request sent, ${size}`, "skein", async () => {
      events = "";
      const ms = await timeToRequest(model, () => appendFileSync(path, `${random.words(8)}\n/send\n`));
      await until(() => events.includes('"answered"') && readFileSync(path, "utf8").includes(ANSWER));
      // A person takes longer than this to read the reply.
      await sleep(500);
      return { ms, memory: memoryOf(watcher.pid) };
    });
  } finally {
    watcher.kill();
    await once(watcher, "close");
  }
}

async function terminalChat({ measure, model, random }, place, id, size) {
  const tmux = (...args) =>
    execFileSync("tmux", ["-u", "-S", join(place.base, "tmux"), "-f", "/dev/null", ...args], {
      cwd: place.cwd,
      env: place.env,
      encoding: "utf8",
    });
  const isReady = () => tmux("capture-pane", "-p").includes("❯ Message,");
  tmux("new-session", "-d", "-x", "100", "-y", "40", "cat");
  try {
    const memory = () => memoryOf(tmux("display", "-p", "#{pane_pid}").trim());
    await measure(`Terminal chat ready for input, ${size}`, "skein", async () => {
      const started = performance.now();
      tmux("new-window", ...SKEIN, "chat", "-s", id);
      await until(isReady);
      return { ms: performance.now() - started, memory: memory() };
    });
    await measure(`Terminal chat, Enter to request sent, ${size}`, "skein", async () => {
      tmux("send-keys", "-l", random.words(8));
      await until(() => !isReady());
      const ms = await timeToRequest(model, () => tmux("send-keys", "Enter"));
      await sleep(500);
      return { ms, memory: memory() };
    });
  } finally {
    tmux("kill-server");
    await sleep(500);
  }
}

async function library({ record, random }, place, id, size) {
  const program = `
    const { openProject, sendMessage } = await import(${JSON.stringify(import.meta.resolve("../../dist/index.mjs"))});
    const project = await openProject(".");
    const times = [];
    for (const message of process.argv.slice(2)) {
      const started = performance.now();
      const { status } = await sendMessage(project, message, { session: process.argv[1] });
      if (status !== "completed") throw new Error(status);
      times.push(performance.now() - started);
    }
    console.log(times.slice(1).sort((a, b) => a - b)[3]);`;
  const messages = Array.from({ length: 8 }, () => random.words(8));
  const { stdout, memory } = await place.run([
    process.execPath,
    "--input-type=module",
    "-e",
    program,
    id,
    ...messages,
  ]);
  record(`Library, one turn saved, ${size}`, "skein", Number(stdout), memory);
}
