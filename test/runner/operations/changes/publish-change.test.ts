import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call } from "../../../../fixtures/scripted-server/server.mjs";
import { BIN, eventually, sandbox } from "../../../support/sandbox.js";
import { ISOLATED, projectBox } from "../../../support/worktrees.js";

const URL = "https://forge.example/demo/pull/7";
const FAKE_GH = `#!/bin/sh
here=$(dirname "$0")
printf '%s|' "$@" >> "$here/calls"
case "$*" in *--body-file*) cat >> "$here/calls" ;; esac
echo >> "$here/calls"
test ! -e "$here/broken" || { echo 'not logged in' >&2; exit 4; }
case $2 in
  view) test -e "$here/open" && echo '{"isDraft":true,"state":"OPEN","url":"${URL}"}' ;;
  create) touch "$here/open"; echo ${URL} ;;
esac
`;

async function withGh() {
  const box = await projectBox();
  box.write("../bin/gh", FAKE_GH);
  chmodSync(box.path("../bin/gh"), 0o755);
  box.env.PATH = `${box.path("../bin")}:${box.env.PATH}`;
  return box;
}

test("publishing pushes only the branch, and opens then updates one pull request", async () => {
  const box = await withGh();
  const session = await box.chat({ ...ISOLATED, title: "Add a" }, "$ echo a > a");
  const publish = (...args) => box.skein("change", "publish", session.id, ...args);
  expect((await publish()).stderr).toContain("no remote");
  box.git("init", "--quiet", "--bare", "../remote");
  box.git("remote", "add", "origin", box.path("../remote"));
  const config = box.read(".git/config");
  box.write("../body.md", "\ufeffWhy `this`\r\n");

  expect(await publish("--draft", "--title", "it's $(touch x)", "--body-file", "../body.md")).toMatchObject({
    status: 0,
    stdout: `${URL}\n`,
  });
  session.write("b", "by hand");
  expect(await box.json("change", "publish", session.id, "--title", "Again")).toMatchObject({
    url: URL,
    created: false,
  });
  expect(
    box
      .read("../bin/calls")
      .split("\n")
      .filter((call) => call && !call.startsWith("pr|view")),
  ).toEqual([
    "pr|create|--head|skein/add-a|--base|main|--title|it's $(touch x)|--body-file|-|--draft|Why `this`",
    `pr|edit|${URL}|--title|Again|`,
  ]);
  expect(box.git("ls-remote", "origin")).toBe(`${session.git("rev-parse", "HEAD")}\trefs/heads/skein/add-a`);
  expect([
    session.git("show", "HEAD:b"),
    box.read(".git/config"),
    (await box.header(session)).pullRequest,
  ]).toEqual(["by hand", config, URL]);

  box.write("../bin/broken", "");
  expect(await publish("--title", "Third")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("is pushed, but gh failed: not logged in"),
  });
});

test("a workflow publishes its own work, and gets the address as output", async () => {
  const box = await withGh();
  box.git("init", "--quiet", "--bare", "../remote");
  box.git("remote", "add", "origin", box.path("../remote"));
  const run = `echo a > a && node '${BIN}' change publish`;
  box.write("../ship.yaml", JSON.stringify({ worktree: "new", nodes: { ship: { run } } }));
  const { id, nodes } = await box.json("run", "../ship.yaml");

  expect(nodes.ship).toMatchObject({ status: "succeeded", output: URL });
  expect(box.git("show", "origin/skein/ship:a")).toBe("a");
  expect(await box.json("change", "status", id)).toMatchObject({ pullRequest: URL });
});

test("a pull request and blame quote the request behind an accepted plan, whose notice says how to accept it", async () => {
  const box = await sandbox({ replies: ["A plan.", call("bash", { command: "echo x > faq.md" }), "Done."] });
  box.configure({
    model: "local/scripted",
    providers: { local: { baseUrl: box.server.url } },
    notify: "cat >> ~/notices",
  });
  box.git("remote", "add", "origin", "../origin.git");
  const { session } = JSON.parse(
    (await box.skein("chat", "--isolate", "--mode", "plan", "--json", "Add a FAQ")).stdout,
  );
  expect(readFileSync(join(box.env.HOME, "notices"), "utf8")).toContain(`skein session accept ${session}`);
  await box.skein("session", "accept", session, "Keep it as short as you can");

  const { stdout } = await box.skein("change", "publish", session, "--dry-run");
  expect(stdout).toContain("> Add a FAQ\n\n> Keep it as short as you can\n");
  await box.skein("change", "merge", session);
  expect((await box.skein("blame", "faq.md:1")).stdout).toMatch(/Asked\n +Add a FAQ\n/);
});

test("Ctrl-C while gh works says what was sent", async () => {
  const box = await withGh();
  const session = await box.chat({ ...ISOLATED, title: "Add a" }, "$ echo a > a");
  box.git("init", "--quiet", "--bare", "../remote");
  box.git("remote", "add", "origin", box.path("../remote"));
  box.write("../bin/gh", '#!/bin/sh\necho "$2" >> "$0.calls"\nsleep 60\n');
  const publishing = box.start(["change", "publish", session.id]);
  await eventually(() => expect(box.exists("../bin/gh.calls")).toBe(true));
  publishing.kill("SIGINT");

  expect((await publishing.done).stderr).toContain("stopped; skein/add-a is pushed");
  expect(box.read("../bin/gh.calls")).toBe("view\n");
});

test("a run without a spec is described by the prompts of the nodes that ran", async () => {
  const box = await projectBox();
  box.git("remote", "add", "origin", box.root);
  const nodes = {
    plan: { prompt: "Plan the cache." },
    build: { needs: "plan", prompt: "$ echo cache > cache.txt" },
    unused: { needs: "build", if: "${{ 1 == 2 }}", prompt: "Never asked." },
    pass: { needs: "build", prompt: "${{ nodes.build.output }}" },
  };
  box.write("../flow.yaml", JSON.stringify({ worktree: "new", nodes }));
  const { id } = await box.json("run", "../flow.yaml");
  expect((await box.json("change", "publish", id, "--dry-run")).body).toMatch(
    /^## What was asked\n\n> Plan the cache\.\n\n> \$ echo cache \S+ cache\.txt\n\n## What changed/,
  );
});
