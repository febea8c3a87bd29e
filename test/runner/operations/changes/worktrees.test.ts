import { cpSync, readdirSync, renameSync, rmSync, symlinkSync, truncateSync } from "node:fs";
import { hostname } from "node:os";
import { expect, test } from "vitest";
import { refreshChangeSets } from "../../../../src/gitstore/changes/refresh-change-sets.js";
import { readSession } from "../../../../src/gitstore/sessions/read-session.js";
import { markUnfinished } from "../../../../src/gitstore/worktrees/registry.js";
import { commitChange } from "../../../../src/runner/operations/changes/commit.js";
import { mergeChange } from "../../../../src/runner/operations/changes/merge.js";
import { changeStatus } from "../../../../src/runner/operations/changes/status.js";
import { removeWorktree } from "../../../../src/runner/operations/changes/worktrees.js";
import { clearUnfinished } from "../../../../src/runner/operations/recovery/recover-checkouts.js";
import { sendMessage } from "../../../../src/runner/operations/sessions/send.js";
import { grantTrust, pendingTrust } from "../../../../src/runner/operations/trust.js";
import { newWorktree } from "../../../../src/runner/turn/new-worktree.js";
import { eventually } from "../../../support/sandbox.js";
import { ISOLATED, projectBox } from "../../../support/worktrees.js";

const SECRET = "sk-test-0000aaaa1111bbbb2222";

test("eight worktrees made at once from origin/main give eight branches and no configuration", async () => {
  const box = await projectBox();
  box.git("remote", "add", "origin", box.root);
  box.git("fetch", "--quiet");
  const config = box.read(".git/config");
  const made = await Promise.all(
    Array.from({ length: 8 }, () => box.json("worktree", "new", "--from", "origin/main")),
  );

  expect(new Set(made.map(({ path }) => box.at(path).git("branch", "--show-current"))).size).toBe(8);
  expect(box.git("branch", "--list", "skein/*").split("\n")).toHaveLength(8);
  expect(made.map(({ base }) => base)).toEqual(Array(8).fill("main"));
  expect(box.read(".git/config")).toBe(config);
});

test("a worktree that is finished while killed set-ups are being cleared stays", async () => {
  const box = await projectBox();
  const { id, path } = await newWorktree(box.project, { label: "fine", id: "zzzzzzzzzzzz" });
  const finish = markUnfinished(box.project.repo, id);
  const dead = JSON.stringify({ pid: process.pid, started: 1, host: hostname() });
  symlinkSync(dead, box.path(".git/skein/unfinished/kkkkkkkkkkkk"));

  const clearing = clearUnfinished(box.project);
  finish();
  await clearing;
  expect(box.exists(path)).toBe(true);
  expect(readdirSync(box.path(".git/skein/unfinished"))).toEqual([]);
});

test("removal refuses to lose a file, keeps commits on their branch, and spares everything else", async () => {
  const box = await projectBox();
  const [doomed, other] = [
    await box.chat(ISOLATED, "$ echo a > a"),
    await box.chat(ISOLATED, "$ echo b > b"),
  ];
  const { name, branch } = doomed.worktree;
  doomed.write("my notes.txt", "mine");
  await expect(removeWorktree(box.project, name)).rejects.toThrow("would lose my notes.txt");
  doomed.git("switch", "--quiet", "--detach");
  box.commit({ "my notes.txt": "mine" }, "Detached", doomed.worktree.path);
  await expect(removeWorktree(box.project, name)).rejects.toThrow("on no branch");
  doomed.git("switch", "--quiet", "-C", branch);

  expect(await removeWorktree(box.project, name)).toEqual({
    name,
    keptBranch: branch,
    sessions: [doomed.id],
  });
  expect(box.git("show", `${branch}:my notes.txt`)).toBe("mine");
  expect(await box.header(doomed)).toMatchObject({
    status: "archived",
    orphaned: expect.any(String),
    worktree: { name },
  });
  await expect(box.chat(doomed, "hi")).rejects.toMatchObject({ code: "session-orphaned" });
  box.git("branch", "-D", branch);
  await expect(removeWorktree(box.project, "main", { force: true })).rejects.toMatchObject({
    code: "main-checkout",
  });
  box.git("fsck", "--strict");
  expect([other.read("b"), other.git("status", "--porcelain")]).toEqual(["b\n", ""]);
});

test("a worktree removed behind skein's back orphans its sessions, the user's own too", async () => {
  const box = await projectBox();
  box.git("worktree", "add", "--quiet", "../mine");
  const [deleted, own] = [await box.chat(ISOLATED, "hi"), await box.chat({ worktree: "mine" }, "$ touch x")];
  expect(own.git("status", "--porcelain")).toBe("?? x");
  rmSync(deleted.worktree.path, { recursive: true });
  box.git("worktree", "remove", "--force", "../mine");
  await refreshChangeSets(box.project);

  for (const session of [deleted, own])
    expect(await box.header(session)).toMatchObject({ status: "archived", orphaned: expect.any(String) });
});

test("a moved repository is repaired, and a copy of it leaves the original's worktrees alone", async () => {
  const box = await projectBox();
  box.git("worktree", "add", "--quiet", "inner");
  const sessions = [await box.chat(ISOLATED, "$ echo a > a"), await box.chat({ worktree: "inner" }, "hi")];
  cpSync(box.root, box.path("../copy"), { recursive: true, verbatimSymlinks: true });
  await refreshChangeSets(await box.open(box.path("../copy")));
  expect(sessions[0].git("rev-parse", "--git-common-dir")).toBe(box.path(".git"));

  const moved = box.path("../moved here");
  renameSync(box.root, moved);
  const project = await box.open(moved);
  await refreshChangeSets(project);
  for (const { id } of sessions) {
    const result = await sendMessage(project, "!git rev-parse --git-common-dir", { session: id });
    expect(result.text).toBe(`${moved}/.git\n`);
    expect((await readSession(project, id)).header.status).toBe("active");
  }
});

test("a worktree that was moved away gets its sessions back when skein runs in it", async () => {
  const box = await projectBox();
  const session = await box.chat(ISOLATED, "hi");
  renameSync(session.worktree.path, box.path("../elsewhere"));
  await refreshChangeSets(box.project);
  await refreshChangeSets(await box.open(box.path("../elsewhere")));

  expect((await box.chat(session, "hi")).worktree.path).toBe(box.path("../elsewhere"));
});

test("isolated work starts from the base branch's tip, whatever is checked out", async () => {
  const box = await projectBox();
  box.commit({ merged: "" });
  box.write("dirty", "");
  box.git("switch", "--quiet", "--detach", "HEAD~");
  const detached = await newWorktree(box.project, { label: "Détaché" });
  box.git("switch", "--quiet", "--create", "wip");
  box.git("update-ref", "refs/remotes/origin/main", "main");
  await box.settings("base: origin/main");
  const configured = await newWorktree(box.project, { label: "state" });

  expect([detached, configured]).toMatchObject([
    { branch: "skein/detache", base: "main" },
    { branch: "skein/state-2", base: "main" },
  ]);
  for (const { path } of [detached, configured])
    expect(["merged", "dirty"].map(box.at(path).exists)).toEqual([true, false]);
  await expect(newWorktree(box.project, { label: "../x", exact: true })).rejects.toMatchObject({
    code: "invalid-name",
  });
  await expect(newWorktree(box.project, { label: "x", from: "--help" })).rejects.toMatchObject({
    code: "unknown-revision",
  });
});

test("the set-up command runs only once trusted, and its failure leaves nothing", async () => {
  const box = await projectBox();
  const trust = async () => grantTrust(box.project, await pendingTrust(box.project));
  const ran = async () => box.at((await newWorktree(box.project, { label: "w" })).path).exists("ready");
  await box.settings("setup: touch ready");
  expect([await ran(), box.warnings]).toEqual([false, [expect.stringContaining("not trusted")]]);
  await trust();
  expect(await ran()).toBe(true);

  await box.settings("setup: echo no such package; exit 3");
  await trust();
  await expect(newWorktree(box.project, { label: "broken" })).rejects.toThrow("no such package");
  expect(box.git("worktree", "list") + box.git("branch")).not.toContain("broken");
});

test("a link that set-up makes to the checkout's packages is nobody's work", async () => {
  const box = await projectBox({ files: { ".gitignore": "node_modules/\n" } });
  box.write("node_modules/a/index.js", "");
  await box.settings('setup: ln -s "$SKEIN_SOURCE/node_modules" node_modules');
  await grantTrust(box.project, await pendingTrust(box.project));
  const { id, worktree } = await box.chat(ISOLATED, "$ ls node_modules > found");

  expect(await mergeChange(box.project, id)).toMatchObject({ files: ["found"] });
  await removeWorktree(box.project, worktree.name);
  expect([box.read("found"), box.exists("node_modules/a/index.js"), box.warnings]).toEqual(["a\n", true, []]);
});

test("a worktree whose set-up was killed is cleared away, and frees its name", async () => {
  const box = await projectBox();
  await box.settings(`setup: test -e '${box.base}/begun' || { touch '${box.base}/begun'; sleep 60; }`);
  await grantTrust(box.project, await pendingTrust(box.project));
  const running = box.start(["worktree", "new", "half"]);
  await eventually(() => expect(box.exists("../begun")).toBe(true));
  expect(await box.json("worktree", "list")).toHaveLength(2);
  running.kill("SIGKILL");
  await running.done;

  expect(await box.json("worktree", "list")).toMatchObject([{ name: "main" }]);
  expect(await box.json("worktree", "new", "half")).toMatchObject({ branch: "skein/half" });
});

test("a worktree that was merged and removed long ago is forgotten, and its session still shows its work", async () => {
  const box = await projectBox();
  const { id, worktree } = await box.chat(ISOLATED, "$ echo a > a");
  await mergeChange(box.project, id);
  await removeWorktree(box.project, worktree.name);
  const file = `.git/skein/worktrees/${worktree.id}.json`;
  box.write(file, JSON.stringify({ ...JSON.parse(box.read(file)), orphaned: "2020-01-01T00:00:00.000Z" }));

  expect(await box.json("session", "list")).toMatchObject([{ fate: "merged" }]);
  expect(box.exists(file)).toBe(false);
  expect(await box.json("change", "status", id)).toMatchObject({ state: "merged", files: [{ path: "a" }] });
});

test("copied-in files and secrets reach no git object unless a person names them", async () => {
  const box = await projectBox();
  box.write(".env", `API_KEY=${SECRET}\n`);
  box.write("config/local.json", "{}");
  await box.settings("copy: [.env, 'config/*.json']");
  const session = await box.chat(ISOLATED, "$ cut -d= -f2 .env > leak.txt; echo fine > fine.txt");

  expect(session.git("ls-files").split("\n")).toEqual(["README.md", "fine.txt"]);
  expect(session.read("config/local.json")).toBe("{}");
  expect(box.allObjects()).not.toContain(SECRET);
  expect(box.warnings).toEqual([expect.stringContaining("leak.txt holds a secret")]);
  await expect(mergeChange(box.project, session.id)).rejects.toThrow("leak.txt");
  expect(await commitChange(box.project, session.id, { paths: ["leak.txt"] })).toMatchObject({
    files: ["leak.txt"],
  });

  session.write(".env", "API_KEY=another\n");
  await expect(removeWorktree(box.project, session.worktree.name)).rejects.toThrow(/would lose \.env$/);
});

test("a huge new file is neither snapshotted nor committed", async () => {
  const box = await projectBox();
  const session = await box.chat(ISOLATED, "hi");
  session.write("dump.bin", "");
  truncateSync(session.path("dump.bin"), 50e9);
  await box.chat(session, "$ echo a > a");

  expect(session.git("status", "--porcelain")).toBe("?? dump.bin");
  expect((await readSession(box.project, session.id)).entries.at(-1).files).toEqual(["a"]);
  expect(box.warnings).toEqual([expect.stringContaining("dump.bin is over 20 MB")]);
});

test("the work of a killed turn is committed when it is recovered", async () => {
  const box = await projectBox();
  const session = await box.chat(ISOLATED, "hi");
  const running = box.start(["chat", "-s", session.id, "$ echo a > a; sleep 60"]);
  await eventually(() => expect(session.read("a")).toBe("a\n"));
  running.kill("SIGKILL");
  await running.done;

  expect((await readSession(await box.open(), session.id)).entries.at(-1)).toMatchObject({
    status: "interrupted",
    commit: session.git("rev-parse", "HEAD"),
  });
  expect(session.git("show", "HEAD:a")).toBe("a");
});

test("submodules are filled in from this checkout, and their commits are not lost", async () => {
  const box = await projectBox();
  box.git("clone", "--quiet", ".", "../library");
  box.git(
    "-c",
    "protocol.file.allow=always",
    "submodule",
    "--quiet",
    "add",
    box.path("../library"),
    "vendor/a lib",
  );
  box.git("commit", "--quiet", "--message=Add a submodule");
  rmSync(box.path("../library"), { recursive: true });
  const config = box.read(".git/config");
  const session = await box.chat(ISOLATED, "$ cp 'vendor/a lib/README.md' copy.md");
  expect(await changeStatus(box.project, session.id)).toMatchObject({
    files: [{ path: "copy.md" }],
    uncommitted: [],
  });
  expect(await mergeChange(box.project, session.id)).toMatchObject({ files: ["copy.md"] });
  await removeWorktree(box.project, session.worktree.name);

  const inside = await box.chat(ISOLATED, "$ cd 'vendor/a lib' && git commit --allow-empty -m Inside");
  await expect(removeWorktree(box.project, inside.worktree.name)).rejects.toThrow(
    "commits in the submodule vendor/a lib",
  );
  expect(box.read(".git/config")).toBe(config);
});

test("a session continues in another clone once its commits are there", async () => {
  const box = await projectBox();
  box.git("clone", "--quiet", "--no-local", ".", "../other");
  const session = await box.chat(ISOLATED, "$ echo a > a");
  const other = box.at(box.path("../other"));
  other.git("fetch", "--quiet", "origin", "refs/skein/state:refs/skein/state");
  other.git("branch", session.worktree.branch);
  const project = await box.open(other.path("."));
  const send = () => sendMessage(project, "!cat a", { session: session.id });
  await expect(send()).rejects.toMatchObject({ code: "worktree-gone" });
  other.git("fetch", "--quiet");

  expect((await send()).text).toBe("a\n");
  expect(other.git("rev-parse", session.worktree.branch)).toBe(other.git("rev-parse", "main"));
  await removeWorktree(project, session.worktree.id);
  await refreshChangeSets(project);
  expect((await readSession(project, session.id)).header.status).toBe("active");
});
