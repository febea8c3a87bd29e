import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { blame } from "../../../../src/runner/operations/changes/blame.js";
import { commitChange } from "../../../../src/runner/operations/changes/commit.js";
import { diffChange } from "../../../../src/runner/operations/changes/diff.js";
import { numbered, projectBox, setLine } from "../../../support/worktrees.js";

const changedLines = (patch) => String(patch).match(/^[-+](?![-+]).*/gm);

test("a turn commits nothing, and a commit takes the session's lines but not the user's", async () => {
  const box = await projectBox({ files: { "a.txt": numbered() } });
  box.write("mine.txt", "mine");
  box.git("add", "mine.txt");
  const session = await box.chat({}, setLine("a.txt", 1, "one"));
  box.write("a.txt", numbered({ 1: "one", 6: "mine" }));
  await box.chat(session, setLine("a.txt", 12, "twelve"), "$ echo new > '[new].txt'");
  expect(box.git("log", "--format=%s")).toBe("Start");
  const diff = async (options) => changedLines((await diffChange(box.project, session.id, options)).patch);
  expect(await diff()).toEqual(["+new", "-line number 1", "+one", "-line number 12", "+twelve"]);
  expect(await diff({ turn: 2 })).toEqual(["-line number 12", "+twelve"]);

  expect(await commitChange(box.project, session.id, { message: "Renumber" })).toMatchObject({
    files: ["[new].txt", "a.txt"],
  });
  expect(box.git("log", "-1", "--format=%B")).toBe(`Renumber\n\nSkein-Session: ${session.id}`);
  expect(box.git("status", "--porcelain")).toBe(" M a.txt\nA  mine.txt");
  expect(await diff({ uncommitted: true })).toEqual(["-line number 6", "+mine"]);
  expect(await commitChange(box.project, session.id)).toEqual({ commit: null, files: [] });
  expect(
    (await blame(box.project, "a.txt")).flatMap(({ line, turn }) => (turn ? [[line, turn]] : [])),
  ).toEqual([
    [1, 1],
    [12, 2],
  ]);
  box.git("fsck", "--strict");
});

test("a second commit takes what came after the first, in a repository that had none", async () => {
  const box = await projectBox({ commit: false });
  const session = await box.chat({}, "$ echo one > a");
  await commitChange(box.project, session.id);
  await box.chat(session, "$ echo two > a");
  await commitChange(box.project, session.id, { message: " " });

  expect(box.git("log", "-1", "--format=%s")).toBe("$ echo one > a");
  expect([box.git("show", "HEAD~:a"), box.git("show", "HEAD:a"), box.git("status", "--porcelain")]).toEqual([
    "one",
    "two",
    "?? README.md",
  ]);
});

test("changes that build on the user's uncommitted ones are committed only by name", async () => {
  const box = await projectBox();
  box.write("draft.txt", "mine\n");
  const session = await box.chat({}, "$ echo more >> draft.txt");

  await expect(commitChange(box.project, session.id)).rejects.toMatchObject({ code: "entangled-changes" });
  await expect(commitChange(box.project, session.id, { paths: ["README.md"] })).rejects.toMatchObject({
    code: "unchanged-path",
  });
  await commitChange(box.project, session.id, { paths: ["draft.txt"] });
  expect(box.git("show", "HEAD:draft.txt")).toBe("mine\nmore");
});

test("what the session staged and then edited is committed, but the user's staged version holds a commit up", async () => {
  const box = await projectBox({ files: { "a.txt": numbered(), "c.txt": numbered({ 1: "c" }) } });
  const session = await box.chat(
    {},
    "$ git mv a.txt b.txt; echo z >> b.txt; echo 1 > n; git add n",
    "$ echo 2 > n",
  );
  expect((await commitChange(box.project, session.id)).files).toEqual(["a.txt", "b.txt", "n"]);
  expect(box.git("status", "--porcelain")).toBe("");

  box.write("c.txt", numbered({ 1: "mine" }));
  box.git("add", "c.txt");
  await box.chat(session, "$ echo z >> c.txt");
  await expect(commitChange(box.project, session.id)).rejects.toMatchObject({ code: "staged-changes" });
});

test("a run in the checkout says that its change set lacks what its commands changed", async () => {
  const box = await projectBox({
    files: { "flow.yaml": "worktree: current\nnodes:\n  a: { run: touch a }\n" },
  });
  const { id } = await box.json("run", "flow.yaml");
  for (const verb of ["status", "diff", "commit", "abandon"])
    expect((await box.skein("change", verb, id)).stderr).toContain("leaves out what its commands changed");
  expect((await box.skein("report", id, "-o", "-")).stdout).toContain("leaves out what its commands changed");
});

test("blame makes a patch that was cut whole again, and otherwise leaves its lost lines to the commit", async () => {
  const box = await projectBox();
  const rewrite = (word) =>
    `$ awk 'BEGIN { for (n = 1; n <= 20000; n++) print (n % 2 ? "kept" : "${word}"), "line", n }' > big`;
  const session = await box.chat({}, rewrite("first"), rewrite("second"));
  box.write("big", box.read("big").replace("second line 19000\n", "by hand\n"));
  await commitChange(box.project, session.id, { files: ["big"] });
  const turns = async () => {
    const lines = await blame(box.project, "big");
    return [1, 2, 18_998, 18_999, 19_000].map((line) => lines[line - 1].turn);
  };
  expect(await turns()).toEqual([1, 2, 2, 1, undefined]);
  rmSync(box.path(".git/skein/snapshots"), { recursive: true });
  expect(await turns()).toEqual([1, 2, undefined, undefined, undefined]);
});
