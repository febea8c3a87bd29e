import { chmodSync, lstatSync, readdirSync, readlinkSync, rmSync, symlinkSync, truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { readSession } from "../../../../src/gitstore/sessions/read-session.js";
import { FILE_LIMITS } from "../../../../src/gitstore/worktrees/file-limits.js";
import { looseObjectPath } from "../../../../src/gitstore/worktrees/snapshots/snapshot-store.js";
import { abandonChange } from "../../../../src/runner/operations/changes/abandon.js";
import { commitChange } from "../../../../src/runner/operations/changes/commit.js";
import { forkSession } from "../../../../src/runner/operations/changes/fork.js";
import { mergeChange } from "../../../../src/runner/operations/changes/merge.js";
import { rewindSession } from "../../../../src/runner/operations/changes/rewind.js";
import { call, eventually } from "../../../support/sandbox.js";
import { ISOLATED, numbered, projectBox, setLine } from "../../../support/worktrees.js";

const files = { "a.txt": numbered(), "b.txt": "b\n", ".gitignore": ".env\nprivate/\nnode_modules/\n" };
const write = (file_path, content = "agent\n") => call("write", { file_path, content });
const read = (file_path) => call("read", { file_path });
const bash = (command) => call("bash", { command });
const entriesOf = async (box, { id }) => (await readSession(box.project, id)).entries;
const lastTurn = async (box, session) => (await entriesOf(box, session)).at(-1);
const changedLines = ({ patch = "" }) => patch.match(/^[+-](?![+-]{2} ).*/gm) ?? [];
const modeOf = (box, name) => lstatSync(box.path(name)).mode & 0o777;

/** A turn in which the model gives these replies. A function stands for what a person does while it thinks. */
function turn(box, steps, where = {}) {
  box.server.script = async () => {
    while (typeof steps[0] === "function") await steps.shift()();
    return steps.shift() ?? "Done.";
  };
  return box.chat(where, "Go");
}

/** Waits until a pause after `echo x > one.txt` has been noticed, which is when that file is stored. */
const pause = (box) =>
  eventually(() =>
    expect(box.exists(looseObjectPath(box.project.repo, box.git("hash-object", "one.txt")))).toBe(true),
  );

const reasonsOf = ({ unrestored }) =>
  Object.fromEntries(unrestored.map(({ path, reason }) => [path, reason]));

function addSubmodule(box) {
  const library = `${box.base}/library`;
  box.git("init", "--quiet", library);
  box.commit({ "lib.txt": "library\n" }, "Start", library);
  box.git("config", "--global", "protocol.file.allow", "always");
  box.git("submodule", "--quiet", "add", library, "sub");
  box.git("commit", "--quiet", "--message=Add a submodule");
}

test.each(["a file tool", "a command"])(
  "a rewind gives back the bytes and modes that %s replaced",
  async (how) => {
    const box = await projectBox({
      files: { ...files, ".gitattributes": "* text=auto\n*.nb filter=strip\n" },
    });
    box.git("config", "filter.strip.clean", "grep -v ^OUTPUT");
    box.git("config", "core.fileMode", "false");
    box.commit({
      "book.nb": "cell\nOUTPUT 42\n",
      "assumed.txt": "1\n",
      "skipped.txt": "1\n",
      "dos.txt": "d\r\n",
    });
    addSubmodule(box);
    box.git("update-index", "--assume-unchanged", "assumed.txt");
    box.git("update-index", "--skip-worktree", "skipped.txt");
    box.git("init", "--quiet", "nested");
    const own = {
      "assumed.txt": "2\n",
      "skipped.txt": "2\n",
      "new.txt": "one\r\ntwo\r\n",
      ".env": "COLOUR=walrus\n",
      "sub/lib.txt": "mine\n",
      "nested/n.txt": "n\n",
      "private/notes.txt": "walrus\n",
      ...(how === "a file tool" && { "node_modules/patched.js": "walrus\n" }),
    };
    for (const [name, content] of Object.entries(own)) box.write(name, content);
    chmodSync(box.path("b.txt"), 0o600);
    const names = [...Object.keys(own), "book.nb", "dos.txt", "b.txt"].sort();
    const state = () => names.map((name) => [name, box.read(name), modeOf(box, name)]);
    const before = state();
    const content = "agent\r\nOUTPUT 7\r\n";
    const session = await turn(
      box,
      how === "a command"
        ? [bash(`for f in ${names.join(" ")}; do rm $f; printf '${content}' > $f; done`)]
        : names.flatMap((name) => [read(name), write(name, content)]),
    );
    const after = state();
    const entry = await lastTurn(box, session);

    expect(entry.files).toEqual(["b.txt", "book.nb", "dos.txt", "new.txt"]);
    expect(entry.patch).toContain("-cell\n+agent\ndiff");
    expect(entry.patch).not.toMatch(/\r|walrus/);
    expect((await rewindSession(box.project, session.id, 0)).files).toEqual(names);
    expect(state()).toEqual(before);
    await rewindSession(box.project, session.id, "undo");
    expect(state()).toEqual(after);
    rmSync(box.path("new.txt"));
    expect((await commitChange(box.project, session.id)).files).toContain("book.nb");
    expect(box.git("cat-file", "-s", "HEAD:book.nb")).toBe(`${"agent\n".length}`);
    // A file tool must read a file first, and what it read is in the transcript.
    expect(box.allObjects()).not.toMatch(how === "a command" ? /walrus/ : / blob \d+\n(COLOUR=)?walrus/);
  },
);

test("a rewind needs no filter's store, and puts back links and permissions, among many files too", async () => {
  const many = Object.fromEntries(Array.from({ length: 310 }, (_, at) => [`many/${at}`, `${at}\n`]));
  const box = await projectBox({ files: { ...files, ...many, ".gitattributes": "*.bin filter=store\n" } });
  box.git("config", "filter.store.clean", "tr a-z A-Z");
  box.git("config", "filter.store.smudge", "false");
  box.git("config", "filter.store.required", "true");
  symlinkSync("a.txt", box.path("link"));
  box.commit({ "model.bin": "weights\n" });
  const session = await box.chat({}, "$ rm model.bin link many/7; echo x > link; chmod 600 a.txt");
  await rewindSession(box.project, session.id, 0);

  expect([box.read("model.bin"), box.read("many/7"), readlinkSync(box.path("link"))]).toEqual([
    "weights\n",
    "7\n",
    "a.txt",
  ]);
  expect(modeOf(box, "a.txt")).toBe(modeOf(box, "b.txt"));
});

test("what a rewind cannot put back is named, and the rest goes back", async () => {
  const box = await projectBox({ files });
  for (const name of ["big.bin", "node_modules/x"]) box.write(name, "");
  truncateSync(box.path("big.bin"), FILE_LIMITS.bytes + 1);
  const session = await turn(box, [
    write(`${box.base}/outside.txt`),
    bash(
      "echo x >> big.bin; rm -r node_modules; git init -q made; echo x > made/x; echo x > b.txt; echo A=1 > .env",
    ),
  ]);
  box.write(".env", "A=2\n");

  const rewound = await rewindSession(box.project, session.id, 0);
  expect(reasonsOf(rewound)).toEqual({
    ".env": "changed again since",
    "big.bin": "over 20 MB",
    made: expect.stringContaining("a repository"),
    node_modules: expect.stringContaining("ignored folder"),
    [`${box.base}/outside.txt`]: "outside the worktree",
  });
  expect(rewound.files).toEqual(["b.txt"]);
});

test("a flood of untracked files costs only the rewinding of commands in its folder", async () => {
  const box = await projectBox({ files });
  for (let at = 0; at < 26; at++) {
    box.write(`data/${at}`, `${at}\n`);
    truncateSync(box.path(`data/${at}`), FILE_LIMITS.bytes);
  }
  for (const name of ["data/x", "data/y", "notes.txt"]) box.write(name, "mine\n");
  const session = await turn(box, [
    bash("echo x > data/y; echo x > notes.txt; echo x > b.txt"),
    read("data/x"),
    write("data/x"),
  ]);

  expect(changedLines(await lastTurn(box, session))).toEqual(["-b", "+x", "-mine", "+agent", "-mine", "+x"]);
  expect(Object.keys(reasonsOf(await rewindSession(box.project, session.id, 0)))).toEqual(["data/y"]);
  expect(["data/x", "notes.txt", "b.txt"].map(box.read)).toEqual(["mine\n", "mine\n", "b\n"]);
});

test.each([ISOLATED, {}])(
  "files that an ignore rule uncovers or hides are not the turn's work (%o)",
  async (where) => {
    const box = await projectBox({ files });
    const session = await box.chat(where, "hello");
    for (const name of ["private/diary.txt", "private/plan.txt", "node_modules/a", "node_modules/b"])
      session.write(name, "walrus\n");
    await box.chat(session, "$ echo b.txt > .gitignore; echo more | tee -a private/plan.txt node_modules/b");
    await commitChange(box.project, session.id);

    expect((await lastTurn(box, session)).files).toEqual([".gitignore"]);
    expect(box.allObjects()).not.toContain("walrus");
    await rewindSession(box.project, session.id, 0);
    expect(
      ["private/diary.txt", "private/plan.txt", "node_modules/a", "node_modules/b"].map(session.read),
    ).toEqual(["walrus\n", "walrus\n", "walrus\n", "walrus\nmore\n"]);
  },
);

const EDIT = setLine("a.txt", 1, "agent").slice(2);

test.each([
  ["a switch, then an edit", `git switch -q other; ${EDIT}`],
  ["a pull", `${EDIT}; git pull -q --autostash --ff-only . other`],
  ["a commit and a rebase", `${EDIT}; git commit -qam Edit; git rebase -q other`],
  ["a commit and a merge", `${EDIT}; git commit -qam Edit; git merge -q other`],
  ["an unfinished merge", `git merge -q --no-ff --no-commit other; ${EDIT}`],
  ["a hard reset", `git reset -q --hard other; ${EDIT}`],
  ["a soft reset", `git reset -q --soft other; ${EDIT}`],
  ["a commit on a new branch", `git switch -qc new; ${EDIT}; git commit -qam Edit`],
  ["a stash", `git stash -qu; ${EDIT}`],
])("%s adds nothing to the turn's patch", async (_name, command) => {
  const box = await projectBox({ files });
  box.git("switch", "--quiet", "--create", "other");
  box.commit({ "a.txt": numbered({ 9: "theirs" }), "theirs.txt": "theirs\n" });
  box.git("switch", "--quiet", "main");
  box.write("mine.txt", "mine\n");
  const session = await box.chat({}, `$ ${command}`);

  expect(changedLines(await lastTurn(box, session))).toEqual(["-line number 1", "+agent"]);
});

test("abandoning a turn during which the person switched branches leaves that branch's files", async () => {
  const box = await projectBox({ files });
  box.git("switch", "--quiet", "--create", "other");
  box.commit({ "theirs.txt": "theirs\n", "a.txt": numbered({ 9: "theirs" }) });
  box.git("switch", "--quiet", "main");
  const session = await turn(box, [
    bash("echo x > new.txt"),
    () => box.git("switch", "--quiet", "other"),
    bash(EDIT),
  ]);
  await abandonChange(box.project, session.id);

  expect([box.git("status", "--porcelain"), box.read("theirs.txt")]).toEqual(["", "theirs\n"]);
});

test("what a person saves between file tools is theirs, in the same file too", async () => {
  const box = await projectBox({ files });
  const edit = (line) =>
    call("edit", { file_path: "a.txt", old_string: `number ${line}\n`, new_string: "agent\n" });
  const save = () => {
    box.write("a.txt", box.read("a.txt").replace("line number 6", "mine"));
    box.write("b.txt", "mine\n");
    box.git("add", "b.txt");
  };
  const session = await turn(box, [edit(1), save, edit(12)]);

  expect(changedLines(await lastTurn(box, session))).toEqual([
    "-line number 1",
    "+line agent",
    "-line number 12",
    "+line agent",
  ]);
  await rewindSession(box.project, session.id, 0);
  expect(["a.txt", "b.txt"].map(box.read)).toEqual([numbered({ 6: "mine" }), "mine\n"]);
});

test("what a person saves while the model thinks between commands is theirs", async () => {
  const box = await projectBox({ files });
  const save = async () => {
    await pause(box);
    box.write("b.txt", "mine\n");
  };
  const session = await turn(box, [bash("echo x > one.txt"), save, bash("echo y > two.txt")]);

  expect((await lastTurn(box, session)).files).toEqual(["one.txt", "two.txt"]);
});

test("what a person saves while the model writes a command is theirs", async () => {
  const box = await projectBox({ files });
  const snapshotted = eventually(() => expect(box.exists(".git/skein/snapshots/main.index")).toBe(true));
  const saving = snapshotted.then(() => box.write("b.txt", "mine\n"));
  const session = await turn(box, [{ ...bash("echo x > one.txt"), until: saving }]);

  expect((await lastTurn(box, session)).files).toEqual(["one.txt"]);
});

test("with hooks, a pause is still the person's, and what a hook writes after it is the turn's", async () => {
  const box = await projectBox({ files });
  const hooks = { Stop: [{ hooks: [{ type: "command", command: "echo tidy > hook.txt" }] }] };
  box.write(`${box.home}/.claude/settings.json`, JSON.stringify({ hooks }));
  const save = async () => {
    await pause(box);
    box.write("b.txt", "mine\n");
  };
  const session = await turn(box, [bash("echo x > one.txt"), save]);

  expect((await lastTurn(box, session)).files).toEqual(["hook.txt", "one.txt"]);
});

test("an edit that is stashed at once, and popped after a pause, is still the turn's", async () => {
  const box = await projectBox({ files });
  box.write("b.txt", "mine\n");
  const session = await turn(box, [
    bash(`${EDIT}; git stash -q; echo x > one.txt`),
    () => pause(box),
    bash("git stash pop"),
  ]);

  expect(changedLines(await lastTurn(box, session))).toEqual(["-line number 1", "+agent", "+x"]);
  await rewindSession(box.project, session.id, 0);
  expect(box.git("status", "--porcelain")).toBe(" M b.txt");
});

test("a turn of file tools keeps its own lines apart from a branch that the person switches to", async () => {
  const box = await projectBox({ files });
  box.git("switch", "--quiet", "--create", "other");
  box.commit({ "theirs.txt": "theirs\n", "a.txt": numbered({ 9: "theirs" }) });
  box.git("switch", "--quiet", "main");
  const edit = call("edit", { file_path: "a.txt", old_string: "line number 1\n", new_string: "agent\n" });
  const session = await turn(box, [edit, () => box.git("switch", "--quiet", "--merge", "other")]);

  expect(changedLines(await lastTurn(box, session))).toEqual(["-line number 1", "+agent"]);
  await abandonChange(box.project, session.id);
  expect(box.git("diff", "other")).toBe("");
});

test("a fork has the bytes and permissions of its parent's uncommitted files", async () => {
  const box = await projectBox({ files: { ...files, ".gitattributes": "* text=auto\n" } });
  const parent = await box.chat({}, "$ printf 'x\\r\\n' > new.txt; chmod 600 new.txt");
  const fork = await box.chat(await forkSession(box.project, parent.id));

  expect([fork.read("new.txt"), modeOf(fork, "new.txt")]).toEqual(["x\r\n", 0o600]);
});

test("a turn whose process was killed rewinds exactly, and a purge erases what it kept", async () => {
  const box = await projectBox({ files });
  for (const name of [".env", "node_modules/x"]) box.write(name, "walrus\n");
  chmodSync(box.path("b.txt"), 0o600);
  box.server.script = [write("node_modules/x"), bash("rm b.txt .env; touch ../started; sleep 60")];
  const chat = box.start(["chat", "Go"]);
  await eventually(() => expect(box.exists("../started")).toBe(true));
  chat.kill("SIGKILL");
  await chat.done;
  const [{ id }] = await box.json("session", "list");
  await rewindSession(box.project, id, 0, { paths: ["."] });

  expect([box.read(".env"), box.read("node_modules/x"), modeOf(box, "b.txt")]).toEqual([
    "walrus\n",
    "walrus\n",
    0o600,
  ]);
  const kept = looseObjectPath(box.project.repo, box.git("hash-object", ".env"));
  expect(box.exists(kept)).toBe(true);
  await box.skein("session", "delete", id, "--purge", "--yes");
  expect(box.exists(kept)).toBe(false);
});

test("a turn that was stored in git's view alone still rewinds", async () => {
  const box = await projectBox({ files: { ...files, ".gitattributes": "*.txt eol=crlf\n" } });
  box.write("b.txt", "b\r\n");
  box.git("add", "b.txt");
  chmodSync(box.path("b.txt"), 0o600);
  const session = await box.chat({}, "$ echo x > b.txt; echo x > new.txt");
  const folder = box.path(".git/skein/snapshots");
  for (const name of readdirSync(folder)) if (name.endsWith(".exact")) rmSync(`${folder}/${name}`);
  await rewindSession(box.project, session.id, 0);

  expect([box.read("b.txt"), modeOf(box, "b.txt"), box.exists("new.txt")]).toEqual(["b\r\n", 0o600, false]);
});

test.each([
  ["an edit", "echo x > sub/lib.txt"],
  ["a commit", "echo x > sub/lib.txt; git -C sub commit -qam Edit"],
  ["a file where it is not checked out", "git submodule -q deinit -f sub; echo x > sub/new.txt"],
])("%s in an isolated session's submodule is warned of, and refuses the merge", async (_name, command) => {
  const box = await projectBox({ files });
  addSubmodule(box);
  const session = await box.chat(ISOLATED, `$ ${command}; echo x > b.txt`);

  expect(box.warnings.join()).toContain("sub is a submodule with work");
  await expect(mergeChange(box.project, session.id)).rejects.toThrow(/: sub$/);
});
