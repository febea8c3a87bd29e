import { chmodSync, statSync } from "node:fs";
import { expect, test } from "vitest";
import { blame } from "../../../../src/runner/operations/changes/blame.js";
import { mergeChange } from "../../../../src/runner/operations/changes/merge.js";
import { changeStatus } from "../../../../src/runner/operations/changes/status.js";
import { abortUpdate, updateChange } from "../../../../src/runner/operations/changes/update.js";
import { removeWorktree } from "../../../../src/runner/operations/changes/worktrees.js";
import { eventually } from "../../../support/sandbox.js";
import { ISOLATED, numbered, projectBox, setLine } from "../../../support/worktrees.js";

async function withWork() {
  const box = await projectBox({
    files: { "a.txt": numbered(), "b.txt": "b\n", ".gitignore": "*.log\n.hooks\n" },
  });
  const session = await box.chat(ISOLATED, setLine("a.txt", 2, "second line"), "$ echo new file > new.txt");
  const hook = (name, script) => {
    box.write(`.hooks/${name}`, `#!/bin/sh\n${script}\n`);
    chmodSync(box.path(`.hooks/${name}`), 0o755);
    box.git("config", "core.hooksPath", ".hooks");
  };
  const state = async () => (await changeStatus(box.project, session.id)).state;
  return { box, session, hook, state, merge: (options) => mergeChange(box.project, session.id, options) };
}

test("a merge goes through the user's hooks and signing, and a refusal changes nothing", async () => {
  const { box, hook, merge, state } = await withWork();
  hook("commit-msg", 'grep -q "^fix:" "$1" || { echo "needs a type" >&2; exit 1; }');
  await expect(merge()).rejects.toThrow("needs a type");
  await expect(merge({ squash: false })).rejects.toThrow("needs a type");
  expect([
    box.git("status", "--porcelain"),
    box.exists(".git/MERGE_HEAD"),
    box.exists(".git/SQUASH_MSG"),
    await state(),
  ]).toEqual(["", false, false, "open"]);

  box.write(
    "../signer",
    '#!/bin/sh\ncat >/dev/null; printf "\\n[GNUPG:] SIG_CREATED \\n" >&2; printf -- "-----BEGIN PGP SIGNATURE-----\\n"\n',
  );
  chmodSync(box.path("../signer"), 0o755);
  box.git("config", "gpg.program", box.path("../signer"));
  box.git("config", "commit.gpgSign", "true");
  await merge({ message: "fix: two" });
  expect(box.git("log", "--format=%s")).toBe("fix: two\nStart");
  expect(box.git("cat-file", "commit", "HEAD")).toContain("gpgsig");
});

test("an edit or an ignored file in the way changes nothing, even one that git is told to overlook", async () => {
  const { box, session, merge } = await withWork();
  await box.chat(session, "$ echo theirs > keep.log; git add --force keep.log");
  box.git("update-index", "--assume-unchanged", "a.txt");
  for (const name of ["a.txt", "b.txt", "keep.log"]) box.write(name, "mine");

  await expect(merge()).rejects.toThrow("uncommitted changes to a.txt, keep.log;");
  expect(["a.txt", "b.txt", "keep.log"].map(box.read)).toEqual(["mine", "mine", "mine"]);
});

test("a base that is not checked out is merged aside, hooks included", async () => {
  const { box, hook, merge } = await withWork();
  box.git("switch", "--quiet", "--detach");
  box.write("b.txt", "mine");
  hook("commit-msg", 'echo "Checked: yes" >> "$1"');
  await merge({ squash: false });

  expect(box.git("log", "-1", "--format=%P %B", "main")).toMatch(/^\w+ \w{40} [\s\S]*Checked: yes/);
  expect([box.git("status", "--porcelain"), box.git("worktree", "list").split("\n").length]).toEqual([
    " M b.txt",
    2,
  ]);
});

test.each([
  ["a fast-forward", (box, branch) => box.git("merge", branch)],
  ["a merge", (box, branch) => [box.commit({ "b.txt": "moved" }), box.git("merge", "--no-edit", branch)]],
  ["a rebase", (box, branch) => [box.commit({ "b.txt": "moved" }), box.git("cherry-pick", `..${branch}`)]],
  [
    "a squash among other edits to the same lines",
    (box, branch) => {
      box.commit({ "a.txt": numbered({ 9: "before" }) });
      box.git("merge", "--squash", branch);
      box.git("commit", "--message=No trailers");
      box.commit({ "a.txt": numbered({ 2: "rewritten", 9: "before" }) });
    },
  ],
])(
  "%s with plain git makes the session read-only, and blame still finds its turn",
  async (_name, mergeByHand) => {
    const { box, session, state } = await withWork();
    expect(await state()).toBe("open");
    mergeByHand(box, session.worktree.branch);

    await expect(box.chat(session, "more")).rejects.toMatchObject({ code: "session-merged" });
    expect((await changeStatus(box.project, session.id)).files.map(({ path }) => path)).toEqual([
      "a.txt",
      "new.txt",
    ]);
    expect(await blame(box.project, "new.txt")).toMatchObject([{ session: session.id, turn: 2 }]);
  },
);

test.each([
  ["git's message", () => ["--no-edit"]],
  [
    "a forge's message",
    (box, branch) => ["--message", `Work (#1)\n\n${box.git("log", "--format=* %B", `..${branch}`)}`],
  ],
])("a squash that was edited is known by %s, and its branch is kept", async (_name, message) => {
  const { box, session, state } = await withWork();
  const { branch, name } = session.worktree;
  box.git("merge", "--squash", branch);
  box.write("a.txt", numbered({ 2: "edited by hand" }));
  box.git("commit", "--all", ...message(box, branch));

  expect((await box.json("report")).page).toMatch(/index.html$/);
  expect(box.read(".git/skein/report/lists/sessions-1.html")).toMatch(/merged/i);
  expect(await state()).toBe("merged");
  expect(await removeWorktree(box.project, name)).toMatchObject({ keptBranch: branch });
});

test("a branch stays open when only some of its commits were taken", async () => {
  const { box, session, state } = await withWork();
  box.commit({ "b.txt": "moved" });
  box.git("cherry-pick", "-x", session.worktree.branch);
  expect(await state()).toBe("open");
});

test("a merge that is killed in its spare checkout leaves none, and can be repeated", async () => {
  const { box, session, hook, merge } = await withWork();
  box.git("switch", "--quiet", "--detach");
  hook("pre-commit", `touch '${box.base}/hooked'; while [ -d "$PWD" ]; do sleep 0.1; done; exit 1`);
  const running = box.start(["change", "merge", session.id]);
  await eventually(() => expect(box.exists("../hooked")).toBe(true));
  running.kill("SIGKILL");

  await eventually(async () => expect(await box.json("worktree", "list")).toHaveLength(2));
  hook("pre-commit", "true");
  expect((await merge()).files).toEqual(["a.txt", "new.txt"]);
});

test("a squash on the forge counts once fetched, and new sessions start from it", async () => {
  const { box, session, state } = await withWork();
  box.git("clone", "--quiet", ".", "../forge");
  box.git("remote", "add", "origin", "../forge");
  const forge = box.at(box.path("../forge"));
  forge.git("merge", "--squash", `origin/${session.worktree.branch}`);
  forge.git("commit", "--message=Squashed (#1)");
  expect(await state()).toBe("open");
  box.git("fetch", "--quiet");
  box.git("branch", "--set-upstream-to=origin/main");

  expect(await state()).toBe("merged");
  const next = await box.chat(ISOLATED, "$ cp new.txt newer.txt");
  await expect(mergeChange(box.project, next.id)).rejects.toMatchObject({ code: "base-behind" });
  box.git("pull", "--quiet", "--ff-only");
  expect((await mergeChange(box.project, next.id)).files).toEqual(["newer.txt"]);
});

test("a branch without real changes never counts as merged", async () => {
  const box = await projectBox();
  const sessions = [
    await box.chat(ISOLATED, "hi"),
    await box.chat(ISOLATED, "hi"),
    await box.chat(ISOLATED, "$ touch x", "$ rm x"),
  ];
  box.git("merge", sessions[2].worktree.branch);
  box.commit({ moved: "" });
  expect(await updateChange(box.project, sessions[1].id)).toMatchObject({ kind: "merged" });
  sessions.push(await box.chat({}, "$ touch own; git add own; git commit -m Own"));

  for (const { id } of sessions) expect(await changeStatus(box.project, id)).toMatchObject({ state: "open" });
  await expect(mergeChange(box.project, sessions[1].id)).rejects.toMatchObject({ code: "nothing-to-merge" });
});

test("an update that stopped at a conflict blocks the merge until it is given up or resolved", async () => {
  const { box, session, merge } = await withWork();
  box.commit({ "a.txt": numbered({ 2: "theirs" }), "b.txt": "moved" });
  expect(await updateChange(box.project, session.id)).toMatchObject({ kind: "conflict", files: ["a.txt"] });
  await expect(merge()).rejects.toMatchObject({ code: "unresolved-conflicts" });

  expect(await abortUpdate(box.project, session.id)).toBe(true);
  expect(session.read("a.txt")).toBe(numbered({ 2: "second line" }));
});

test("later work on a reused branch name is not taken for an old session's", async () => {
  const box = await projectBox();
  const old = await box.chat({ ...ISOLATED, title: "Fix" }, "hi");
  await removeWorktree(box.project, "fix");
  const next = await box.chat({ ...ISOLATED, title: "Fix" }, "$ touch x");
  box.git("merge", "skein/fix");

  await expect(changeStatus(box.project, old.id)).rejects.toMatchObject({ code: "branch-gone" });
  expect(await changeStatus(box.project, next.id)).toMatchObject({ state: "merged" });
  expect((await box.header(old)).merged).toBeUndefined();
});

test("merging a run's work before its gate says so", async () => {
  const flow =
    "worktree: new\nnodes:\n  a: { run: echo $SKEIN_RUN > a }\n  b: { needs: a, kind: approval }\n";
  const box = await projectBox({ files: { "flow.yaml": flow } });
  const approved = await box.json("run", "flow.yaml");
  await box.skein("run", "approve", approved.id);
  expect((await box.skein("change", "merge", approved.id)).stderr).not.toContain("warning");

  const { id } = await box.json("run", "flow.yaml");
  expect(await box.skein("change", "merge", "flow-2")).toMatchObject({
    status: 0,
    stderr: expect.stringContaining(`had not passed all of run ${id}, whose status is waiting`),
  });
});

test("a merge leaves standing a folder whose files are all replaced, and the one that the person is in", async () => {
  const box = await projectBox({
    files: { "app/old.txt": "old\n", "here/a.txt": "a\n", "gone/b.txt": "b\n" },
  });
  chmodSync(box.path("app"), 0o700);
  const session = await box.chat(ISOLATED, "$ mv app/old.txt app/new.txt; rm -r here gone");
  const { status, stderr } = await box.start(["change", "merge", session.id], { cwd: "here" }).done;
  expect(status, stderr).toBe(0);
  expect(statSync(box.path("app")).mode & 0o777).toBe(0o700);
  expect(["app/new.txt", "here/a.txt", "here", "gone"].filter(box.exists)).toEqual(["app/new.txt", "here"]);
});

test("a base that was renamed is named, also while the remote still has the old name", async () => {
  const { box, session } = await withWork();
  box.git("update-ref", "refs/remotes/origin/main", "main");
  box.git("branch", "--move", "develop");
  box.git("branch", "--move", "release/trunk");
  for (const verb of ["status", "update", "merge"])
    expect((await box.skein("change", verb, session.id)).stderr).toMatch(
      /main was renamed to release\/trunk.*--into release\/trunk/s,
    );
  box.git("update-ref", "refs/remotes/origin/theirs", "HEAD");
  expect((await box.skein("change", "merge", session.id, "--into", "theirs")).stderr).toContain(
    "git branch theirs origin/theirs",
  );
  await box.skein("change", "merge", session.id, "--into", "release/trunk");
  expect(box.read("new.txt")).toBe("new file\n");
});
