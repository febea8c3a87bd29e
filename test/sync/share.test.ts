import { join } from "node:path";
import { expect, test } from "vitest";
import { openProject } from "../../src/runner/operations/open.js";
import { header, turn, writeSession } from "../support/report-records.js";
import { eventually, isRunning } from "../support/sandbox.js";
import { sessionFolder, team } from "../support/team.js";

test("only what was shared leaves, after it was shown and agreed to", async () => {
  const { remote, clones } = await team();
  const [a, b] = clones;
  const hidden = await a.say("private thoughts");
  const id = await a.say("public question");
  await a.ok("chat", "-s", id, "!!echo quiet");

  expect(await a.skein("sync")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("this clone has origin"),
  });
  const unasked = await a.skein("sync", id.slice(0, 6), "--remote", "origin");
  expect(unasked).toMatchObject({ status: 2, stderr: expect.stringContaining("--yes") });
  expect(unasked.stdout).toContain(`new     session ${id}  public question (2 entries)`);
  expect(unasked.stdout).toContain("!! echo quiet");
  expect((await a.ok("sync", "--all", "--dry-run")).pushed).toHaveLength(2);
  expect((await a.ok("sync")).pushed).toEqual([]);
  expect(remote.tip()).toBe("");

  await a.sync(id);
  await a.say("one more", id);
  expect((await a.ok("sync")).pushed).toMatchObject([{ id, change: "updated", entries: 1 }]);
  expect(remote.git("for-each-ref", "--format=%(refname)")).toBe("refs/heads/main\nrefs/skein/state");
  expect(remote.allObjects()).not.toMatch(new RegExp(`private thoughts|${hidden}`));

  const tip = remote.tip();
  await b.say("b's own");
  await b.sync("--pull");
  expect(await b.turns(id)).toEqual(["public question", "one more"]);
  expect(b.git("log", "-1", "--format=%an|%s|%(trailers:key=Skein-Session,valueonly)", "skein/state")).toBe(
    `Author a|Turn 2 of "public question": one more|${id}`,
  );
  expect(await b.skein("sync")).toEqual({ status: 0, stdout: "Up to date with origin.\n", stderr: "" });
  expect(remote.tip()).toBe(tip);
  expect(b.git("status", "--porcelain", "--ignored")).toBe("");
});

test("sharing does not follow a remote that moves, nor carry over to another", async () => {
  const { box, clones } = await team({ clones: 1 });
  const [a] = clones;
  await a.sync(await a.say("for the team"));
  const other = join(box.base, "public.git");
  box.git("init", "--quiet", "--bare", "--template=", other);
  a.git("remote", "set-url", "origin", other);

  expect(await a.skein("sync")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("not where you chose"),
  });
  expect((await a.sync()).pushed).toEqual([]);

  a.git("config", "--add", "remote.origin.fetch", "+refs/skein/*:refs/skein/*");
  expect(await a.skein("sync")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("would overwrite"),
  });
});

test("a session continued on both sides becomes a session and its fork, with both sides' labels", async () => {
  const { remote, clones } = await team({ http: true });
  const [a, b] = clones;
  const id = await a.say("start");
  await a.sync(id);
  await b.sync();
  await Promise.all([a.say("from a", id), b.say("from b", id)]);
  await Promise.all([
    a.ok("session", "tag", id, "--add", "red"),
    b.ok("session", "tag", id, "--add", "blue"),
  ]);
  await b.ok("session", "rename", id, "Better title");

  await a.sync();
  const [{ fork }] = (await b.sync()).forks;
  await a.sync();

  expect(await a.ok("session", "show", id)).toMatchObject({
    title: "Better title",
    tags: ["red", "blue"],
    turns: [{ user: "start" }, { user: "from a" }],
  });
  expect(await a.turns(fork)).toEqual(["start", "from b"]);
  expect(a.show(`${sessionFolder(fork)}/session.md`)).toContain(`session: ${id}\n  turn: 1`);
  // The turn that both sessions hold was paid for once.
  expect((await a.ok("usage")).total.requests).toBe(3);
  for (const repo of [a, b])
    expect(repo.git("rev-parse", "skein/state:")).toBe(remote.git("rev-parse", "skein/state:"));
  for (const repo of [a, b, remote]) expect(repo.git("rev-list", "--merges", "skein/state")).toBe("");

  // Each goes on with the conversation that they were having.
  const next = await Promise.all(clones.map((clone) => clone.ok("chat", "-c", "and then?")));
  expect(next.map(({ session }) => session)).toEqual([id, fork]);
});

test.each(["uploadpack", "receivepack"])("git's %s does not outlive a sync that is killed", async (side) => {
  const { box, clones } = await team({ clones: 1 });
  const [a] = clones;
  a.write(".skein/agents/helper.md", "Be brief.\n");
  await a.skein("init");
  a.git(
    "config",
    `remote.origin.${side}`,
    `trap '' TERM; echo $PPID $$ > "${box.path("pids")}"; exec sleep 60 #`,
  );
  const sync = a.start(["sync", "--remote", "origin", "--definitions"]);
  await eventually(() => expect(box.read("pids")).toMatch(/\n$/));
  sync.kill("SIGKILL");
  await eventually(() => expect(box.read("pids").split(" ").filter(isRunning)).toEqual([]));
});

test("clones that push at the same moment all get through", async () => {
  const { remote, clones } = await team({ clones: 3 });
  const ids = await Promise.all(clones.map((clone, index) => clone.say(`question ${index}`)));
  await Promise.all(clones.map((clone) => clone.sync("--all")));
  expect(remote.files()).toEqual(expect.arrayContaining(ids.map((id) => `${sessionFolder(id)}/session.md`)));
});

const AGENT = ".skein/agents/helper.md";
const prompt = (first, last) => `${first}\n\ntwo\n\nthree\n\n${last}\n`;

test("a definition merges by line, and a true conflict lands on the desk with both versions", async () => {
  const { remote, clones } = await team();
  const [a, b] = clones;
  await Promise.all([a.skein("init"), b.skein("init")]);
  a.write(AGENT, prompt("one", "four"));
  await a.sync("--definitions");
  await b.sync();
  expect((await b.skein("chat", "--agent", "helper", "hello")).stderr).toContain("not trusted");

  a.write(AGENT, prompt("ONE", "four"));
  b.write(AGENT, prompt("one", "FOUR"));
  await a.sync();
  await b.sync();
  // The push lands, but the clone never hears so; its next edit must not conflict with its own.
  a.write(AGENT, prompt("first", "four"));
  expect((await a.killed(["sync"], { on: " push ", when: "after" })).status).toBe(null);
  a.write(AGENT, prompt("from a", "FOUR"));
  await a.sync();

  b.write(AGENT, prompt("from b", "FOUR"));
  expect((await b.killed(["sync"], { on: "update-ref", at: 2, when: "after" })).status).toBe(null);
  expect(await b.skein("sync")).toMatchObject({ status: 3, stderr: expect.stringContaining(AGENT) });
  expect(b.read(AGENT)).toBe(prompt("<<<<<<< here\nfrom b\n=======\nfrom a\n>>>>>>> origin", "FOUR"));
  expect(remote.show("agents/helper.md")).toBe(prompt("from a", "FOUR").trim());

  b.write(AGENT, prompt("from both", "FOUR"));
  await b.sync();
  await a.sync();
  expect(a.read(AGENT)).toBe(prompt("from both", "FOUR"));

  // A remote that lost its record deleted nothing.
  remote.git("update-ref", "-d", "refs/skein/state");
  await a.sync("--definitions");
  expect(remote.show("agents/helper.md")).toContain("from both");
});

test("bad fetched files are reported and left out, and hide nothing else", async () => {
  const { remote, clones } = await team();
  const [a, b] = clones;
  const id = await a.say("sound");
  await a.sync(id);
  const header = remote.show(`${sessionFolder(id)}/session.md`);
  const bad = {
    "agents/../../escape.md": "out\n",
    "agents/.git/config": "out\n",
    "agents/link.md": ["120000", "../../README.md"],
    "workflows/huge.md": "x".repeat(40_000_001),
    "skein.yaml": "format: [\n",
    [`${sessionFolder(id)}/turns/0002-kkkkkkkkkkkk.md`]: "---js\nprocess.exit(9)\n---\n",
    "sessions/kk/kkkkkkkkkkkk/session.md": header,
    "sessions/ll/llllllllllll/session.md": header
      .replace(id, "llllllllllll")
      .replace("name: main", "name: x\n  branch: main"),
    "sessions/mm/--upload-pack": "x",
    "runs/nn/nnnnnnnnnnnn/run.yaml": "id: 3\n",
    [`deleted/${sessionFolder(id)}.yaml`]: "purged: perhaps\n",
    "chat/hello.md": "hello\n/send\n",
  };
  remote.plant({ ...bad, "agents/good.md": "Be good.\n" });
  await b.skein("init");
  const tip = remote.tip();

  const { warnings } = await b.sync();

  expect(warnings).toHaveLength(Object.keys(bad).length);
  for (const path of Object.keys(bad)) expect(warnings.join("\n")).toContain(path.replace("/hello.md", ""));
  expect(await b.turns(id)).toEqual(["sound"]);
  expect(b.files()).toHaveLength(4);
  expect(b.read(".skein/agents/good.md")).toBe("Be good.\n");
  expect(["escape.md", ".skein/agents/link.md", ".skein/chat/hello.md"].filter(b.exists)).toEqual([]);
  expect(remote.tip()).toBe(tip);

  remote.plant({ "skein.yaml": "format: 3\n" });
  expect(await b.skein("sync")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("upgrade skein"),
  });
});

test("a session that holds what later became a known secret is held back", async () => {
  const { remote, clones } = await team({ clones: 1 });
  const [a] = clones;
  await a.say("the word is Xq7-plum-92-lantern");
  a.write(".env", "DB_PASSWORD=Xq7-plum-92-lantern\n");
  const { status, stdout, stderr } = await a.skein("sync", "--all", "--remote", "origin", "--yes");
  expect({ status, stderr }).toEqual({ status: 1, stderr: expect.stringContaining("was not sent") });
  expect(stdout + stderr + remote.allObjects()).not.toContain("plum");
});

test("code that left is reported though the record is refused, also from a worktree with a relative remote", async () => {
  const { box, remote, clones } = await team({ clones: 1 });
  const [a] = clones;
  a.git("remote", "set-url", "origin", "../remote.git");
  remote.addHook("update", 'test "$1" != refs/skein/state');
  const { session } = await a.ok("chat", "--isolate", "!touch made");
  const { path } = (await a.ok("worktree", "list"))[1];
  const args = ["sync", session, "--code", "--remote", "origin", "--yes", "--json"];
  const { status, stdout } = await box.start(args, { cwd: path }).done;
  expect([status, JSON.parse(stdout)]).toMatchObject([
    1,
    { status: "partial", pushed: [], code: [{ commits: 1 }] },
  ]);
  expect(remote.git("for-each-ref", "--format=%(refname)", "refs/skein")).toBe(
    JSON.parse(stdout).code[0].ref,
  );
});

test("a team's past is not unread in a new clone, and what comes later is", async () => {
  const [a, b] = (await team()).clones;
  const project = await openProject(a.root);
  for (let count = 0; count <= 100; count++)
    await writeSession(project, header("Old"), [turn("Hi", "Hello")]);
  project.close();
  await a.sync("--all");
  await b.sync("--pull");
  expect(await b.ok("session", "list", "--unread")).toEqual([]);

  const id = await a.say("news");
  await a.sync(id);
  await b.sync("--pull");
  expect(await b.ok("session", "list", "--unread")).toMatchObject([{ id }]);
});

test("a sync state that a power cut emptied shares nothing, and syncing can be taken up again", async () => {
  const { clones } = await team({ clones: 1 });
  const [a] = clones;
  const id = await a.say("start");
  await a.sync(id);
  await a.say("more", id);
  a.write(".git/skein/sync.json", "");
  expect((await a.sync()).pushed).toEqual([]);
  expect((await a.sync(id)).pushed).toMatchObject([{ id, entries: 1 }]);
});

test("a definition that stays here is named once, and in every preview", async () => {
  const [a] = (await team()).clones;
  await a.sync(await a.say("hello"));
  const kept = async (...args) => /Kept here: (.*)\. /.exec((await a.skein("sync", ...args)).stdout)?.[1];
  a.write(".skein/skein.yaml", "format: 2\nsetup: make\n");
  expect([await kept(), await kept()]).toEqual(["skein.yaml", undefined]);
  a.write(".skein/agents/mine.md", "Mine.\n");
  expect([await kept("--dry-run"), await kept()]).toEqual(["skein.yaml, agents/mine.md", "agents/mine.md"]);
});
