import { execFileSync, spawn } from "node:child_process";
import {
  appendFileSync,
  chmodSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { sandbox } from "./sandbox.js";

export const lastMessage = (body) => body.messages.findLast(({ role }) => role === "user").content;

/** Git's own HTTP backend behind a loopback server. */
async function serveOverHttp(projectRoot, env) {
  const server = createServer((request, response) => {
    const url = new URL(request.url, "http://localhost");
    const backend = spawn("git", ["http-backend"], {
      stdio: ["pipe", "pipe", "ignore"],
      env: {
        ...env,
        GIT_PROJECT_ROOT: projectRoot,
        GIT_HTTP_EXPORT_ALL: "1",
        REMOTE_USER: "tester",
        PATH_INFO: url.pathname,
        QUERY_STRING: url.search.slice(1),
        REQUEST_METHOD: request.method,
        CONTENT_TYPE: request.headers["content-type"] ?? "",
        HTTP_CONTENT_ENCODING: request.headers["content-encoding"] ?? "",
        GIT_PROTOCOL: request.headers["git-protocol"] ?? "",
      },
    });
    request.pipe(backend.stdin.on("error", () => {}));
    const chunks = [];
    backend.stdout.on("data", (chunk) => chunks.push(chunk));
    backend.on("close", () => {
      const output = Buffer.concat(chunks);
      const end = output.indexOf("\r\n\r\n");
      const lines = output.toString("latin1", 0, end).split("\r\n");
      const { Status = "200", ...headers } = Object.fromEntries(lines.map((line) => line.split(": ")));
      response.writeHead(Number.parseInt(Status, 10), headers).end(output.subarray(end + 4));
    });
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

const GIT_SHIM = `#!/bin/sh
echo "$*" >> "$CALLS"
if [ "$(grep -cE -e "$KILL_ON" "$CALLS")" -lt "$KILL_AT" ]; then exec "$REAL_GIT" "$@"; fi
case "$KILL_WHEN $*" in *cat-file*) ;; after*) "$REAL_GIT" "$@" ;; esac
# Some git commands are started by a shell of skein's, so skein may be further up.
pid=$PPID
until ps -o args= -p "$pid" | grep -q 'skein\\.js'; do pid=$(ps -o ppid= -p "$pid" | tr -d ' '); [ "\${pid:-0}" -gt 1 ] || exit; done
kill -9 "$pid"
`;

/** A bare remote and clones of it, each with a data folder of its own. The model echoes unless `replies` says otherwise. */
export async function team({ clones = 2, http = false, replies, ...options } = {}) {
  const box = await sandbox({ ...options, replies: replies ?? ((body) => `re: ${lastMessage(body)}`) });
  const bare = join(box.base, "remote.git");
  box.git("clone", "--quiet", "--bare", "--no-hardlinks", "--template=", ".", bare);
  // Housekeeping and flushes cost time on every push, and no test here cuts the power.
  appendFileSync(join(bare, "config"), "[receive]\nautogc = false\n[core]\nfsync = none\n");
  const url = http ? `${await serveOverHttp(box.base, box.env)}/remote.git` : bare;
  const shims = join(box.base, "shims");
  box.write(join(shims, "git"), GIT_SHIM);
  chmodSync(join(shims, "git"), 0o755);
  const realGit = execFileSync("sh", ["-c", "command -v git"], { encoding: "utf8" }).trim();

  const repository = (root) => {
    const git = (...args) => box.git("-C", root, ...args);
    return {
      root,
      git,
      allObjects: () => git("cat-file", "--batch-all-objects", "--batch"),
      tip: () => git("for-each-ref", "--format=%(objectname)", "refs/skein/state"),
      files: () => git("ls-tree", "-r", "--name-only", "skein/state").split("\n"),
      show: (path) => git("show", `skein/state:${path}`),
      subjects: () => git("log", "--format=%s", "skein/state").split("\n"),
    };
  };

  const clone = (name) => {
    const root = join(box.base, name);
    box.git("clone", "--quiet", "--no-local", "--template=", bare, root);
    if (http) box.git("-C", root, "remote", "set-url", "origin", url);
    const own = { XDG_DATA_HOME: join(box.base, `${name}-data`), GIT_AUTHOR_NAME: `Author ${name}` };
    const start = (args, env = {}) => box.start(args, { cwd: root, env: { ...own, ...env } });
    const self = {
      ...repository(root),
      start,
      read: (path) => box.read(join(root, path)),
      write: (path, text) => box.write(join(root, path), text),
      exists: (path) => box.exists(join(root, path)),
      skein: (...args) => start(args).done,
      /** Runs skein with --json, and fails the test unless it succeeds. */
      async ok(...args) {
        const { status, stdout, stderr } = await self.skein(...args, "--json");
        expect(status, `skein ${args.join(" ")}: ${stderr}`).toBe(0);
        return JSON.parse(stdout);
      },
      sync: (...args) => self.ok("sync", "--remote", "origin", "--yes", ...args),
      say: async (text, id) => (await self.ok("chat", ...(id ? ["-s", id] : []), text)).session,
      turns: async (id) => (await self.ok("session", "show", id)).turns.map(({ user }) => user),
      /** Runs skein and kills it before or after its `at`th git command that matches `on`. */
      killed(args, { on = ".", at = 1, when = "before" }) {
        const calls = join(box.base, `${name}-calls`);
        writeFileSync(calls, "");
        const env = { CALLS: calls, REAL_GIT: realGit, KILL_ON: on, KILL_AT: String(at), KILL_WHEN: when };
        return start(args, { ...env, PATH: `${shims}:${box.env.PATH}` }).done;
      },
      /** The text of skein's own files in this clone, and of its desk. */
      localText: () => [".git/skein", ".skein"].map((folder) => textUnder(join(root, folder))).join(""),
    };
    return self;
  };

  const remote = {
    ...repository(bare),
    /** Commits straight to the remote's record, as another program could. A file is text or [mode, text]. */
    plant(files) {
      const run = (input, ...args) =>
        execFileSync("git", ["-C", bare, ...args], { input, env: box.env, encoding: "utf8" }).trim();
      const patch = (tree, [name, ...rest], [mode, text]) => {
        const lines = tree ? run("", "ls-tree", "-z", tree).split("\0").filter(Boolean) : [];
        const old = lines.find((line) => line.endsWith(`\t${name}`));
        const entry = rest.length
          ? `040000 tree ${patch(old?.slice(12, 52), rest, [mode, text])}`
          : `${mode} blob ${run(text, "hash-object", "-w", "--stdin")}`;
        return run(
          [...lines.filter((line) => line !== old), `${entry}\t${name}`].map((line) => `${line}\0`).join(""),
          "mktree",
          "-z",
        );
      };
      let tree = `${remote.tip()}^{tree}`;
      for (const [path, file] of Object.entries(files))
        tree = patch(tree, path.split("/"), Array.isArray(file) ? file : ["100644", file]);
      run(
        "",
        "update-ref",
        "refs/skein/state",
        run("", "commit-tree", "-p", remote.tip(), "-m", "Plant files", tree),
      );
    },
    /** What a host does in its own time. */
    collectGarbage: () => remote.git("gc", "--quiet", "--prune=now"),
    addHook(name, script) {
      mkdirSync(join(bare, "hooks"), { recursive: true });
      writeFileSync(join(bare, "hooks", name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
      return () => rmSync(join(bare, "hooks", name));
    },
  };
  return { box, remote, clones: ["a", "b", "c"].slice(0, clones).map(clone), clone };
}

export function textUnder(folder) {
  try {
    return readdirSync(folder, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => readFileSync(join(entry.parentPath, entry.name), "utf8"))
      .join("\n");
  } catch (error) {
    if (error.code === "ENOENT") return "";
    throw error;
  }
}

export const sessionFolder = (id) => `sessions/${id.slice(0, 2)}/${id}`;
