import { expect, test } from "vitest";
import { call, eventually, isRunning, sandbox } from "../support/sandbox.js";
import { untilExists, workflowBox } from "../support/workflows.js";

const jsonLines = (text) =>
  text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));

/** Sets `notify`, and returns a way to read what it was told. */
function notified(box, command = `cat >> '${box.base}/notices'`) {
  box.configure({
    model: "local/scripted",
    providers: { local: { baseUrl: box.server.url } },
    notify: command,
  });
  return () => (box.exists("../notices") ? jsonLines(box.read("../notices")) : []);
}

const GATED = {
  title: "Ship",
  nodes: {
    build: { run: `echo building; ${untilExists("go")}` },
    gate: { needs: "build", kind: "approval", message: "Ship it?" },
    ship: { needs: "gate", run: "echo shipped" },
  },
};

test("a detached run outlives its command, can be joined, and says once that it waits and once that it ended", async () => {
  const box = await workflowBox(GATED);
  const notices = notified(box);

  const { id, status, exit } = await box.run(box.file, "--detach");
  expect({ status, exit }).toEqual({ status: "running", exit: 0 });
  const logs = box.start(["run", "logs", id, "--follow"]);
  await eventually(() => expect(logs.stdout).toContain("building"));
  box.write("go", "");
  await logs.done;
  const command = `skein run approve ${id} gate`;
  const waiting = { event: "waiting", kind: "run", id, title: "Ship", message: "Ship it?", command };
  await eventually(() => expect(notices()).toEqual([waiting]));

  expect(await box.skein("run", "approve", id, "--detach")).toMatchObject({ status: 0, stdout: `${id}\n` });
  await eventually(() => expect(notices()).toMatchObject([waiting, { event: "succeeded", id }]));
  expect((await box.json("run", "show", id)).nodes.ship.output).toBe("shipped");
});

test("what stops a detached command from starting is its error and exit code", async () => {
  const box = await workflowBox({ inputs: { task: {} }, nodes: { a: { run: "true" } } });

  const refused = await box.skein("run", box.file, "--detach");
  expect(refused).toEqual(await box.skein("run", box.file));
  expect(refused.status).toBe(2);
  const inAgent = await box.start(["chat", "--detach", "Hi"], { env: { SKEIN_AGENT_SESSION: "x" } }).done;
  expect(inAgent.stderr).toContain("may not outlive its turn");
});

test("a detached chat takes piped input, survives a hangup of its terminal, and is joined from its beginning", async () => {
  const box = await sandbox({ replies: [call("bash", { command: untilExists("go") }), "All done."] });
  const notices = notified(box);

  const starter = box.start(["chat", "--detach", "--json", "Fix", "-"], { input: "the piped part" });
  const { session, ...rest } = JSON.parse((await starter.done).stdout);
  expect(rest).toEqual({ status: "running", text: "" });
  const owner = JSON.parse(box.read(`.git/skein/live/sessions/${session}.owner`)).pid;

  const leaving = box.start(["session", "attach", session]);
  await eventually(() => expect(leaving.stderr).toContain("until [ -e go ]"));
  leaving.kill("SIGHUP");
  expect((await leaving.done).stderr).toContain("It goes on");
  const joined = box.start(["session", "attach", session, "--events"]);
  await eventually(() => expect(joined.stdout).toContain("tool-start"));
  box.write("go", "");

  const events = jsonLines((await joined.done).stdout);
  expect(events[0]).toMatchObject({
    kind: "begin",
    entry: { user: "Fix\n\nthe piped part", status: "running" },
  });
  expect(events.at(-1)).toEqual({ kind: "result", session, status: "completed", text: "All done." });
  await eventually(() => expect(isRunning(owner)).toBe(false));
  expect(notices()).toMatchObject([
    { event: "succeeded", kind: "session", id: session, message: "All done." },
  ]);
  expect(await box.skein("session", "attach", session)).toMatchObject({ status: 0, stdout: "All done.\n" });
});

test("attaching to a turn whose process is killed ends with that turn recorded as interrupted", async () => {
  const box = await sandbox({ replies: [{ text: "Thinking it over", hang: true }] });
  const chat = box.start(["chat", "--events", "Hi"]);
  await eventually(() => expect(chat.stdout).toContain('"text"'));
  const joined = box.start(["session", "attach", JSON.parse(chat.stdout.split("\n")[0]).session]);
  await eventually(() => expect(joined.stdout).toContain("Thinking"));

  chat.kill("SIGKILL");

  expect(await joined.done).toMatchObject({ status: 130, stderr: expect.stringContaining("interrupted") });
});

test("--events prints a run as JSON lines, with its result last", async () => {
  const box = await workflowBox({ nodes: { a: { run: "echo one" }, b: { needs: "a", run: "exit 4" } } });
  const notices = notified(box);

  const { status, stdout } = await box.skein("run", box.file, "--events");

  const events = jsonLines(stdout);
  expect(status).toBe(1);
  expect(events).toContainEqual(expect.objectContaining({ kind: "log", node: "a", text: "one\n" }));
  expect(events).toContainEqual(expect.objectContaining({ kind: "ended", node: "b", exitCode: 4 }));
  expect(events.at(-1)).toMatchObject({ kind: "result", status: "failed", id: events[0].run });
  expect(notices()).toMatchObject([{ event: "failed", message: "The run failed at b." }]);
});

test("a run's agents give no notices of their own, and a failed turn gives one", async () => {
  const box = await workflowBox({ nodes: { a: { prompt: "Work" } } }, { replies: ["Done."] });
  const notices = notified(box);

  await box.run(box.file);
  await box.skein("chat", "The script is used up");

  expect(notices().map(({ kind, event }) => `${kind} ${event}`)).toEqual(["run succeeded", "session failed"]);
});

test("a notifier that fails is a warning, and changes no result", async () => {
  const box = await sandbox({ replies: ["Hello."] });
  notified(box, "echo no display; exit 9");

  const { status, stdout, stderr } = await box.skein("chat", "Hi");

  expect({ status, stdout }).toEqual({ status: 0, stdout: "Hello.\n" });
  expect(stderr).toContain("you were not notified: `notify` exited with 9: no display");
});

test("Notification hooks hear that a run waits", async () => {
  const box = await workflowBox({ nodes: { gate: { kind: "approval", message: "Ship it?" } } });
  const hooks = [{ hooks: [{ type: "command", command: `cat > '${box.base}/heard'` }] }];
  box.write(`${box.home}/.claude/settings.json`, JSON.stringify({ hooks: { Notification: hooks } }));

  await box.run(box.file);

  expect(JSON.parse(box.read("../heard"))).toMatchObject({
    notification_type: "permission_prompt",
    message: "Ship it?",
  });
});
