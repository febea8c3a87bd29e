import { expect, test } from "vitest";
import { sandbox } from "../../support/sandbox.js";
import { team } from "../../support/team.js";

test.each([
  ["before", "worktree add"],
  ["after", "worktree add"],
  ["before", "read-tree"],
])("a kill %s git %s leaves no worktree or branch, and the name is free again", async (when, on) => {
  const [a] = (await team({ clones: 1 })).clones;
  expect((await a.killed(["worktree", "new", "login"], { on, when })).status).toBe(null);
  expect((await a.ok("worktree", "list")).map(({ name }) => name)).toEqual(["main"]);
  expect([
    a.git("branch", "--format=%(refname:short)"),
    a.git("worktree", "list").split("\n").length,
  ]).toEqual(["main", 1]);
  await a.ok("worktree", "new", "login");
});

test("a filter that keeps its key in the git folder, as git-crypt does, works in a new worktree", async () => {
  const box = await sandbox();
  box.write(".git/cipher/key", "n-za-m");
  for (const side of ["clean", "smudge"])
    box.git(
      "config",
      `filter.cipher.${side}`,
      'key=$(cat "$(git rev-parse --git-dir)/cipher/key") && tr a-z "$key"',
    );
  box.git("config", "filter.cipher.required", "true");
  box.write(".gitattributes", "private filter=cipher\n");
  box.write("private", "plain\n");
  box.git("add", ".");
  box.git("commit", "--quiet", "--message=Encrypt");
  const { session } = await box.json("chat", "--isolate", "!cat private private > both; mv both private");
  expect(await box.skein("change", "merge", session, "-m", "Double")).toMatchObject({ status: 0 });
  expect([box.read("private"), box.git("show", "main:private")]).toEqual(["plain\nplain\n", "cynva\ncynva"]);
});

test("a branch named skein is named as what blocks a worktree", async () => {
  const box = await sandbox();
  box.git("branch", "skein");
  expect((await box.skein("worktree", "new")).stderr).toContain("git branch -m skein NEW-NAME");
});

test("a name that a remote has is taken, also if that remote is called skein", async () => {
  const box = await sandbox({ replies: () => "Hi." });
  box.git("update-ref", "refs/remotes/skein/skein/fix", "HEAD");
  await box.skein("chat", "--isolate", "fix");
  expect(box.git("branch", "--list", "--format=%(refname:short)", "skein/*")).toBe("skein/fix-2");
});
