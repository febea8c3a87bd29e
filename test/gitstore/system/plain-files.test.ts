import { spawnSync } from "node:child_process";
import { mkdirSync, rmSync, symlinkSync, utimesSync } from "node:fs";
import { hostname } from "node:os";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { call, sandbox } from "../../support/sandbox.js";
import { workflowBox } from "../../support/workflows.js";

const SECRET = "sk-test-0000aaaa1111bbbb2222";
const GATE = { nodes: { ship: { kind: "approval" }, after: { needs: "ship", run: "echo shipped" } } };
const NO_LINKS = `require("fs").linkSync = () => { throw Object.assign(new Error(), { code: "EPERM" }); };`;
const oddFiles = (box) => box.git("-c", "alias.odd=!find . ! -type f ! -type d", "odd");
const markerIn = async (box) => /\[secret:\w+\]/.exec((await box.skein("chat", "!cat .env")).stdout)[0];
const linkAt = (box, name, target) => {
  mkdirSync(dirname(box.path(`.git/skein/${name}`)), { recursive: true });
  symlinkSync(target, box.path(`.git/skein/${name}`));
};

test("test runners, find, cp and tar pass through a checkout, during a turn and after it", async () => {
  const tools = `'${process.execPath}' --test --test-reporter=tap | grep -E '^# (pass|fail)' && find -L . >/dev/null &&
    rm -rf ../copy && cp -RL . ../copy && tar -chf ../copy.tar . && find . ! -type f ! -type d && echo fine`;
  const files = { "a.test.js": 'require("node:test")("a", () => {});\n' };
  const box = await workflowBox({ nodes: { "a-test": { run: "true" } } }, { files });
  box.write(".env", `API_KEY=${SECRET}\n`);
  await markerIn(box);
  await box.run(box.file);
  await box.skein("report");
  box.server.script = [call("bash", { command: tools }), "Done."];
  await box.skein("chat", "Test it");
  const expected = "# pass 1\n# fail 0\nfine\n";
  expect(box.server.requests.at(-1).messages.at(-1).content).toBe(expected);
  const after = spawnSync("sh", ["-c", tools], { cwd: box.root, env: box.env, encoding: "utf8" });
  expect(after).toMatchObject({ stdout: expected, stderr: "" });
});

test("a clone with the symlinks of 0.1 is mended by any command, and keeps its runs and markers", async () => {
  const box = await workflowBox(GATE);
  box.write(".env", `API_KEY=${SECRET}\n`);
  const marker = await markerIn(box);
  const { id } = await box.run(box.file);
  rmSync(box.path(".git/skein/plain-files"));
  for (const name of ["clone", "salt"]) {
    linkAt(box, name, box.read(`.git/skein/${name}.txt`));
    rmSync(box.path(`.git/skein/${name}.txt`));
  }
  const dead = JSON.stringify({ pid: spawnSync("true").pid, started: 0, host: hostname() });
  const locks = ["watcher.lock", `live/runs/${id}.owner`, "writers/main/kkkkkkkkkkkk", "unfinished/merge-k"];
  for (const name of locks) linkAt(box, name, dead);

  await box.skein("session", "list");
  expect(oddFiles(box)).toBe("");
  expect(box.read(".git/skein/watcher.lock")).toBe(dead);
  expect(await markerIn(box)).toBe(marker);
  expect((await box.run("approve", id)).nodes.after.output).toBe("shipped");
});

test("the symlink of a living owner is respected, and mended once it is let go", async () => {
  const box = await sandbox();
  const owner = { pid: process.pid, started: Date.now(), host: hostname() };
  linkAt(box, "watcher.lock", JSON.stringify(owner));
  expect((await box.skein("watch")).stderr).toContain(`process ${process.pid} is already watching`);
  rmSync(box.path(".git/skein/watcher.lock"));
  linkAt(box, "writers/main.lock", JSON.stringify({ ...owner, pid: spawnSync("true").pid }));
  await box.skein("session", "list");
  expect(oddFiles(box)).toBe("");
});

test("a lock or an id that a power cut emptied holds nothing up", async () => {
  const box = await workflowBox({ nodes: { a: { run: "true" } } });
  for (const name of ["record.lock", "clone.txt"]) {
    box.write(`.git/skein/${name}`, "");
    utimesSync(box.path(`.git/skein/${name}`), 0, 0);
  }
  expect((await box.run(box.file)).exit).toBe(0);
  expect(box.read(".git/skein/clone.txt")).toMatch(/^[k-z]{12}$/);
});

test("without hard links, racing processes still take turns and agree on the clone's id", async () => {
  const box = await workflowBox(GATE);
  box.write("../no-links.cjs", NO_LINKS);
  box.env.NODE_OPTIONS = `--require=${box.base}/no-links.cjs`;
  const runs = await Promise.all([1, 2, 3].map(() => box.run(box.file)));
  const approved = await Promise.all(runs.map(({ id }) => box.run("approve", id)));
  expect(approved.map(({ exit }) => exit)).toEqual([0, 0, 0]);
});

test("without hard links, a worktree of the user's own still gets its id", async () => {
  const box = await sandbox();
  box.write("../no-links.cjs", NO_LINKS);
  box.env.NODE_OPTIONS = `--require=${box.base}/no-links.cjs`;
  box.git("worktree", "add", "--quiet", "../side");
  const result = await box.start(["chat", "!echo here"], { cwd: "../side" }).done;
  expect(result).toMatchObject({ status: 0, stdout: expect.stringContaining("here") });
});
