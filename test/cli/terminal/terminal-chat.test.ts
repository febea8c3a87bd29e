import { chmodSync, readdirSync } from "node:fs";
import { expect } from "vitest";
import { call, eventually, isRunning, sandbox } from "../../support/sandbox.js";
import { openTerminal, terminalTest as test } from "../../support/tmux.js";

const lastMessage = (box) => box.server.requests.at(-1).messages.at(-1).content;
const turnsIn = async (box) => (await box.json("session", "show")).turns;

async function openChat(box, args = ["chat"], options = {}) {
  const terminal = openTerminal(box, args, options);
  await terminal.settles();
  return terminal;
}

test("bare skein opens a chat that writes nothing until a message is sent", async () => {
  const box = await sandbox({ env: { CI: "true" } });
  const terminal = await openChat(box, []);
  expect(terminal.screen()).toContain("not saved until you send the first message");
  terminal.send("/agent reviewer");
  await terminal.settles("reviewer · local/scripted");
  terminal.type("a draft");
  terminal.press("C-c", "C-c");
  await terminal.shows("Press Ctrl-C again");
  terminal.press("C-c");
  await terminal.shows("[exit 0]");
  expect(box.git("for-each-ref", "refs/skein")).toBe("");
  expect([".skein", `${box.home}/.local/state/skein`].filter(box.exists)).toEqual([]);
  expect(terminal.screen()).not.toContain("────");
});

test("a reopened session shows its code in colour", async () => {
  const box = await sandbox({ replies: ["```python\nreturn value\n```"] });
  const colouredKeyword = /\[35m\S*return/;
  await box.skein("chat", "show some code");
  const terminal = await openChat(box, ["chat", "-c"]);
  expect(terminal.all("-e")).toMatch(colouredKeyword);
});

test("a turn streams, folds its steps, shows its edit and moves the meter", async () => {
  const box = await sandbox({
    files: { "src/login.ts": "old\n" },
    provider: { models: { scripted: { context: 10_000, price: { input: 100, cached: 10, output: 200 } } } },
    replies: [
      {
        reasoning: "Hmm, a race.",
        ...call("bash", { command: "until [ -e go ]; do sleep 0.05; done; rm go" }),
      },
      call("edit", { file_path: "src/login.ts", old_string: "old", new_string: "new" }),
      {
        text: "It is **fixed**. \u001b]2;owned\u0007\u001b[2J",
        usage: { input: 4000, cached: 2000, output: 1000 },
      },
    ],
  });
  const terminal = await openChat(box);
  terminal.press("BTab", "BTab", "BTab", "BTab");
  terminal.type("Fix @lgn");
  await terminal.shows("❯ src/login.ts");
  terminal.press("Tab", "C-j");
  terminal.send("now");
  await terminal.shows(/› bash until[\s\S]*Working… · 0:\d\d/);
  box.write("go", "");
  await terminal.settles("Changed 1 file: src/login.ts");

  const screen = terminal.all();
  expect(screen).toMatch(
    /✓ edit src\/login.ts\n {2}- old\n {2}\+ new\n\n▸ Worked through 2 steps.*\n\nIt is fixed\./,
  );
  expect(screen).not.toContain("› bash");
  expect(screen).toMatch(/████░░░░ 5k \/ 10k \(50%\) · \$0\.\d\d\s+\d+% cached/);
  expect(terminal.all("-e")).toContain("\u001b[1mfixed");
  expect(terminal.tmux(["display", "-p", "#{pane_title}"])).not.toContain("owned");
  expect(box.server.requests[0].messages.at(-1).content).toBe(
    "Fix @src/login.ts \nnow\n[attached: src/login.ts]",
  );
  expect(box.git("log", "-p", "skein/state")).toContain("reasoning: high");
  expect((await box.json("session", "list"))[0].unread).toBe(false);

  terminal.press("C-o");
  await terminal.shows("Hmm, a race.");
});

test("a message typed during a turn waits for it, and comes back unsent if the turn is stopped", async () => {
  let release;
  const held = new Promise((resolve) => {
    release = resolve;
  });
  const box = await sandbox({ replies: [() => held, "Second.", { text: "Thinking aloud ", hang: true }] });
  const terminal = await openChat(box);
  terminal.send("one\rtwo");
  await terminal.shows("Steering: two");
  terminal.send("/model local/other");
  await terminal.shows("cannot change during a turn");
  terminal.press("C-u");
  release("First.");
  await terminal.settles("Second.");

  terminal.send("three\rfour");
  await terminal.shows(/Thinking aloud[\s\S]*Steering: four/);
  terminal.press("Escape");
  await terminal.shows(/Interrupted\n\n─+\n❯ four\n/);
  expect(await turnsIn(box)).toMatchObject([
    { user: "one", status: "completed" },
    { user: "two", status: "completed" },
    { user: "three", status: "interrupted", text: "Thinking aloud " },
  ]);

  terminal.press("C-c", "C-d");
  await terminal.shows(/Continue with: skein chat -s [k-z]{12}\n\[exit 0\]/);
});

test("the prompt shows the shell modes, both can be stopped, and only ! reaches the model", async () => {
  const box = await sandbox({ replies: ["Seen."] });
  const terminal = await openChat(box);
  for (const [bangs, label, key] of [
    ["!", "Run · the agent sees the output", "Escape"],
    ["!!", "Run (private) · not sent to AI", "C-c"],
  ]) {
    terminal.type(`${bangs}echo $$ > ../pid; echo out$((${bangs.length} * 111)); sleep 600`);
    await terminal.shows(label);
    terminal.press("Enter");
    await terminal.shows(`out${bangs.length * 111}`);
    terminal.press(key);
    await terminal.settles(`out${bangs.length * 111}\nInterrupted`);
    await eventually(() => expect(isRunning(box.read("../pid"))).toBe(false));
  }
  terminal.send("What did I run?");
  await terminal.settles("Seen.");
  expect(terminal.all().match(/\[Not sent to AI\]/g)).toHaveLength(1);
  expect(JSON.stringify(box.server.requests).match(/out\d+|\d \* 111/g)).toEqual(["1 * 111", "out111"]);
});

test("trust is given, and a hook's question answered, without leaving the chat", async () => {
  const ask = {
    hookSpecificOutput: {
      hookEventName: "PreToolUse",
      permissionDecision: "ask",
      permissionDecisionReason: "careful",
    },
  };
  const hooks = { PreToolUse: [{ hooks: [{ type: "command", command: "cat ask.json" }] }] };
  const box = await sandbox({
    files: { ".claude/settings.json": JSON.stringify({ hooks }), "ask.json": JSON.stringify(ask) },
    replies: [call("bash", { command: "touch a" }), call("bash", { command: "touch b" }), "Finished."],
  });
  const terminal = await openChat(box);
  expect(terminal.screen()).toContain("untrusted: this project has 1 hook");
  terminal.send("/trust");
  await terminal.shows("[y/N]");
  terminal.send("y");
  await terminal.settles("Trusted.");
  await terminal.hides("· untrusted");

  terminal.send("go");
  await terminal.shows(/touch a[\s\S]*y allow · s allow for session · n block/);
  terminal.send("\rn");
  await terminal.shows(/Blocked by Test User[\s\S]*touch b[\s\S]*y allow/);
  terminal.send("y");
  await terminal.settles("Finished.");
  expect(["a", "b"].filter(box.exists)).toEqual(["b"]);

  box.server.script.push(call("bash", { command: "touch c" }), "Finished.");
  const oneShot = openTerminal(box, ["chat", "-c", "again"]);
  await oneShot.shows("n: block?");
  oneShot.send("y");
  await oneShot.shows("[exit 0]");
  expect(box.exists("c")).toBe(true);
});

test("/annotate and Ctrl-G lend the terminal to the editor", async () => {
  const box = await sandbox({ replies: ["Use a cache.", "Because."] });
  box.write("../editor", 'printf "Your words? "; read -r words; echo "$words" >> "$1"');
  const terminal = await openChat(box, ["chat"], { env: { EDITOR: `sh ${box.base}/editor` } });
  terminal.press("C-g");
  await terminal.shows("Your words?");
  terminal.send("Plan it");
  await terminal.shows("❯ Plan it");
  terminal.press("Enter");
  await terminal.settles("Use a cache.");
  terminal.send("/annotate");
  await terminal.shows(/annotate\nYour words\?/);
  terminal.send("Q: why?");
  await terminal.shows("Send 1 annotation?");
  terminal.press("Enter");
  await terminal.settles("Because.");
  expect(lastMessage(box)).toContain("**Question** on line 1\n> Use a cache.\n\nwhy?");
});

test("a resumed session shows its past, in a narrow terminal without colour, and survives a resize", async () => {
  const reply = Array.from({ length: 300 }, (_, at) => `- item ${at} of a list that is too wide to fit`).join(
    "\n",
  );
  const box = await sandbox({ replies: ["**First** answer.", { text: reply, pieceSize: 300, delayMs: 5 }] });
  await box.skein("chat", "Hello");
  await box.skein("session", "switch", (await box.json("session", "show")).id, "--agent", "reviewer");
  const terminal = await openChat(box, ["chat", "-c"], { columns: 50, rows: 12, env: { NO_COLOR: "1" } });
  expect(terminal.all()).toMatch(/● coder[\s\S]*First answer\.\n\n— Switched to agent: reviewer/);

  terminal.tmux(["resize-window", "-x", "30"]);
  await terminal.shows(/\n─{29}\n❯ Message/);
  terminal.press("Up", "Enter");
  await terminal.settles("item 299");
  const all = terminal.all("-e");
  expect(all.match(/(?<=• item )\d+/g).map(Number)).toEqual([...Array(300).keys()]);
  expect(all.match(/^─+/gm)).toHaveLength(2);
  expect(all).toContain("First answer.");
  expect(all).toContain("● reviewer");
  expect(all).not.toContain("\u001b");
});

test("a message that cannot be sent stays in the composer", async () => {
  const box = await sandbox({ provider: { apiKeyEnv: "LOCAL_KEY" } });
  const terminal = await openChat(box);
  expect(terminal.screen()).toContain("LOCAL_KEY");
  terminal.send("precious words");
  await terminal.shows(/error:[\s\S]*error:[\s\S]*─\n❯ precious words\n─/);
});

test("closing the terminal records the turn and keeps what was queued", async () => {
  const box = await sandbox({ replies: [{ text: "So far ", hang: true }, "Got it."] });
  const terminal = await openChat(box);
  terminal.send("one\rtwo");
  await terminal.shows(/So far[\s\S]*Steering: two/);
  terminal.tmux(["kill-server"]);
  await eventually(() => expect(box.git("log", "-p", "skein/state")).toContain("status: interrupted"));
  const [kept] = readdirSync(`${box.home}/.local/state/skein/unsent`);
  expect(await box.json("chat", "--retry", kept.slice(0, 12))).toMatchObject({ text: "Got it." });
  expect((await turnsIn(box)).map(({ user }) => user)).toEqual(["one", "two"]);
});

test("a chat forks, shows a diff, runs a workflow through its gate, and goes back", async () => {
  const flow =
    "worktree: new\nnodes:\n  gate: { kind: approval }\n  ship: { needs: [gate], run: cat note.txt }\n";
  const box = await sandbox({ replies: () => "Fine." });
  box.write("../flow.yaml", flow);
  const terminal = await openChat(box, ["chat"], { columns: 120 });
  terminal.send("Original");
  await terminal.settles("Fine.");
  terminal.send("/fork");
  await terminal.settles(/Forked as[\s\S]* · in /);
  terminal.send("!echo only-$((6 * 7)) > note.txt");
  await terminal.settles("Changed 1 file");
  terminal.send("/diff");
  await terminal.settles("+only-42");
  terminal.send(`/run ${box.base}/flow.yaml`);
  await terminal.settles(/run approve [k-z]{12}/);
  terminal.send(`/approve ${/run approve ([k-z]{12})/.exec(terminal.all())[1]}`);
  await terminal.settles(/\nonly-42/);
  expect(box.exists("note.txt")).toBe(false);
  terminal.send("How did it go?");
  await terminal.settles(/How did it go\?[\s\S]*Fine\./);
  expect(JSON.stringify(box.server.requests.at(-1))).toContain("I ran the workflow flow");

  terminal.send("/resume");
  await terminal.shows(/❯ [k-z]{12} .* Original/);
  terminal.press("Up", "Enter");
  await terminal.settles(/❯ Original[\s\S]*❯ Original/);
  terminal.send("/delete --yes");
  await terminal.settles(/❯ \/delete[\s\S]*New session/);
});

test("a turn that another process runs shows live, and can be stopped", async () => {
  const box = await sandbox({ replies: [{ text: "Elsewhere ", hang: true }] });
  const other = box.start(["chat", "Hello"]);
  await eventually(() => expect(other.stdout).toContain("Elsewhere"));
  const terminal = openTerminal(box, ["chat", "-c"]);
  await terminal.shows(/Elsewhere\n+Another process is running this turn/);
  terminal.send("/stop");
  await terminal.settles("Interrupted");
  expect(terminal.all().match(/Elsewhere/g)).toHaveLength(1);
  expect((await other.done).status).toBe(130);
});

test("a message typed while a command has the terminal is sent, and Ctrl-J is then a new line again", async () => {
  const box = await sandbox({
    replies: [call("write", { file_path: "a", content: "a" }), "One.", "Two.", "Three."],
  });
  box.write(
    ".git/hooks/pre-commit",
    `#!/bin/sh\ncd '${box.base}'; touch held; until [ -e go ]; do sleep 0.02; done\n`,
  );
  chmodSync(box.path(".git/hooks/pre-commit"), 0o755);
  const terminal = await openChat(box);
  terminal.send("first");
  await terminal.settles("One.");
  terminal.send("/change commit");
  await eventually(() => expect(box.exists("../held")).toBe(true));
  terminal.press("second", "Enter");
  await terminal.shows("second");
  box.write("../go", "");
  await terminal.settles("Two.");
  expect(lastMessage(box)).toMatch(/second$/);
  terminal.press("a", "C-j", "b");
  await terminal.shows(/❯ a\n +b/);
});
