import { rmSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { deskFolder } from "../../../src/gitstore/config/desk-folder.js";
import { landConflict } from "../../../src/gitstore/desk/merge-text.js";
import { layOutDesk } from "../../../src/gitstore/desk/reconcile-desk.js";
import { syncDesk } from "../../../src/gitstore/desk/sync-desk.js";
import { writeDefinitions } from "../../../src/gitstore/desk/write-definitions.js";
import { openProject } from "../../../src/runner/operations/open.js";
import { sandbox } from "../../support/sandbox.js";

const PATH = "workflows/a.yaml";
const FILE = `.skein/${PATH}`;
const LINES = "a: 1\nb: 2\nc: 3\nd: 4\ne: 5\n";

async function desk(options?) {
  const box = await sandbox(options);
  const project = await openProject(box.root);
  await layOutDesk(project);
  await writeDefinitions(project, "Add a", new Map([[PATH, LINES]]));
  return {
    box,
    project,
    stored: async (path = PATH) => (await project.record.view()).readText(path),
    sync: async () => (await syncDesk(project)).problems.map(({ error }) => error.code),
    elsewhere: (text, path = PATH) =>
      project.record.commit(() => ({ subject: "Edit", files: new Map([[path, text]]) })),
  };
}

test("with no desk, syncing creates nothing", async () => {
  const box = await sandbox();
  await syncDesk(await openProject(box.root));
  expect([box.exists(".skein"), box.git("for-each-ref", "refs/skein")]).toEqual([false, ""]);
});

test("init lays out a desk that git ignores, from any worktree of the clone", async () => {
  const box = await sandbox();
  box.git("worktree", "add", "--quiet", "../other");
  expect((await box.start(["init"], { cwd: "../other" }).done).status).toBe(0);
  expect(deskFolder((await openProject(box.path("../other"))).repo)).toBe(box.path(".skein"));
  expect(box.read(".skein/skein.yaml")).toBe("format: 2\n");
  expect(JSON.parse(box.read(".skein/schemas/project.json")).title).toBe("ProjectSettings");
  expect(box.git("status", "--porcelain")).toBe("");
});

test("a save is committed once, with plain line ends, and the file stays as saved", async () => {
  const { box, stored, sync } = await desk();
  box.write(FILE, "\ufeffa: é\r\n");
  await sync();
  await sync();
  expect([await stored(), box.read(FILE)]).toEqual(["a: é\n", "\ufeffa: é\r\n"]);
  expect(box.git("log", "--format=%s", "skein/state")).toBe(`Edit ${PATH}\nAdd a\nStart the record`);
});

test("a missing file is restored, and one deleted from the record goes", async () => {
  const { box, project, sync, elsewhere } = await desk();
  box.git("clean", "-xfd");
  await layOutDesk(project);
  expect(box.read(FILE)).toBe(LINES);
  await elsewhere(null);
  await sync();
  expect(box.exists(FILE)).toBe(false);
});

test("an edit outlives a deletion elsewhere", async () => {
  const { box, stored, sync, elsewhere } = await desk();
  await elsewhere(null);
  box.write(FILE, "a: 9\n");
  await sync();
  expect(await stored()).toBe("a: 9\n");
});

test("edits on both sides merge by line", async () => {
  const { box, stored, sync, elsewhere } = await desk();
  await elsewhere(LINES.replace("1", "one"));
  box.write(FILE, LINES.replace("5", "five"));
  expect(await sync()).toEqual([]);
  const merged = LINES.replace("1", "one").replace("5", "five");
  expect([await stored(), box.read(FILE)]).toEqual([merged, merged]);
});

test("a conflict shows both versions and is committed only once resolved", async () => {
  const { box, stored, sync, elsewhere } = await desk();
  await elsewhere("a: theirs\n");
  box.write(FILE, "a: mine\n");
  expect([await sync(), await sync()]).toEqual([["definition-conflict"], ["definition-conflict"]]);
  expect(box.read(FILE)).toBe("<<<<<<< saved here\na: mine\n=======\na: theirs\n>>>>>>> in the record\n");
  expect(await stored()).toBe("a: theirs\n");
  box.write(FILE, "a: both\n");
  expect([await sync(), await stored()]).toEqual([[], "a: both\n"]);
});

test("a conflict from sync waits on the desk", async () => {
  const { box, project, stored, sync } = await desk();
  const marked = "<<<<<<< here\na: 1\n=======\na: 2\n>>>>>>> origin\n";
  await landConflict(project, PATH, marked);
  expect([await sync(), box.read(FILE), await stored()]).toEqual([["definition-conflict"], marked, LINES]);
});

test.each([
  ["secret-in-definition", PATH, `run: deploy ghp_${"a1B2c3".repeat(6)}\n`],
  ["empty-definition", PATH, ""],
  ["invalid-file", PATH, Buffer.from("\ufeffa: 1\n", "utf16le")],
  ["invalid-file", "skein.yaml", "format: 3\n"],
  ["invalid-file", "skein.yaml", "bsae: main\n"],
  ["invalid-yaml", "skein.yaml", "format: [\n"],
])("%s: %s is left out of the record", async (code, path, content) => {
  const { box, sync } = await desk();
  const before = box.git("rev-parse", "skein/state");
  box.write(`.skein/${path}`, content);
  expect([await sync(), box.git("rev-parse", "skein/state")]).toEqual([[code], before]);
});

test("tracked files, symlinks and editors' scratch files are never taken in", async () => {
  const { box, sync } = await desk({ files: { ".skein/workflows/tracked.yaml": "a: 1\n" } });
  symlinkSync(box.path(FILE), box.path(".skein/workflows/link.yaml"));
  for (const name of [".a.yaml.swp", "a.yaml~", "#a.yaml#", "4913", "a.yaml___jb_tmp___", "a.yaml.bak"])
    box.write(`.skein/workflows/${name}`, "x");
  expect((await sync()).sort()).toEqual(["symlink-on-desk", "tracked-desk-file"]);
  expect(box.git("ls-tree", "-r", "--name-only", "skein/state")).toBe(`skein.yaml\n${PATH}`);
});

test("nothing is written through a symlinked folder", async () => {
  const { box, sync, elsewhere } = await desk();
  rmSync(box.path(".skein/agents"), { recursive: true });
  symlinkSync(box.home, box.path(".skein/agents"));
  await elsewhere("Be brief.\n", "agents/b.md");
  expect([await sync(), box.exists(`${box.home}/b.md`)]).toEqual([["symlink-on-desk"], false]);
});

test("on a disk that ignores case, two definitions with one name are not merged into each other", async () => {
  const { box, stored, elsewhere } = await desk();
  const ignoreCase = `const fs = require("fs");
    for (const call of ["existsSync", "lstatSync", "readFileSync"]) {
      const real = fs[call];
      fs[call] = (path, ...rest) => real(path.replace?.(/A\\.yaml$/, "a.yaml") ?? path, ...rest);
    }`;
  box.write("../ignore-case.cjs", ignoreCase);
  box.env.NODE_OPTIONS = `--require=${box.base}/ignore-case.cjs`;
  await elsewhere("other: 1\n", "workflows/A.yaml");
  const { stderr } = await box.skein("workflow", "list");
  expect(stderr).toContain("workflows/A.yaml is not on the desk");
  expect([box.read(FILE), await stored(), await stored("workflows/A.yaml")]).toEqual([
    LINES,
    LINES,
    "other: 1\n",
  ]);
});

test("a turn says that it passes over a mistake in skein.yaml", async () => {
  const box = await sandbox({ replies: ["Hello."] });
  await box.skein("init");
  box.write(".skein/skein.yaml", "notSecret: [abc]\n");
  expect(await box.skein("chat", "Hi")).toMatchObject({
    status: 0,
    stderr: expect.stringMatching(/^warning: \.skein\/skein\.yaml:1:1: .*notSecret.*the last version/),
  });
});

test.each(['format: "2"\nbase: next\n', "format: '1'\nbase: next\n", "base: next"])(
  "skein.yaml that reads %j applies, and leaves the record open",
  async (settings) => {
    const box = await sandbox();
    box.git("branch", "next");
    await box.skein("init");
    box.write(".skein/skein.yaml", settings);
    for (const name of ["one", "two"])
      expect(await box.json("worktree", "new", name)).toMatchObject({ base: "next" });
  },
);
