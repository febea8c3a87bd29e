import { appendFileSync } from "node:fs";
import { expect } from "vitest";
import { eventually } from "./sandbox.js";

/** Starts `skein watch` and waits until it is ready. */
export async function startWatcher(box, ...args) {
  const watcher = box.start(["watch", ...args]);
  await eventually(() => expect(watcher.stdout + watcher.stderr).toContain("ready"));
  return watcher;
}

export function chatFile(box, name = "a.md") {
  const path = `.skein/chat/${name}`;
  const chat = {
    path: box.path(path),
    read: () => box.read(path),
    save: (text) => box.write(path, text),
    type: (text) => appendFileSync(chat.path, text),
    draft: () => chat.read().split(/^<!-- skein:compose .*\r?\n/m)[1],
    shows: (text) => eventually(() => expect(chat.read()).toContain(text)),
    /** Waits until it shows this text, with nothing running or left to send. */
    settles: (text) =>
      eventually(() => {
        expect(chat.read()).toContain(text);
        expect(chat.read()).not.toMatch(/Working…|### Queued|\(running\)|\/send\s*$/);
      }),
    /** Sends a message, and waits until the watcher has taken it. */
    async send(text) {
      if (box.exists(path)) chat.type(`${text}\n/send\n`);
      else chat.save(`${text}\n/send\n`);
      await eventually(() => expect(chat.read()).not.toMatch(/\/send\s*$/));
    },
  };
  return chat;
}

/** The person's last message in each request that the model got. */
export const asked = (box) =>
  box.server.requests.map(({ messages }) => messages.findLast(({ role }) => role === "user").content);
