import { expect } from "vitest";
import { call, sandbox } from "../../support/sandbox.js";
import { openTerminal, terminalTest as test } from "../../support/tmux.js";

const waitFor = (file) => `echo warming' 'up; until [ -e ${file} ]; do sleep .05; done`;

test("/new leaves a turn running, /resume comes back to it, and its end is announced and unread", async () => {
  const replies = ["Earlier.", call("bash", { command: waitFor("go") }), "Other answer.", "Finished."];
  const box = await sandbox({ replies });
  const terminal = openTerminal(box, ["chat"]);
  await terminal.settles(/Agent +coder +\/agent.*Works in +your checkout +\/in/s);
  terminal.send("Slow job");
  await terminal.settles("Earlier.");
  terminal.send("go on");
  await terminal.shows("warming up");
  terminal.press("C-o");
  await terminal.shows(/❯ \/steps\n› bash echo.*\n +warming up/);

  terminal.send("/new\rQuick question");
  await terminal.settles(/New session.*Other answer\..*1 more running/s);
  terminal.press("C-d");
  await terminal.shows("leaving stops the work in 1 other session");
  terminal.send("/resume");
  await terminal.shows(/▶ running +Slow job/);
  terminal.press("Enter");
  await terminal.shows(/Other answer\..*Earlier\..*❯ go on.*warming up.*Esc stops/s);
  terminal.send("/resume zzzz");
  await terminal.shows(/error:.*❯ go on.*Esc stops/s);

  terminal.send("/new");
  await terminal.settles(/error:.*New session/s);
  box.write("go", "");
  await terminal.shows(/“Slow job” is done · \/resume [k-z]{12}/);
  terminal.send("/resume");
  await terminal.shows(/● unread +Slow job/);
  terminal.press("Enter");
  await terminal.settles("Finished.");
});

test("/in picks the worktree, an overwrite shows what it removed, and /undo and /rewind take turns back", async () => {
  const write = (content) => call("write", { file_path: "a.txt", content });
  const box = await sandbox({ replies: [write("old\n"), "One.", write("new\n"), "Two.", "Three."] });
  const terminal = openTerminal(box, ["chat"]);
  await terminal.settles();
  terminal.send("/in new");
  await terminal.settles(/Works in +a new worktree/);
  terminal.send("first\r!echo mine > b.txt\r/queue second");
  await terminal.settles(/✓ write a\.txt\n {2}- old\n {2}\+ new.*Two\./s);
  terminal.send("/undo");
  await terminal.settles("Took back the last turn; put back a.txt.");
  terminal.send("!cat a.txt b.txt");
  await terminal.settles("old\nmine");
  terminal.send("/cost");
  await terminal.settles(/REQUESTS.*total +4 /s);
  terminal.send("/rewind");
  await terminal.shows(/❯ 1 +after “first” · 1 file\n +0 +the beginning/);
  terminal.press("Enter");
  await terminal.settles("is at turn 1; put back b.txt");
  expect(box.server.requests).toHaveLength(4);
});

test("a delegate step shows each subagent's id, state and task", async () => {
  const tasks = [{ prompt: "Wait for the go" }];
  const replies = [call("delegate", { tasks }), call("bash", { command: waitFor("go") }), "Went.", "Done."];
  const box = await sandbox({ replies });
  const terminal = openTerminal(box, ["chat"]);
  await terminal.settles();
  terminal.send("split it");
  await terminal.shows(/[k-z]{12} +running +Wait for the go › bash echo/);
  box.write("go", "");
  await terminal.settles(/✓ delegate\n +[k-z]{12} +completed +Wait for the go\n.*Done\./s);
});

test("/run NAME is a workflow during a turn too, whatever the name", async () => {
  const box = await sandbox({ replies: [{ text: "Thinking ", hang: true }] });
  const terminal = openTerminal(box, ["chat"]);
  await terminal.settles();
  terminal.send("go");
  await terminal.shows("Thinking");
  terminal.send("/run exit\r/run model");
  await terminal.shows("Queued: /run exit\nQueued: /run model");
});

test("a detached turn's question is announced, and answered after /resume", async () => {
  const ask = call("ask", { question: "Which one?", options: ["red", "blue"] });
  const box = await sandbox({ replies: [ask, "Blue it is."] });
  const terminal = openTerminal(box, ["chat"]);
  await terminal.settles();
  const session = (await box.start(["chat", "--detach", "Paint it"]).done).stdout.trim();
  await terminal.shows(
    new RegExp(`“Paint it” asks: Which one\\? · /resume ${session}.*1 waiting for you`, "s"),
  );
  terminal.send(`/resume ${session}`);
  await terminal.shows(/2\. blue.*The agent asks/s);
  terminal.send("2");
  await terminal.settles(/answered: blue.*Blue it is\./s);
  expect(terminal.screen()).not.toContain("waiting for you");
});

test("a run that was left says what its gate asks, and is not called failed", async () => {
  const box = await sandbox({ replies: ["Hello."] });
  const nodes = `  work: { run: "${waitFor(`${box.root}/go`)}" }\n  ship: { kind: approval, needs: work, message: Ship it? }`;
  box.write(".skein/workflows/gated.yaml", `worktree: new\nnodes:\n${nodes}\n`);
  const terminal = openTerminal(box, ["chat"]);
  await terminal.settles();
  terminal.send("hi\r/run gated");
  await terminal.shows("› work");
  terminal.send("/new");
  await terminal.settles("1 more running");
  box.write("go", "");
  await terminal.shows(/“gated” asks: Ship it\? · \/run approve [k-z]{12} ship/);
  await terminal.hides("1 more running");
  expect(terminal.all()).not.toContain("failed");
  terminal.send("/status");
  await terminal.settles(/Waiting for you\n +run .*asks at ship/s);
});
