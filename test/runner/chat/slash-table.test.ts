import { expect, test } from "vitest";
import { COMMAND_TREE } from "../../../src/cli/commands/command-tree.js";
import { findSlash } from "../../../src/runner/chat/slash-table.js";
import { parseSlash, splitWords } from "../../../src/runner/chat/typed-text.js";
import { sandbox } from "../../support/sandbox.js";

test("a path is a message, not a command", () => {
  expect(["/etc/hosts is wrong", "/a.txt", "// note", "\\/help", "/"].filter(parseSlash)).toEqual([]);
  expect(parseSlash(" /git:review a\nb ")).toEqual({ name: "git:review", text: "a\nb" });
});

test("only quotes around words are special", () => {
  expect(splitWords(`don't #1 $HOME a|b "two words" --input k='a b' it's`)).toEqual([
    "don't",
    "#1",
    "$HOME",
    "a|b",
    "two words",
    "--input",
    "k=a b",
    "it's",
  ]);
});

test("stops and answers skip the queue, and a switch is refused during a turn", () => {
  const messages = [
    "/Stop",
    "/session answer allow",
    "/run approve r n",
    "/diff",
    "/model a/b",
    "/reset",
    "/run build",
    "stop",
  ];
  const duringTurn = (message) => findSlash(message, { tree: COMMAND_TREE })?.timing ?? "queued";
  expect(messages.map(duringTurn)).toEqual([
    "stop",
    "now",
    "now",
    "now",
    "refused",
    "queued",
    "queued",
    "queued",
  ]);
});

test.each([
  ["/status", "now"],
  ["/models", "now"],
  ["/schedule", "now"],
  ["/schedule disable nightly", "now"],
  ["/schedule enable nightly", "queued"],
  ["/worktree list", "now"],
  ["/worktree prune", "queued"],
])("during a turn, %s is run: %s", (typed, timing) => {
  expect(findSlash(typed, { tree: COMMAND_TREE })).toMatchObject({
    timing,
    command: { isCommandLine: true },
  });
});

test("a verb acts on the chat's session, unless it names another", async () => {
  const box = await sandbox({ replies: () => "Fine." });
  const { session: other } = await box.json("chat", "Other");
  const { session } = await box.json("chat", "Mine");
  const slash = (message) => box.skein("chat", "-s", session, message);
  for (const message of [
    "/rename stop now; don't $(wait)",
    "/session tag work now",
    "/Agent reviewer",
    `/end ${other.slice(0, 5)}`,
  ])
    expect(await slash(message)).toMatchObject({ status: 0 });
  const rows = Object.fromEntries((await box.json("session", "list")).map((row) => [row.id, row]));
  expect(rows[session]).toMatchObject({
    title: "stop now; don't $(wait)",
    tags: ["work", "now"],
    agent: "reviewer",
    status: "active",
  });
  expect(rows[other]).toMatchObject({ title: "Other", tags: [], status: "inactive" });
  expect((await slash("/turns")).stdout).toMatch(/1 +coder +Mine/);
  expect(await slash("/compcat")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('did you mean "/compact"?'),
  });
  expect(box.server.requests).toHaveLength(2);
});

test("a chat's own version of a verb still takes --help and --json", async () => {
  const box = await sandbox({ replies: ["Fine."] });
  const { session } = await box.json("chat", "Hello");
  const printed = async (message) => (await box.skein("chat", "-c", message)).stdout;
  expect(JSON.parse(await printed("/reset --json"))).toEqual({ id: session, reset: true });
  expect(await printed("/allow --help")).toContain("Usage: skein session answer");
});

test("a command file becomes a message once the project is trusted", async () => {
  const box = await sandbox({
    files: { "README.md": "", ".claude/commands/fix.md": "Fix $ARGUMENTS in @README.md" },
    replies: ["Fixed."],
  });
  expect((await box.skein("chat", "/fix typos")).stderr).toContain("you have not trusted");
  await box.skein("trust", "--yes");
  expect((await box.skein("chat", "/help")).stdout).toMatch(/\/annotate[\s\S]*\/fix/);
  expect((await box.skein("chat", "/fix typos")).stdout).toBe("Fixed.\n");
  expect(box.server.requests[0].messages.at(-1).content).toMatch(
    /^Fix typos in @README.md[\s\S]*\[attached: README.md\]$/,
  );
});

test("/run in the user's checkout keeps the workflow's isolation, and in a skein worktree works there", async () => {
  const box = await sandbox();
  box.write("../flow.yaml", "worktree: new\nnodes:\n  make: { run: touch made }\n");
  await box.skein("chat", "/run ../flow.yaml");
  expect([box.exists("made"), box.git("ls-tree", "--name-only", "skein/flow", "made")]).toEqual([
    false,
    "made",
  ]);
  await box.skein("worktree", "new", "mine");
  await box.skein("chat", "--worktree", "mine", "/run ../flow.yaml");
  expect(box.git("ls-tree", "--name-only", "skein/mine", "made")).toBe("made");
});
