import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { replaceBubblewrap, SANDBOX_WORKS } from "../support/bubblewrap.js";
import { fleet, HELD, tries } from "../support/fleet.js";
import { call, eventually } from "../support/sandbox.js";
import { lastMessage, outcomes } from "../support/workflows.js";

const TOKEN = "zq81-worker-only-secret-4471";

test("commits, outputs and artifacts go to a worker and come back, and leave nothing in the queue or the clone", async () => {
  const box = await fleet({
    inputs: { word: { default: "${{ not an expression" } },
    nodes: {
      here: {
        "runs-on": "local",
        run: 'echo owner > made.txt; echo given > "$SKEIN_ARTIFACTS/in"; echo plan',
      },
      there: {
        needs: "here",
        env: { PLAN: "${{ nodes.here.output }}", IN: "${{ run.artifacts }}/in" },
        stdin: "${{ inputs.word }}",
        run: `echo "$(cat made.txt unpushed.txt "$IN" -) $PLAN $SKEIN_WORKER" > result.txt
          printf '#!/bin/sh\\necho tool-ran\\n' > "$SKEIN_ARTIFACTS/tool"; chmod +x "$SKEIN_ARTIFACTS/tool"; rm "$IN"
          seq 30000`,
      },
      back: {
        needs: "there",
        "runs-on": "local",
        stdin: "${{ nodes.there.output }}",
        run: 'test ! -e "$SKEIN_ARTIFACTS/in"; "$SKEIN_ARTIFACTS/tool"; grep -c .',
      },
    },
  });
  const worker = await box.worker("one");
  const refs = worker.git("for-each-ref");
  box.write("unpushed.txt", "unpushed\n");
  box.git("add", ".");
  box.git("commit", "--message=Only here");

  const run = await box.run(box.file);
  expect(run).toMatchObject({ exit: 0, stderr: "" });
  expect(tries(run.nodes.there)).toEqual(["succeeded on one"]);
  expect(run.nodes.back.output).toBe("tool-ran\n30000");
  expect(box.git("show", `${run.branch}:result.txt`)).toBe(
    "owner\nunpushed\ngiven\n${{ not an expression plan one",
  );
  expect((await box.skein("run", "show", run.id)).stdout).toContain("worker one");
  expect(box.redis.jobs()).toEqual([]);
  expect(box.redis.dump()).not.toMatch(/29999|not an expression|result\.txt/);

  worker.kill("SIGINT");
  expect(await worker.done).toMatchObject({ status: 0, stderr: "" });
  expect(worker.stdout).toContain(
    `› there of run ${run.id}, attempt 2\n✓ there of run ${run.id}, attempt 2: succeeded`,
  );
  expect(worker.git("for-each-ref")).toBe(refs);
  expect(worker.git("worktree", "list").split("\n")).toHaveLength(1);
  expect(readdirSync(join(worker.home, ".local/share/skein/artifacts"))).toEqual([]);
});

test("a revised agent carries on its session on another worker, with that worker's key, and all of it is in the owner's record", async () => {
  const box = await fleet(
    {
      nodes: {
        build: { prompt: "Write the file." },
        gate: { needs: "build", kind: "approval", revise: "build" },
        review: { needs: "gate", kind: "review" },
      },
    },
    {
      provider: { apiKeyEnv: "MODEL_KEY" },
      replies: [
        call("bash", { command: "echo first > a.txt; echo $MODEL_KEY" }),
        "Wrote it.",
        call("delegate", { tasks: [{ prompt: "Add a line." }] }),
        call("bash", { command: "echo second >> a.txt" }),
        "Added.",
        "Revised.",
        '{"verdict": "pass", "findings": []}',
      ],
    },
  );
  const first = await box.worker("one", { env: { MODEL_KEY: TOKEN } });
  const { id, exit } = await box.run(box.file);
  expect(exit).toBe(3);
  first.kill("SIGINT");
  await first.done;
  const second = await box.worker("two", { env: { MODEL_KEY: "key-of-the-second-worker" } });
  await box.run("reject", id, "--comment", "Add a second line");
  const run = await box.run("approve", id);

  expect(run).toMatchObject({ exit: 0, stderr: "" });
  expect(tries(run.nodes.build)).toEqual(["succeeded on one", "succeeded on two"]);
  const [{ session }, revision] = run.nodes.build.attempts;
  expect(revision.session).toBe(session);
  expect(JSON.stringify(box.server.requests[2].messages)).toMatch(
    /Write the file.*Wrote it.*Add a second line/,
  );
  expect(box.server.headers[2].authorization).toBe("Bearer key-of-the-second-worker");
  expect(lastMessage(box.server.requests[6])).toContain("+first\n+second");
  expect(run.usage.total).toBeGreaterThan(0);

  const sessions = await box.json("session", "list", "--hidden");
  expect(sessions.map(({ worktree }) => worktree)).toEqual(Array(3).fill(run.worktree));
  expect((await box.skein("session", "show", session)).stdout).toMatch(/Wrote it.*Revised/s);
  const blame = await box.start(["blame", "a.txt"], { cwd: run.worktreePath }).done;
  expect(blame.stdout).toContain(session.slice(0, 4));
  expect(box.allObjects()).not.toContain(TOKEN);
  expect(second.git("for-each-ref", "refs/skein")).toBe("");
  box.git("fsck", "--strict");
});

test("parallel work is merged, and a conflict blocks its node with the files named until it is resumed", async () => {
  const meet = 'echo x >> "$OUT/met"; until [ "$(wc -l < "$OUT/met")" -ge 5 ]; do sleep 0.05; done';
  const tally = { run: `${meet}; echo $SKEIN_NODE >> "$SKEIN_ARTIFACTS/tally"` };
  const edit = { run: `${meet}; echo $SKEIN_NODE >> README.md` };
  const box = await fleet({
    nodes: { a: edit, b: edit, c: { run: `${meet}; touch c.txt` }, d: tally, e: tally },
  });
  await Promise.all([box.worker("one", { slots: 3 }), box.worker("two", { slots: 2 })]);

  const run = await box.run(box.file);
  expect(run).toMatchObject({ exit: 3, status: "blocked", statuses: { c: "succeeded" } });
  const reasons = Object.values(run.nodes).flatMap(({ status, reason }) =>
    status === "blocked" ? reason : [],
  );
  expect(reasons).toEqual([
    expect.stringContaining("in README.md"),
    expect.stringContaining("in the artifact tally"),
  ]);
  expect(box.git("show", `${/refs\/skein\/\S+\d/.exec(reasons[0])[0]}:README.md`)).toMatch(/^# demo\n[ab]$/);

  expect(await box.run("resume", run.id)).toMatchObject({ exit: 0 });
  expect(box.git("show", `${run.branch}:README.md`).split("\n").sort()).toEqual(["# demo", "a", "b"]);
  expect(box.git("ls-tree", "--name-only", run.branch)).toContain("c.txt");
  expect(box.read(join(box.home, ".local/share/skein/artifacts", run.id, "tally"))).toMatch(
    /^(d\ne|e\nd)\n$/,
  );
});

test("a node says which label it waits for, its log streams, and doctor shows the queue", async () => {
  const box = await fleet({ nodes: { job: { run: HELD } } });
  await box.worker("other", { labels: ["small"] });
  const owner = box.begin();
  await eventually(() => expect(owner.stderr).toContain("start one with `skein worker --label far`"));
  const id = await box.latestRun();
  expect((await box.skein("run", "show", id)).stdout).toContain(
    "waits for the label far, which no worker has",
  );
  expect((await box.skein("doctor")).stdout).toMatch(
    /1 worker: other \(small; 0 of 1 slot busy\).*no worker has the label far/s,
  );

  const logs = box.start(["run", "logs", id, "--follow"]);
  await box.worker("one", { labels: ["small", "FAR"] });
  await eventually(() => expect(logs.stdout).toContain("begun"));
  expect((await box.skein("run", "show", id)).stdout).toMatch(/job +command +running +on one/);
  box.touch("go");
  expect(await owner.ended()).toMatchObject({ exit: 0 });
  expect((await logs.done).stdout).toBe("== job attempt 1\nbegun\nfinished\n");
});

test("a worker's slots are shared by its labels, and each attempt finds only its own commit's files", async () => {
  const run = 'mkdir "$OUT/alone"; test ! -e .env; cp "$OUT/env" .env; sleep 0.2; rmdir "$OUT/alone"';
  const nodes = { a: { foreach: [1, 2, 3], run }, b: { slice: "s", foreach: [1, 2, 3], run } };
  const box = await fleet({ slices: { s: { "runs-on": "big", worktree: "new" } }, nodes });
  box.write(`${box.env.OUT}/env`, `DEPLOY_TOKEN=${TOKEN}`);
  await box.worker("one", { labels: ["far", "big"] });
  expect(await box.run(box.file)).toMatchObject({ exit: 0, nodes: { b: { runsOn: "big" } } });
});

test("a worker may run in the owner's own clone", async () => {
  const box = await fleet(
    { nodes: { a: { prompt: "One." }, b: { needs: "a", continues: "a", prompt: "Two." } } },
    { replies: [call("write", { path: "a.txt", content: "a" }), "Did one.", "Did two."] },
  );
  await box.worker("one", { cwd: box.root });
  const run = await box.run(box.file);
  expect(run).toMatchObject({ exit: 0, stderr: "" });
  expect(await box.json("session", "list", "--hidden")).toMatchObject([
    { worktree: run.worktree, messages: 4 },
  ]);
  expect(box.git("show", `${run.branch}:a.txt`)).toBe("a");
});

test("commands for a session that is on a worker say so, whether it is new or carried on", async () => {
  const hold = (name) => call("bash", { command: `until [ -e "$OUT/${name}" ]; do sleep 0.05; done` });
  const box = await fleet(
    { nodes: { a: { prompt: "One." }, b: { needs: "a", continues: "a", prompt: "Two." } } },
    { replies: [hold("a"), "Did one.", hold("b"), "Did two."] },
  );
  await box.worker("one");
  const owner = box.begin();
  for (const node of ["a", "b"]) {
    const [run, session] = await eventually(async () => {
      const { id, nodes } = await box.json("run", "show", await box.latestRun());
      return [id, nodes[node].attempts[0].session.slice(0, 6)];
    });
    for (const [verb, ...words] of [["steer", "See @README.md"], ["attach"], ["stop"]]) {
      const { status, stderr } = await box.skein("session", verb, session, ...words);
      expect(status).toBe(1);
      expect(stderr).toContain(`is on the worker one until node ${node} of run ${run} ends`);
      expect(stderr).toContain(`skein run logs ${run} ${node} --follow`);
    }
    box.touch(node);
  }
  expect(await owner.ended()).toMatchObject({ exit: 0 });
});

test("cancel and timeout stop the command on the worker", async () => {
  const run = 'echo $$ >> "$OUT/pids"; exec sleep 600';
  const box = await fleet({ nodes: { slow: { run, timeout: "1s" }, endless: { run } } });
  const worker = await box.worker("one", { slots: 2 });
  const owner = box.begin();
  await box.until("pids", 2);
  await eventually(() => expect(owner.stderr).toContain("timed out after 1"));
  await box.skein("run", "cancel", await box.latestRun());

  const { nodes } = await owner.ended();
  expect([...tries(nodes.slow), ...tries(nodes.endless)]).toEqual(["timed-out on one", "cancelled on one"]);
  for (const pid of box.lines("pids")) expect(() => process.kill(Number(pid), 0)).toThrow();
  expect(worker.stdout).toContain(": cancelled after");
  expect(box.redis.jobs()).toEqual([]);
});

test("what agents spend together stops them all, starts no queued job, and resumes in the same sessions", async () => {
  let isHeld = true;
  const replies = () => ({
    ...(isHeld ? call("bash", { command: "sleep 600" }) : { text: "Done." }),
    usage: { input: 600, output: 0 },
  });
  const agent = { prompt: "Work." };
  const box = await fleet(
    { policy: { budget: "1k tokens" }, nodes: { a: agent, b: agent, c: agent } },
    { replies },
  );
  await Promise.all([box.worker("one"), box.worker("two")]);

  const paused = await box.run(box.file);
  expect(paused).toMatchObject({ status: "paused", usage: { total: 1200 } });
  expect(Object.values(paused.nodes).flatMap(outcomes).sort()).toEqual([
    "interrupted",
    "interrupted",
    "superseded",
  ]);
  isHeld = false;
  const run = await box.run("resume", paused.id, "--budget", "1m tokens");
  expect(run).toMatchObject({ exit: 0, usage: { total: 3000 } });
  expect(await box.json("session", "list", "--hidden")).toHaveLength(3);
});

test("no secret goes through the queue, in either direction", async () => {
  const box = await fleet({
    inputs: { token: {} },
    nodes: {
      given: { inputs: ["token"], run: "true" },
      printed: { run: 'echo "$DEPLOY_TOKEN" | tee "$SKEIN_ARTIFACTS/key"' },
      written: { run: 'echo "$DEPLOY_TOKEN" > key.txt' },
      committed: {
        run: 'echo "$DEPLOY_TOKEN" > k.txt; git add .; git -c user.name=a -c user.email=a@b commit -qm K',
      },
    },
  });
  await box.worker("one", { env: { DEPLOY_TOKEN: TOKEN } });
  box.env.OWNERS_TOKEN = "xw92-owner-only-secret-1138";
  const { nodes, stderr } = await box.run(box.file, "--input", `token=${box.env.OWNERS_TOKEN}`);

  expect(nodes.given.reason).toContain("INPUT_TOKEN holds a secret, and no secret goes through the queue");
  expect(nodes.printed.status).toBe("succeeded");
  expect(stderr).toContain("one: the artifact key is not sent: it holds a secret");
  expect(nodes.written.reason).toContain("its work cannot leave the worker: key.txt holds a secret");
  expect(nodes.committed.reason).toMatch(/k.txt in commit \w+ holds a secret/);
  expect(box.allObjects()).not.toContain(TOKEN);
});

test("commits over the cap are refused with what to do", async () => {
  const run = "for n in 1 2 3 4; do head -c 17000000 /dev/urandom > $n.bin; done";
  const box = await fleet({ nodes: { big: { run, retries: 1 } } });
  await box.worker("one");
  const { nodes } = await box.run(box.file);
  expect(nodes.big.attempts).toMatchObject([
    { status: "failed", reason: expect.stringContaining("are over 64 MB") },
  ]);
});

test.runIf(SANDBOX_WORKS)(
  "the worker's sandbox holds its agents, which can write artifacts and lack the queue's login",
  async () => {
    const command = 'echo "[$LOGIN]" > "$SKEIN_ARTIFACTS/note"; echo out > "$HOME/outside"; touch inside';
    const box = await fleet(
      {
        nodes: {
          agent: { prompt: "Work." },
          read: { needs: "agent", sandbox: "strict", run: 'cat inside "$SKEIN_ARTIFACTS/note"' },
        },
      },
      {
        replies: [call("bash", { command }), "Done."],
        env: { LOGIN: "sesame" },
        redisArgs: () => ["--requirepass", "sesame"],
        queue: (port) => ({ url: `redis://:\${LOGIN}@127.0.0.1:${port}` }),
      },
    );
    const worker = await box.worker("one", { config: { sandbox: undefined } });
    expect(await box.run(box.file)).toMatchObject({ exit: 0, nodes: { read: { output: "[]" } } });
    expect(box.exists(join(worker.home, "outside"))).toBe(false);
  },
);

test.runIf(process.platform === "linux")(
  "a worker's agent runs no command where there is no sandbox",
  async () => {
    const replies = [call("bash", { command: 'touch "$OUT/ran"' }), "Done."];
    const box = await fleet({ nodes: { agent: { prompt: "Work." } } }, { replies });
    replaceBubblewrap(box);
    await box.worker("one", { config: { sandbox: undefined } });
    const { exit, nodes } = await box.run(box.file);
    expect([exit, box.exists(join(box.env.OUT, "ran"))]).toEqual([1, false]);
    expect(JSON.stringify(nodes.agent)).toContain("a worker needs a sandbox");
  },
);
