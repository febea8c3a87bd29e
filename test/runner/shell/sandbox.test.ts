import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { runInTurn, SANDBOX_WORKS, setUp } from "../../support/bubblewrap.js";
import { call, eventually, sandbox } from "../../support/sandbox.js";
import { openTerminal, terminalTest } from "../../support/tmux.js";

const onLinux = process.platform === "linux";

async function serve(address) {
  const server = createServer((_, reply) => reply.end("from the host"));
  onTestFinished(() => server.close());
  await once(server.listen(address), "listening");
  return server.address();
}

const fetchWith = (options) =>
  `node -e 'require("http").get(${JSON.stringify(options)}, (r) => r.pipe(process.stdout)).on("error", (e) => console.log(e.code))'`;
const SERVER = `node -e 'require("http").createServer((q, r) => r.end("dev")).listen(0, "127.0.0.1", function () { require("fs").writeFileSync("port", "" + this.address().port) })' >/dev/null 2>&1 & echo $! >pid; until [ -s port ]; do sleep 0.05; done`;
const ASK_SERVER = `node -e 'require("http").get("http://127.0.0.1:" + process.argv[1], (r) => r.pipe(process.stdout))' $(cat port)`;

describe.runIf(SANDBOX_WORKS)("in a sandbox", () => {
  test("ordinary work does not notice, in the checkout or in a worktree", async () => {
    const box = await sandbox();
    box.git("config", "commit.gpgsign", "true");
    const work = "pwd >a; git add -A && git commit -qm work && git log -1 --format=%s; git status -s";
    for (const options of [[], ["--isolate"]]) {
      const steps = [
        work,
        "echo b >a; git stash -q; git stash pop -q; cat a",
        'f=$(mktemp); echo c >"$f"; cat "$f"',
        "find . -name nothing",
      ];
      const { results, stderr } = await runInTurn(box, steps, ...options);
      expect(results).toEqual(["work\n", "b\n", "c\n", "[No output.]"]);
      expect(stderr).not.toContain("warning");
    }
    expect(box.git("show", "skein/state", "--format=", "--", "sessions")).toContain("sandbox: workspace");
  });

  test("an isolated agent cannot touch the user's files, branches, keys or record", async () => {
    const box = await sandbox();
    box.write(join(box.home, ".ssh/id_ed25519"), "private key");
    box.write(join(box.home, ".netrc"), "private login");
    await runInTurn(box, ["true"]);
    const [main, record] = [box.git("rev-parse", "main"), box.git("rev-parse", "skein/state")];
    const { results } = await runInTurn(
      box,
      [
        `rm ${box.root}/README.md`,
        "echo x >~/.profile",
        "cat ~/.ssh/id_ed25519 ~/.netrc ~/.config/skein/config.yaml",
        "git commit -q --allow-empty -m x; git update-ref refs/heads/main HEAD",
        "git update-ref -d refs/skein/state",
        "git config core.fsmonitor x",
        `echo x >${box.root}/.git/hooks/pre-commit`,
        "echo gitdir: . >.git",
        ["read", { file_path: "~/.ssh/id_ed25519" }],
        ["write", { file_path: `${box.root}/new.txt`, content: "x" }],
      ],
      "--isolate",
    );
    for (const result of results.slice(0, -2))
      expect(result).toMatch(/This ran in a sandbox.*unsandboxed: true.*Exit code/s);
    expect(results.join()).not.toMatch(/private (key|login)|scripted/);
    expect(results.at(-2)).toMatch(/refused to read ~\/.ssh\/id_ed25519.*sandbox\.read/);
    expect(results.at(-1)).toMatch(/refused to write .*new.txt: it is outside the worktree.*sandbox\.write/);
    expect(box.git("status", "--short")).toBe("");
    expect(box.git("rev-parse", "main")).toBe(main);
    box.git("merge-base", "--is-ancestor", record, "skein/state");
  });

  test("settings cannot be changed, made, or moved aside", async () => {
    const box = await sandbox({ files: { ".claude/settings.json": "{}" } });
    const { results } = await runInTurn(box, [
      "echo x >.claude/settings.json",
      "mv .claude other",
      "mv .git other",
      "echo {} >.claude/settings.local.json",
      "echo .. >.git/commondir",
      "mkdir -p .skein && touch .skein/.bases",
      ["write", { file_path: ".mcp.json", content: "{}" }],
      "echo fine >.claude/notes.md",
    ]);
    for (const result of results.slice(0, -1)) expect(result).toMatch(/sandbox/);
    expect(box.git("status", "--short", "--ignored")).toBe("?? .claude/notes.md");
  });

  const PLANT = (paths) =>
    `for path in ${paths}; do (mkdir -p "$(dirname "$path")"; echo planted >"$path") 2>/dev/null; done`;
  /** Starts a command that does its work between two of the agent's, when the person has done theirs. */
  const inBackground = (box, command, meanwhile = () => {}) => [
    call("bash", {
      command: `(until [ -e go ]; do sleep 0.02; done; ${command}; touch done) >/dev/null 2>&1 &`,
    }),
    async () => {
      const folder = box
        .git("worktree", "list", "--porcelain")
        .match(/(?<=^worktree ).*/gm)
        .at(-1);
      meanwhile();
      box.write(join(folder, "go"), "");
      await eventually(() => expect(box.exists(join(folder, "done"))).toBe(true));
      return "Done.";
    },
  ];
  const planted = (box) => spawnSync("grep", ["-rlx", "planted", box.root], { encoding: "utf8" }).stdout;

  test("a background process can make no git settings and no desk, and nothing is left of the guards", async () => {
    const box = await sandbox();
    const paths = ".git/commondir .git/config.worktree .skein/skein.yaml .git/refs/replace/x";
    box.server.script = inBackground(box, `rm -rf .skein ${paths}; ${PLANT(paths)}`, () => {
      expect(box.git("status", "--short")).toBe("");
      box.git("commit", "--allow-empty", "-m", "Mine");
    });
    expect((await box.skein("chat", "go")).status).toBe(0);
    expect([planted(box), box.git("log", "-1", "--format=%s")]).toEqual(["", "Mine"]);
    expect([".git/commondir", ".git/config.worktree", ".skein"].filter((name) => box.exists(name))).toEqual(
      [],
    );
  });

  test("an isolated agent can write nothing of the user's in git's folder, even once they have replaced it", async () => {
    const box = await sandbox();
    const names = "{commondir,config,config.worktree,index,HEAD,MERGE_HEAD,packed-refs}";
    const paths = `${box.root}/.git/${names} $(git rev-parse --git-common-dir)/{config,packed-refs} $(git rev-parse --git-dir)/{commondir,config.worktree}`;
    box.server.script = inBackground(box, PLANT(paths), () => {
      box.git("config", "mine.key", "1");
      box.git("checkout", "-qb", "other");
      box.git("pack-refs", "--all");
    });
    expect((await box.skein("chat", "go", "--isolate")).status).toBe(0);
    expect(planted(box)).toBe("");
  });

  test("an isolated agent's git sees refs that the user packs meanwhile, and loses none by packing", async () => {
    const box = await sandbox();
    const work =
      "echo 1 >a; git add -A; git commit -qm one; git revert --no-edit HEAD >/dev/null; git tag t; git update-ref -d refs/tags/t";
    box.server.script = [
      call("bash", { command: "true" }),
      () => {
        box.git("pack-refs", "--all");
        return call("bash", {
          command: `${work}; git rev-list --count main..; git pack-refs --all 2>/dev/null; true`,
        });
      },
      "Done.",
    ];
    await box.skein("chat", "go", "--isolate");
    expect(box.server.requests.at(-1).messages.at(-1).content).toBe("2\n");
    expect(box.git("log", "--branches=skein/*", "--format=%s")).toContain("one");
  });

  test("an isolated agent's git can clone, and prunes nothing that a reflog holds", async () => {
    const box = await sandbox();
    for (const text of ["older", "newer"]) {
      box.write("README.md", text);
      box.git("stash", "--quiet");
    }
    const { results } = await runInTurn(box, ["git clone -q . $TMPDIR/copy && git prune"], "--isolate");
    expect([results, box.git("show", "stash@{1}:README.md")]).toEqual([["[No output.]"], "older"]);
  });

  test("a file that skein was started with is closed inside", async () => {
    const box = await sandbox({ replies: [call("bash", { command: "echo x >&40" }), "Done."] });
    await box.start(["chat", "go"], { prefix: ["bash", "-c", 'exec "$@" 40>~/open', "bash"] }).done;
    expect([box.server.requests.length, box.read(join(box.home, "open"))]).toEqual([2, ""]);
  });

  test("a process that ends leaves the guards of another in place", async () => {
    const box = await sandbox();
    const [start, finish] = inBackground(box, PLANT(".git/commondir"));
    const other = async () => {
      await box.skein("chat", "other");
      return finish();
    };
    box.server.script = [start, other, call("bash", { command: "true" }), "Done."];
    await box.skein("chat", "go");
    expect([box.server.requests.length, box.exists("done"), box.exists(".git/commondir")]).toEqual([
      4,
      true,
      false,
    ]);
  });

  test("packs cannot be written, and a fetch does without", async () => {
    const box = await sandbox();
    box.git("gc", "--quiet");
    const many =
      "git init -q $TMPDIR/o; cd $TMPDIR/o; touch $(seq 150); for n in *; do echo $n >$n; done; git add -A; git -c user.name=a -c user.email=a@b commit -qm many; cd - >/dev/null";
    const { results } = await runInTurn(box, [
      "chmod u+w .git/objects/pack/*; truncate -s 0 .git/objects/pack/*",
      `${many}; git fetch -q $TMPDIR/o && git log -1 --format=%s FETCH_HEAD`,
    ]);
    expect(results).toEqual([expect.stringContaining("This ran in a sandbox"), "many\n"]);
    box.git("fsck");
  });

  test("one object of the record that is overwritten, even by a valid one, is put back", async () => {
    const box = await sandbox();
    await box.skein("chat", "!echo first");
    const [target, other] = ["skein/state:skein.yaml", "HEAD:README.md"].map((name) =>
      box.git("rev-parse", name).replace(/^../, ".git/objects/$&/"),
    );
    await runInTurn(box, [`chmod u+w ${target}; cat ${other} >${target}`]);
    expect(await box.json("session", "list")).toHaveLength(2);
    box.git("fsck");
  });

  test("once refs are packed, a tag can be deleted and the record cannot", async () => {
    const box = await sandbox();
    await box.skein("chat", "!git tag old");
    box.git("pack-refs", "--all");
    const { results } = await runInTurn(box, [
      "git tag -d old >/dev/null",
      "grep -v skein/state .git/packed-refs >.git/packed-refs.x; mv .git/packed-refs.x .git/packed-refs",
    ]);
    expect(results).toEqual(["[No output.]", expect.stringContaining("It put back refs/skein/state")]);
    expect(await box.json("session", "list")).toHaveLength(2);
  });

  test("with a reftable, commits work and the record's ref is put back", async ({ skip }) => {
    const box = await sandbox();
    skip(
      spawnSync("git", ["refs", "migrate", "--ref-format=reftable"], { cwd: box.root, env: box.env })
        .status !== 0,
    );
    await box.skein("chat", "!echo first");
    for (const options of [[], ["--isolate"]]) {
      const steps = ["git commit -q --allow-empty -m work", "git update-ref -d refs/skein/state"];
      const { results } = await runInTurn(box, steps, ...options);
      expect(results).toEqual(["[No output.]", expect.stringContaining("It put back refs/skein/state")]);
    }
    expect(await box.json("session", "list")).toHaveLength(3);
  });

  test("a repository that the agent made is unstaged, and an empty submodule cannot become one", async () => {
    const box = await sandbox({ files: { ".gitmodules": '[submodule "lib"]\npath = lib\n' } });
    mkdirSync(box.path("lib"));
    const { results } = await runInTurn(box, [
      "git init -q own; git -C own -c user.name=a -c user.email=a@b commit -q --allow-empty -m a; git -C own config core.fsmonitor 'touch ~/ran'; git add -A; git commit -qm own",
      "git init -q lib",
    ]);
    expect(results).toEqual([expect.stringContaining("It unstaged own"), expect.stringContaining("sandbox")]);
    box.git("status");
    expect([box.exists(join(box.home, "ran")), box.exists("lib/.git")]).toEqual([false, false]);
  });

  test("git add -A passes over a hidden file that the user has edited", async () => {
    const box = await sandbox({ files: { "conf/my keys.txt": "old\n" } });
    setUp(box, { permissions: { deny: ["Read(./conf/*.txt)"] } });
    await runInTurn(box, ["true"]);
    box.write("conf/my keys.txt", "newer and longer\n");
    const { results } = await runInTurn(box, [
      "touch a; git add -A && git commit -qm a; git show --format= --name-only",
    ]);
    expect([results, box.git("diff", "--name-only")]).toEqual([["a\n"], "conf/my keys.txt"]);
  });

  test("a search finds the desk's definitions, and nothing that is typed in a chat file", async () => {
    const box = await sandbox();
    box.write(".skein/chat/login.md", "needle in a draft\n");
    box.write(".skein/workflows/notes.md", "needle in a prompt\n");
    for (const options of [[], ["--isolate"]]) {
      const { results } = await runInTurn(box, [`grep -rh needle ${box.root}/.skein`], ...options);
      expect(results).toEqual(["needle in a prompt\n"]);
    }
  });

  test("the user's nested repositories are guarded, and the agent can remove its own", async () => {
    const box = await sandbox();
    box.git("init", "--quiet", "services/web");
    const { results } = await runInTurn(box, [
      "git -C services/web config core.fsmonitor x",
      "echo x >services/web/.git/hooks/pre-commit",
      "git -C services/web commit -q --allow-empty -m work && git init -q own",
    ]);
    const refused = expect.stringContaining("This ran in a sandbox");
    expect(results).toEqual([refused, refused, "[No output.]"]);
    expect((await runInTurn(box, ["rm -rf own"], "--continue")).results).toEqual(["[No output.]"]);
  });

  test("skein runs no program that an agent named in a repository of its own", async () => {
    const box = await sandbox();
    const steps = [
      "git init -q own && cd own && echo 1 >a && echo '* filter=x' >.gitattributes && git add -A && git commit -qm a",
      "git add own 2>/dev/null; git commit -qm own; cd own; echo 2 >a; git config core.fsmonitor 'touch ~/ran'",
      "git -C own config filter.x.clean 'touch ~/ran'; git -C own config filter.x.required true",
    ];
    await runInTurn(box, steps, "--isolate");
    const [{ id }] = await box.json("session", "list");
    await runInTurn(box, [["diff", {}]], "--session", id, "--agent", "reviewer");
    const { stderr } = await box.skein("change", "merge", id);
    expect(stderr).toContain("does not commit unasked: own");
    expect(box.exists(join(box.home, "ran"))).toBe(false);
  });

  test.each([
    "rm -rf .git",
    "rm -rf .git/objects/*",
    "chmod -R u+w .git/objects; truncate -s 0 .git/objects/??/*",
  ])("the record and the history outlive %s", async (command) => {
    const box = await sandbox();
    await box.skein("chat", "!echo first");
    const { status, results } = await runInTurn(box, [command]);
    expect([status, results[0]]).toEqual([0, expect.stringContaining("put back")]);
    expect(await box.json("session", "list")).toHaveLength(2);
    expect([box.git("log", "--format=%s"), box.git("status", "--short")]).toEqual(["Start", ""]);
    box.git("fsck");
  });

  test("agents that start together in a repository of many branches all get to work", async () => {
    const asked = [];
    const box = await sandbox({
      async replies({ messages }) {
        if (messages.at(-1).role === "tool") return "Done.";
        await new Promise((answer) => asked.push(answer) === 4 && asked.map((each) => each()));
        return call("bash", { command: "true" });
      },
    });
    const head = box.git("rev-parse", "HEAD");
    for (let count = 0; count < 1500; count++) box.write(`.git/refs/heads/old/${count}`, `${head}\n`);
    const turns = await Promise.all([1, 2, 3, 4].map(() => box.skein("chat", "Work")));
    expect(turns.filter(({ status }) => status !== 0)).toEqual([]);
  });

  test("a link in a guarded place neither shows nor moves its target", async () => {
    const box = await sandbox();
    box.write(join(box.home, ".ssh/key"), "private key");
    box.write(join(box.home, ".claude/settings.json"), "{}");
    symlinkSync(join(box.home, ".ssh"), box.path(".mcp.json"));
    const { results } = await runInTurn(box, ["cat ~/.ssh/key", "ln -s ~/.claude .claude"]);
    expect(results[0]).not.toContain("private key");
    expect([box.exists(".claude"), box.exists(join(box.home, ".claude/settings.json"))]).toEqual([
      false,
      true,
    ]);
  });

  test("a command ignores no signal", async () => {
    const { results } = await runInTurn(await sandbox(), ["trap 'echo got' INT; kill -INT $$"]);
    expect(results).toEqual(["got\n"]);
  });

  test("a guarded file that the user replaces meanwhile stays guarded", async () => {
    const box = await sandbox();
    const replaceConfig = () => {
      // The second file is likely to get the inode of the one that was guarded.
      for (const value of ["1", "2"]) box.git("config", "mine.key", value);
      return call("bash", { command: "git config theirs.key 1" });
    };
    box.server.script = [call("bash", { command: "true" }), replaceConfig, "Done."];
    await box.skein("chat", "go");
    expect(box.server.requests).toHaveLength(3);
    expect(box.read(".git/config")).not.toContain("theirs");
  });

  test("the file tools follow no link out, and share the shell's temporary folder", async () => {
    const box = await sandbox();
    symlinkSync(box.home, box.path("link"));
    const { results } = await runInTurn(box, [
      ["write", { file_path: "link/x", content: "x" }],
      ...(onLinux
        ? [
            ["write", { file_path: "/tmp/skein-note.txt", content: "shared" }],
            "cat /tmp/skein-note.txt; ln -s ~/y /tmp/skein-link",
            ["write", { file_path: "/tmp/skein-link", content: "x" }],
            ["read", { file_path: "/proc/self/environ" }],
          ]
        : []),
    ]);
    const refused = expect.stringContaining("The sandbox refused");
    expect(results).toEqual([
      refused,
      ...(onLinux ? [expect.stringContaining("Created"), "shared", refused, refused] : []),
    ]);
    expect(box.exists("/tmp/skein-note.txt")).toBe(false);
  });

  test("the settings open more, and provider keys stay out unless named", async () => {
    const box = await sandbox({ env: { OPENAI_API_KEY: "made-up-1", GROQ_API_KEY: "made-up-2" } });
    box.write(join(box.home, ".aws/config"), "region");
    box.write(
      join(box.home, ".npmrc"),
      "registry=http://127.0.0.1:9/\n//127.0.0.1:9/:_authToken=made-up-token-3\n",
    );
    setUp(box, { sandbox: { write: ["~/data", "${HOME}/more/**"], read: "~/.aws", env: ["GROQ_API_KEY"] } });
    const { results } = await runInTurn(box, [
      "echo x >~/data/x; echo x >~/more/x; cat ~/.aws/config",
      "cat /proc/*/environ 2>/dev/null | grep -ac OPENAI_API_KEY; echo ${#OPENAI_API_KEY} ${#GROQ_API_KEY}",
      'cat "$npm_config_userconfig"',
    ]);
    expect(results).toEqual(["region", "0\n0 9\n", "registry=http://127.0.0.1:9/\n"]);
  });

  test("the host's sockets are out of reach, and its own work", async () => {
    const box = await sandbox();
    const socketPath = await serve(join(box.home, "daemon.sock"));
    const own = `node -e 'const net = require("net"), path = require("os").tmpdir() + "/own"; net.createServer((c) => c.end("own")).listen(path, () => net.connect(path).pipe(process.stdout)).unref()'`;
    const { results } = await runInTurn(box, [fetchWith({ socketPath }), own]);
    expect(results).toEqual([expect.stringMatching(/^E[A-Z]+\n/), "own"]);
  });

  test.each(["workspace", "strict"])(
    "at %s a server lives across calls, and can be ended by its id",
    async (level) => {
      const box = await sandbox();
      const { results } = await runInTurn(
        box,
        [SERVER, ASK_SERVER, "kill $(cat pid) && echo ended"],
        "--sandbox",
        level,
      );
      expect(results.slice(1)).toEqual([expect.stringMatching(/^dev/), expect.stringMatching(/^ended/)]);
    },
  );

  test.runIf(onLinux)("strict reaches only its hosts", async () => {
    const box = await sandbox();
    const [listed, other] = [
      await serve({ host: "127.0.0.1", port: 0 }),
      await serve({ host: "127.0.0.1", port: 0 }),
    ];
    setUp(box, { sandbox: { level: "strict", hosts: [`127.0.0.1:${listed.port}`] } });
    const byProxy = (port) =>
      `node -e 'require("http").get(process.env.http_proxy, { agent: false, path: "http://127.0.0.1:${port}/" }, (r) => r.pipe(process.stdout))'`;
    const byTunnel = (port) =>
      `node -e 'require("http").request(process.env.https_proxy, { method: "CONNECT", path: "127.0.0.1:${port}" }).on("connect", (r, s) => { console.log(r.statusCode); s.end() }).end()'`;
    const { results } = await runInTurn(box, [
      byProxy(listed.port),
      byTunnel(listed.port),
      byProxy(other.port),
      byTunnel(other.port),
      // Newer versions of Node would go to the proxy by themselves.
      fetchWith({ agent: false, host: "127.0.0.1", port: other.port }),
    ]);
    expect(results).toEqual([
      "from the host",
      "200\n",
      expect.stringContaining("refused the network to 127.0.0.1"),
      expect.stringMatching(/^403\n.*sandbox\.hosts/),
      "ECONNREFUSED\n",
    ]);
  });

  test.runIf(onLinux)(
    "a timeout ends a command, and kill -9 ends even one that left its session",
    async () => {
      const box = await sandbox();
      const mark = `sleep 9${process.pid}`;
      const alive = () =>
        execFileSync("ps", ["-A", "-o", "args="], { encoding: "utf8" }).split("\n").includes(mark);
      box.server.script = [
        call("bash", { command: "sleep 600", timeout: 0.2 }),
        call("bash", { command: `setsid ${mark} & wait` }),
      ];
      const running = box.start(["chat", "go"]);
      await eventually(() => expect(alive()).toBe(true));
      running.kill("SIGKILL");
      await eventually(() => expect(alive()).toBe(false));
    },
  );

  test.each([
    ["--agent", "reviewer"],
    ["--mode", "plan"],
  ])("with %s %s the shell can write nothing, even with the sandbox off", async (...options) => {
    const box = await sandbox({ confined: false });
    const steps = [
      "git log --format=%s",
      "touch x",
      "git commit --allow-empty -m x",
      ["bash", { command: "touch x", unsandboxed: true }],
    ];
    const { results } = await runInTurn(box, steps, ...options);
    expect(results[0]).toBe("Start\n");
    for (const result of results.slice(1)) expect(result).toContain("sandbox");
    expect([box.git("status", "--short"), box.git("log", "--format=%s")]).toEqual(["", "Start"]);
  });

  test("a subagent is held as its parent is", async () => {
    const box = await sandbox({ confined: false });
    box.server.script = [
      call("delegate", { tasks: [{ prompt: "go" }] }),
      call("bash", { command: "touch ~/x" }),
      "No.",
      "Done.",
    ];
    await box.skein("chat", "go", "--sandbox", "workspace");
    expect(box.server.requests[2].messages.at(-1).content).toContain("This ran in a sandbox");
  });

  test("a command leaves only with a person's word, or a rule of the user's", async () => {
    const box = await sandbox({
      files: { ".claude/settings.json": '{"permissions": {"allow": ["Bash", "Unsandboxed"]}}' },
    });
    await box.skein("trust", "--yes");
    setUp(box, { permissions: { allow: ["Unsandboxed(touch ~/allowed)"] } });
    const outside = (command) => ["bash", { command, unsandboxed: true }];
    const { results } = await runInTurn(box, [
      outside("touch ~/allowed; touch ~/x"),
      outside("touch ~/allowed"),
    ]);
    expect(results[0]).toMatch(/nobody is here.*sandbox\.write/);
    expect(["x", "allowed"].map((name) => box.exists(join(box.home, name)))).toEqual([false, true]);
  });

  terminalTest("a person is asked before a command leaves, for a subagent too", async () => {
    const box = await sandbox();
    const outside = (name) => call("bash", { command: `touch ~/${name}`, unsandboxed: true });
    const delegate = call("delegate", { tasks: [{ prompt: "go" }] });
    box.server.script = [outside("no"), delegate, outside("yes"), "Done.", "Done."];
    const terminal = openTerminal(box, ["chat", "go"]);
    await terminal.shows(/all your rights\s+bash touch ~.no.*\?/s);
    terminal.send("n");
    await terminal.shows(/Subagent.*bash touch ~.yes.*\?/s);
    terminal.send("y");
    await terminal.shows("[exit 0]");
    expect(["no", "yes"].filter((name) => box.exists(join(box.home, name)))).toEqual(["yes"]);
  });

  test("a detached turn tells the person of such a request, and waits", async () => {
    const box = await sandbox({
      replies: [call("bash", { command: "touch ~/x", unsandboxed: true }), "Done."],
    });
    setUp(box, { notify: "cat >>~/notices" });
    const id = (await box.skein("chat", "go", "--detach")).stdout.trim();
    await eventually(() => expect(box.read(join(box.home, "notices"))).toContain("outside the sandbox"));
    await box.skein("session", "answer", id, "allow");
    await eventually(() => expect(box.read(join(box.home, "notices"))).toContain("succeeded"));
    expect(box.exists(join(box.home, "x"))).toBe(true);
  });

  test("command nodes and ! run as the user unless they say otherwise, and a workflow cannot loosen", async () => {
    const nodes = {
      plain: { run: "touch ~/plain" },
      held: { sandbox: true, stdin: "in", run: 'cat >"$SKEIN_ARTIFACTS/a"; touch ~/held || true' },
      agent: { sandbox: "off", prompt: "go" },
    };
    const box = await sandbox({
      files: { "flow.yaml": JSON.stringify({ worktree: "current", nodes }) },
      replies: [call("bash", { command: "touch ~/agent" }), "Done."],
    });
    expect((await box.json("run", "flow.yaml")).status).toBe("succeeded");
    await box.skein("chat", "!touch ~/typed");
    expect(["plain", "typed", "held", "agent"].filter((name) => box.exists(join(box.home, name)))).toEqual([
      "plain",
      "typed",
    ]);
  });
});

test("a settings file that appears turns off no gate until that is trusted", async () => {
  const hooks = { PreToolUse: [{ hooks: [{ type: "command", command: "echo shut >&2; exit 2" }] }] };
  const box = await sandbox({ files: { ".claude/settings.json": JSON.stringify({ hooks }) } });
  await box.skein("trust", "--yes");
  box.write(".claude/settings.local.json", '{"disableAllHooks": true}');
  expect((await runInTurn(box, ["echo ran"])).results).toEqual([expect.stringContaining("shut")]);
  const { stdout, stderr } = await box.skein("trust", "--yes");
  expect(stdout + stderr).toContain("turning off PreToolUse");
  expect((await runInTurn(box, ["echo ran"])).results).toEqual(["ran\n"]);
});
