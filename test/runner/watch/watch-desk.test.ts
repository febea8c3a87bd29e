import { chmodSync, readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { call, eventually, sandbox } from "../../support/sandbox.js";
import { chatFile, startWatcher } from "../../support/watcher.js";

const GATED = `worktree: current
nodes:
  build: { run: echo built > built }
  ship: { kind: approval, needs: [build], message: Ship it? }
  announce: { needs: [ship], run: echo done > shipped }
`;
const statusShows = (box, text) => eventually(() => expect(box.read(".skein/status.md")).toMatch(text));

test("saving a definition commits it and reports on it, on the terminal and in status.md", async () => {
  const box = await sandbox();
  const watcher = await startWatcher(box, "--no-report");
  box.write(".skein/workflows/ship.yaml", GATED.replace("[build]", "[biuld]"));
  box.write(".skein/agents/terse.md", "---\nthinking: loud\n---\nBe brief.\n");
  await eventually(() =>
    expect(watcher.stdout).toMatch(/ship\.yaml: committed, with errors\n.*ship\.yaml:4:\d+.*biuld/),
  );
  await statusShows(box, /terse\.md:2:1.*biuld/s);
  box.write(".skein/workflows/ship.yaml", GATED);
  await eventually(() => expect(watcher.stdout).toContain("✓ .skein/workflows/ship.yaml: committed, valid"));
  expect(`${box.git("show", "skein/state:workflows/ship.yaml")}\n`).toBe(GATED);
  await eventually(() => expect(box.read(".skein/status.md")).not.toContain("biuld"));
});

test("a clone has one watcher, and status.md says whether it is running", async () => {
  const box = await sandbox();
  const watcher = await startWatcher(box, "--no-report");
  expect(box.read(".skein/status.md")).toContain(`is running (process ${watcher.pid})`);
  expect(await box.skein("watch")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(`${watcher.pid} is already`),
  });
  watcher.kill("SIGINT");
  expect(await watcher.done).toMatchObject({ status: 130, stderr: "" });
  expect(box.read(".skein/status.md")).toContain("No watcher is running");
});

test("/run executes a workflow, and the line in status.md approves its gate", async () => {
  const box = await sandbox();
  box.write(".skein/workflows/ship.yaml", GATED);
  await startWatcher(box, "--no-report");
  const chat = chatFile(box);
  await chat.send("/run ship");
  await statusShows(box, /Ship it\?/);
  expect([box.exists("built"), box.exists("shipped")]).toEqual([true, false]);
  await chat.send(/`(\/run approve .*?)`/.exec(box.read(".skein/status.md"))[1]);
  await chat.settles("succeeded");
  expect(box.exists("shipped")).toBe(true);
  await statusShows(box, /Latest runs\n\n- Run \w+ .* succeeded/);
});

test("a chat file shows the line that decides its gate, and a bare /approve means the only open one", async () => {
  const box = await sandbox();
  box.write(".skein/workflows/ship.yaml", GATED);
  await startWatcher(box, "--no-report");
  const chat = chatFile(box);
  await chat.send("/approve");
  await chat.settles("no run is waiting");
  await chat.send("/run ship");
  await chat.shows("Type /run approve ");
  await chat.send("/approve");
  await chat.settles("succeeded");
  expect(box.exists("shipped")).toBe(true);
});

test("the watcher carries on a run that was left waiting, and leaves it waiting when it stops", async () => {
  const box = await sandbox();
  box.write(".skein/workflows/ship.yaml", GATED);
  const { id } = await box.json("run", "ship");
  const standingBy = () =>
    eventually(() => expect(readdirSync(box.path(".git/skein/live/runs"))).toContain(`${id}.owner`));
  const first = await startWatcher(box, "--no-report");
  await standingBy();
  first.kill("SIGINT");
  await first.done;
  expect((await box.json("run", "show", id)).status).toBe("waiting");
  const second = await startWatcher(box, "--no-report");
  await standingBy();
  expect((await box.skein("run", "approve", id, "ship")).status).toBe(0);
  await eventually(() => expect(second.stdout).toMatch(`${id} "ship": succeeded`));
  expect(box.exists("shipped")).toBe(true);
});

test("the site stays current, and the desk comes back after git clean", async () => {
  const box = await sandbox({ replies: () => "An answer." });
  box.write(".skein/workflows/ship.yaml", GATED);
  await startWatcher(box, "-o", "../site");
  await box.skein("chat", "A question from elsewhere");
  await eventually(() => expect(box.read("../site/index.html")).toContain("A question from elsewhere"));
  await eventually(() => box.git("clean", "-xfdq"));
  await eventually(() => expect(box.read(".skein/workflows/ship.yaml")).toBe(GATED));
  await chatFile(box).send("Still there?");
  await chatFile(box).settles("An answer.");
});

test("a hook's question shows in the chat file and status.md, and the answer skips the queue", async () => {
  const box = await sandbox({ replies: [call("bash", { command: "touch ran" }), "Done."] });
  const command = `echo '{"hookSpecificOutput":{"permissionDecision":"ask"}}'`;
  box.write(
    `${box.home}/.config/skein/hooks.json`,
    JSON.stringify({ hooks: { PreToolUse: [{ hooks: [{ command }] }] } }),
  );
  await startWatcher(box, "--no-report");
  const chat = chatFile(box);
  await chat.send("go");
  await chat.shows("**Waiting for you:**");
  await statusShows(box, /touch ran.*`\/session answer \w+ allow`/s);
  expect(box.exists("ran")).toBe(false);
  await chat.send("/allow");
  await chat.settles("Done.");
  expect(box.exists("ran")).toBe(true);
});

test("a deleted session leaves the desk, but for text that was never sent", async () => {
  const box = await sandbox({ replies: () => "An answer." });
  await startWatcher(box, "--no-report");
  const [plain, drafted] = [chatFile(box), chatFile(box, "drafted.md")];
  for (const chat of [plain, drafted]) {
    await chat.send("A question");
    await chat.settles("An answer.");
  }
  drafted.type("unsent\n");
  await box.skein("session", "delete", /session: (\w+)/.exec(drafted.read())[1], "--yes");
  plain.type("/delete --yes\n/send\n");
  await eventually(() => expect(readdirSync(box.path(".skein/chat"))).toEqual(["drafted.md"]));
  expect([drafted.read(), readdirSync(box.path(".git/skein/chats"))]).toEqual(["unsent\n", []]);
});

test("a run that has become an entry of the session is shown once, and /stop interrupts one", async () => {
  const box = await sandbox({ replies: ["Hello."] });
  box.write(".skein/workflows/quick.yaml", "nodes:\n  a: { run: echo marked }\n");
  box.write(".skein/workflows/slow.yaml", "nodes:\n  wait: { run: sleep 600 }\n");
  const watcher = await startWatcher(box, "--no-report");
  const chat = chatFile(box);
  await chat.send("hi");
  await chat.send("/run quick");
  await eventually(() => expect(watcher.stdout).toContain("a.md: done"));
  await chat.settles("## Run ");
  await eventually(() => expect(chat.read().match(/marked/g)).toHaveLength(1));
  await chat.send("/run slow");
  await chat.shows("› wait");
  await chat.send("/stop");
  await chat.settles("interrupted");
});

test("an edit by hand in a skein worktree reaches the site, and its rebuild looks at no other worktree", async () => {
  const box = await sandbox({ replies: () => "An answer." });
  const { session } = await box.json("chat", "--isolate", "Edited");
  await box.skein("chat", "--isolate", "Untouched");
  const [edited] = (await box.json("worktree", "list")).filter(({ name }) => name === "edited");
  const log = `case "$*" in *" status "*) echo "$PWD $* $(ps -o args= -p $PPID)" >> ${box.path("../looks")} ;; esac`;
  box.write("../bin/git", `#!/bin/sh\n${log}\nPATH='${box.env.PATH}' exec git "$@"\n`);
  chmodSync(box.path("../bin/git"), 0o755);
  box.env.PATH = `${box.path("../bin")}:${box.env.PATH}`;
  await startWatcher(box, "-o", "../site");
  for (const line of ["First by hand", "Second by hand"]) {
    box.write("../looks", "");
    box.write(`${edited.path}/notes.txt`, `${line}\n`);
    await eventually(() => expect(box.read(`../site/sessions/${session}.html`)).toContain(line));
  }
  expect(box.read("../looks")).toMatch(/\/edited\b.* report /);
  expect(box.read("../looks")).not.toMatch(/\/untouched\b.* report /);
});
