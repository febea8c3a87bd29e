import { expect, test } from "vitest";
import { call } from "../support/sandbox.js";
import { lastMessage, team } from "../support/team.js";

/** Writes the file that the message names, as `NAME=CONTENT`. */
const writer = (body) => {
  const [, file_path, content] = /(\S+)=(\S+)/.exec(lastMessage(body));
  return body.messages.at(-1).role === "tool" ? "written" : call("write", { file_path, content });
};

const RELEASE = `worktree: new
nodes:
  build:
    prompt: write built.txt=built-by-a
  ship:
    kind: approval
    needs: [build]
  announce:
    needs: [ship]
    run: cat built.txt && echo "$GIT_AUTHOR_NAME" >> "$SHIPPED"
`;

test("one clone starts a run, one approves it and one finishes it", async () => {
  const { box, remote, clones } = await team({
    clones: 3,
    replies: writer,
    files: { "release.yaml": RELEASE },
    http: true,
  });
  const [a, b, c] = clones;
  box.env.SHIPPED = box.path("shipped");
  const started = await a.skein("run", "release.yaml", "--json");
  expect(started.status).toBe(3);
  const { id } = JSON.parse(started.stdout);

  expect((await a.sync(id)).pushed.map(({ kind }) => kind).sort()).toEqual(["run", "session"]);
  await b.sync("--pull");
  expect((await b.skein("run", "approve", id, "ship")).stderr).toContain("not in this clone");
  expect((await b.skein("run", "resume", id, "--take")).stderr).toContain("sync --code");
  expect((await a.sync("--code")).code).toMatchObject([{ commits: 1 }]);
  await b.sync();
  expect(JSON.parse((await b.skein("run", "approve", id, "ship", "--json")).stdout).status).toBe("waiting");
  await b.sync();
  const [owner] = await Promise.all([a.skein("sync"), c.sync("--pull")]);
  expect(owner.stdout).toContain(`A gate of run ${id} was decided`);
  expect((await a.skein("status")).stdout).toMatch(/has approved it.*\n +skein run resume /);
  expect((await b.skein("status")).stdout).toContain("the run's owner has yet to act");
  expect((await c.skein("run", "resume", id)).stderr).toContain("--take");
  expect(box.exists("shipped")).toBe(false);

  const tip = remote.tip();
  const finished = await c.ok("run", "resume", id, "--take");
  expect(finished).toMatchObject({ status: "succeeded", nodes: { announce: { output: "built-by-a" } } });
  expect(remote.tip()).toBe(tip);
  // All that the takeover pushed is one commit, with no parent and no file.
  const lease = `refs/skein/owners/${id}/${id}`;
  expect(remote.git("rev-list", "--count", lease)).toBe("1");
  expect(remote.git("ls-tree", lease)).toBe("");
  // Neither has heard of the takeover yet.
  for (const late of [b.skein("run", "resume", id, "--take"), a.skein("run", "resume", id)])
    expect(await late).toMatchObject({ status: 1, stderr: expect.stringContaining("has taken run") });
  expect(box.read("shipped")).toBe("Author c\n");

  await c.sync("--code");
  await a.sync();
  expect((await a.ok("run", "show", id)).status).toBe("succeeded");
  expect(remote.git("for-each-ref", "--format=%(refname)", "refs/heads", "refs/tags")).toBe(
    "refs/heads/main",
  );

  const { deleted, copies } = await a.ok("session", "delete", "--purge", id);
  expect(deleted.map(({ kind }) => kind)).toEqual(["run", "session"]);
  expect(copies.map(({ name }) => name)).toContainEqual(
    expect.stringMatching(/^refs\/skein\/code\/\w+ on the remote$/),
  );
  await a.sync();
  expect(remote.git("log", "--patch", "skein/state")).not.toContain("built-by-a");
});

test("an owner that went on without syncing is told what ran twice, and each clone's logs are kept", async () => {
  const nodes = {
    gate: { kind: "approval" },
    ship: { needs: "gate", run: 'seq 1000 >&2; echo "by $GIT_AUTHOR_NAME" >&2; echo "$MY_TOKEN"' },
    again: { kind: "approval", needs: "ship" },
    use: { needs: "again", stdin: "${{ nodes.ship.output }}", run: "cat" },
  };
  const { clones } = await team({
    files: { "flow.yaml": JSON.stringify({ worktree: "current", nodes }) },
    env: { MY_TOKEN: "made-up-value-0001" },
  });
  const [a, b] = clones;
  const { id } = JSON.parse((await a.skein("run", "flow.yaml", "--json")).stdout);
  await a.sync(id);
  expect((await a.skein("run", "approve", id)).stderr).toContain(`run ${id} is shared: \`skein sync\` now`);
  await b.sync();
  await b.skein("run", "resume", id, "--take");
  await b.skein("run", "approve", id);
  expect((await b.skein("sync")).stderr).toBe("");

  for (const clone of [a, b]) {
    expect((await clone.skein("sync")).stderr.match(/it also ran [^.]*/g)).toEqual([
      "it also ran ship, again, so check for work done twice",
    ]);
    expect((await clone.skein("run", "logs", id, "ship")).stdout).toContain("by Author b");
    const logs = clone.files().filter((path) => path.endsWith(".log"));
    expect(logs.map((path) => /by .*/.exec(clone.show(path))[0]).sort()).toEqual([
      "by Author a",
      "by Author b",
    ]);
  }
  // The raw output that is in this clone is not that of the attempt that counts.
  await a.skein("run", "resume", id, "--take");
  const { use } = JSON.parse((await a.skein("run", "approve", id, "--json")).stdout).nodes;
  expect(use).toMatchObject({ status: "failed", reason: expect.stringContaining("known only redacted") });
});

test("a run whose taker never syncs can be taken by force", async () => {
  const files = { "gate.yaml": "worktree: current\nnodes:\n  gate: { kind: approval }\n" };
  const { clones } = await team({ files });
  const [a, b] = clones;
  const { id } = JSON.parse((await a.skein("run", "gate.yaml", "--json")).stdout);
  await a.sync(id);
  await b.sync();
  expect(await b.skein("run", "resume", id, "--take")).toMatchObject({
    status: 3,
    stderr: expect.stringContaining("Pulling from origin"),
  });

  expect((await a.skein("run", "approve", id, "gate")).stderr).toContain("--take --force");
  expect((await a.skein("run", "resume", id, "--take", "--force")).status).toBe(3);
  expect((await a.ok("run", "approve", id, "gate")).status).toBe("succeeded");
});

test("an isolated session goes to another machine and back, and code with a secret does not", async () => {
  const { box, remote, clones } = await team({ replies: writer });
  const [a, b] = clones;
  const { session: id } = await a.ok("chat", "--isolate", "one.txt=1");
  await a.sync(id, "--code");
  await b.sync();
  await b.say("two.txt=2", id);
  await b.sync("--code");
  await a.sync();
  await a.say("three.txt=3", id);
  const { worktreePath, branch } = await a.ok("session", "show", id);
  expect(a.git("ls-tree", "--name-only", branch)).toBe("README.md\none.txt\nthree.txt\ntwo.txt");

  const commit = (text) => {
    box.write(`${worktreePath}/settings.txt`, text);
    box.git("-C", worktreePath, "add", "settings.txt");
    box.git("-C", worktreePath, "commit", "--quiet", "--message=Change settings");
  };
  commit("url = postgres://app:Zr8kP2mQx71v@db.example.com/app\n");
  commit("url = from the environment\n");
  expect(await a.skein("sync", "--code")).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/settings.txt in commit \w+ holds a secret/),
  });

  box.git("-C", worktreePath, "reset", "--quiet", "--hard", "HEAD~2");
  await a.ok("chat", "--worktree", branch.replace("skein/", ""), "unshared.txt=4");
  expect(await a.skein("sync", "--code")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("which is not shared"),
  });
  expect(remote.allObjects()).not.toMatch(/Zr8kP2mQx71v|unshared.txt/);
});
