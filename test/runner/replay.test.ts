import { expect, test } from "vitest";
import { call, eventually, sandbox } from "../support/sandbox.js";

/** `big` answers each message by appending it to a file, `small` does that wrongly, and `down` fails. */
function model({ model: name, messages }) {
  const last = messages.at(-1);
  if (name === "down") return { status: 400, error: "no such model" };
  if (last.role === "tool") return "Done.";
  const word = /Add (\w+)/.exec(JSON.stringify(last.content))[1];
  return call("bash", { command: `echo ${name === "small" ? "wrong" : word} >> list.txt` });
}

async function recorded() {
  const box = await sandbox({ files: { "list.txt": "" }, replies: model });
  box.write("list.txt", "uncommitted\n");
  const { session } = await box.json("chat", "--model", "local/big", "Add one");
  await box.json("chat", "-s", session, "!echo typed >> ../typed");
  await box.json("chat", "-s", session, "Add two");
  return { box, session };
}

test("a replay starts from the session's first files, and is checked beside the original", async () => {
  const { box, session } = await recorded();
  box.write("list.txt", "the user has moved on\n");
  box.git("commit", "-qam", "Move on");
  const check = "test \"$(echo $(cat list.txt))\" = 'uncommitted one two'";

  const { status, stdout, stderr } = await box.skein(
    ...["session", "replay", session, "--check", check, "--json"],
    ...["big", "small", "down"].flatMap((name) => ["--model", `local/${name}`]),
  );

  const [{ rows }] = JSON.parse(stdout);
  const done = { status: "completed", steps: 6, files: [{ path: "list.txt", added: 2, removed: 0 }] };
  expect(rows).toMatchObject([
    { ...done, session, model: "local/big", check: { passed: true } },
    { ...done, model: "local/big", check: { passed: true } },
    { ...done, model: "local/small", check: { passed: false, exitCode: 1 } },
    { status: "failed", model: "local/down" },
  ]);
  expect(rows[3].check).toBeUndefined();
  expect(status).toBe(1);
  expect(stderr).toContain("leaves out 1 command");
  expect([box.read("list.txt"), box.read("../typed")]).toEqual(["the user has moved on\n", "typed\n"]);
  expect(await box.json("worktree", "list")).toHaveLength(4);
  expect((await box.json("session", "show", rows[1].session)).origin).toEqual({ kind: "replay", session });
});

test("a fork's replay sends only its own messages, and several sessions get a table of totals", async () => {
  const { box, session } = await recorded();
  const fork = (await box.json("session", "fork", session, "--at", "1")).id;
  await box.json("chat", "-s", fork, "Add three");

  const { status, stdout } = await box.skein(
    "session",
    "replay",
    session,
    fork,
    "--check",
    "test $(grep -c one list.txt) = 1",
  );

  expect(status).toBe(0);
  expect(stdout).toMatch(
    /In all\n.*\n2 of 2 +2 files \+3 -0 +9 .* the originals\n2 of 2 +2 files \+3 -0 +9 .* coder on local\/big\n/,
  );
});

test("a misspelt agent is refused before anything is sent or made", async () => {
  const { box, session } = await recorded();
  const sent = box.server.requests.length;

  const { status } = await box.skein("session", "replay", session, "--agent", "coder", "--agent", "nobody");

  expect([status, box.server.requests.length, box.git("branch", "--list", "skein/*")]).toEqual([2, sent, ""]);
});

test("a replay of merged work is not taken for merged, nor blamed for the lines", async () => {
  const box = await sandbox({ files: { "list.txt": "" }, replies: model });
  const { session } = await box.json("chat", "--isolate", "Add one");
  await box.json("change", "merge", session);

  const [{ rows }] = await box.json("session", "replay", session);

  expect(await box.json("chat", "-s", rows[1].session, "Add two")).toMatchObject({ status: "completed" });
  expect(await box.json("blame", "list.txt")).toMatchObject([{ session }]);
});

test("a replay keeps its work when a person pops a stash of the same work meanwhile", async () => {
  const box = await sandbox({ files: { "list.txt": "" }, replies: model });
  const { session } = await box.json("chat", "Add one");
  box.git("stash");
  const pop = () => box.git("stash", "pop") && "Done.";
  box.server.script = [call("bash", { command: "echo one >> list.txt" }), pop];

  const [{ rows }] = await box.json("session", "replay", session);

  expect(rows[1].files).toMatchObject([{ path: "list.txt", added: 1 }]);
});

test("the worktree in which the original was checked is cleared after a kill", async () => {
  const box = await sandbox({ files: { "list.txt": "" }, replies: model });
  const { session } = await box.json("chat", "--isolate", "Add one");
  const replay = box.start(["session", "replay", session, "--check", "sleep 60"]);
  await eventually(() => expect(replay.stderr).toContain("Running sleep"));
  replay.kill("SIGKILL");
  await replay.done;

  expect((await box.json("worktree", "list")).map(({ name }) => name)).toEqual(["main", "add-one"]);
});
