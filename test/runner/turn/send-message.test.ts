import { expect, test } from "vitest";
import { call, sandbox } from "../../support/sandbox.js";

const kept = (box, stderr) => box.read(/is kept in (\S+)/.exec(stderr)[1]);
const oneError = (cause) =>
  expect.stringMatching(new RegExp(`^error: .*${cause}.*\\nhint: (?![^]*(error:|\\n +at ))`));

test("words go to stdout, reasoning and steps to stderr, and the turn is saved with its patch", async () => {
  const box = await sandbox({
    replies: [
      {
        reasoning: "Think first.",
        text: "Editing.",
        ...call("edit", { file_path: "README.md", old_string: "demo", new_string: "real" }),
      },
      "Done.",
    ],
  });
  const { status, stdout, stderr } = await box.skein("chat", "rename it");
  expect({ status, stdout }).toEqual({ status: 0, stdout: "Editing.\nDone.\n" });
  expect(stderr).toMatch(/^Think first\.\n✓ edit README\.md/);
  expect((await box.json("session", "show")).turns[0]).toMatchObject({
    text: "Done.",
    author: "Test User",
    patch: expect.stringContaining("-# demo\n+# real"),
  });
});

test("each request starts with the previous one, byte for byte, with or without caches", async () => {
  const odd = {
    text: "trailing  \r\n\n",
    calls: [{ name: "bash", input: '{ "command" :"printf \'a\\\\0\\\\377\\\\r\'" }' }],
  };
  const box = await sandbox({ replies: [odd, "<!-- skein:end -->\n```", "b", "c"] });
  await box.skein("chat", "one \u001b[1m");
  await box.skein("chat", "-c", "two");
  box.git("-c", "alias.forget=!rm -r .git/skein/cache", "forget");
  await box.skein("chat", "-c", "three");
  const sent = box.server.requests.map(({ messages }) => JSON.stringify(messages).slice(0, -1));
  expect(sent.slice(1).map((request, index) => request.startsWith(sent[index]))).toEqual([true, true, true]);
});

test("a lone surrogate from the model is never sent back", async () => {
  const box = await sandbox({ replies: ["half \ud83d here", "fine"] });
  await box.skein("chat", "a");
  expect((await box.json("chat", "-c", "b")).status).toBe("completed");
});

test("escape sequences from the model do not reach the terminal", async () => {
  const box = await sandbox({ replies: ["a\u001b]0;title\u0007\u001b[2Jb\n[main 1a2b]"] });
  expect((await box.skein("chat", "hi")).stdout).toBe("a␛]0;title␇␛[2Jb\n[main 1a2b]\n");
});

test("an answer cut off by the output limit is shown, flagged and a failure", async () => {
  const box = await sandbox({ replies: [{ text: "The first half", finish: "length" }] });
  expect(await box.skein("chat", "hi")).toMatchObject({
    status: 1,
    stdout: "The first half\n",
    stderr: expect.stringContaining("cut off"),
  });
});

test("a call cut off by the output limit is not run, and the next request is valid", async () => {
  const box = await sandbox({
    replies: [{ ...call("write", '{"file_path":"a","content":"x'), finish: "length" }, "ok"],
  });
  expect((await box.json("chat", "hi")).status).toBe("failed");
  expect((await box.json("chat", "-c", "continue")).status).toBe("completed");
  expect(box.exists("a")).toBe(false);
});

test("rate limits, broken streams and stalls are retried, and what was shown stays in the record", async () => {
  const replies = [
    { status: 429, error: "slow down", headers: { "retry-after": "0.01" } },
    { text: "lost start ", drop: true },
    { hang: true },
    "whole",
  ];
  const box = await sandbox({ replies, provider: { idleSeconds: 2 } });
  const { status, stderr } = await box.skein("chat", "hi");
  expect([status, stderr.match(/trying again/g).length]).toEqual([0, 3]);
  expect((await box.json("session", "show")).turns[0].steps).toMatchObject([
    { text: "lost start ", cut: "retried" },
    { text: "whole" },
  ]);
  expect(box.server.requests[3].messages).toEqual(box.server.requests[0].messages);
});

test("a wrong model name gives one error, and the message is in the record", async () => {
  const box = await sandbox({ replies: [{ status: 404, error: "The model `nope` does not exist" }] });
  expect(await box.skein("chat", "--model", "local/nope", "my words")).toMatchObject({
    status: 1,
    stderr: oneError("nope"),
  });
  expect((await box.json("session", "show")).turns).toMatchObject([{ user: "my words", status: "failed" }]);
});

test("an unreachable endpoint gives one error, and the message is in the record", async () => {
  const box = await sandbox();
  await box.server.close();
  expect(await box.skein("chat", "my words")).toMatchObject({
    status: 1,
    stderr: oneError("cannot reach local"),
  });
  expect((await box.json("session", "show")).turns).toMatchObject([{ user: "my words", status: "failed" }]);
});

test.each([
  [
    "no key",
    (box) =>
      box.configure({
        model: "local/m",
        providers: { local: { baseUrl: box.server.url, apiKeyEnv: "LOCAL_KEY" } },
      }),
    ".",
    1,
    "LOCAL_KEY",
  ],
  [
    "a broken configuration",
    (box) => box.configure("model: a\nproviders:\n\tlocal: {}\n"),
    ".",
    2,
    "config.yaml:3:1",
  ],
  [
    "a misspelt setting",
    (box) => box.configure("modle: a/b\n"),
    ".",
    2,
    'config.yaml:1:1: unknown key "modle"',
  ],
  ["no repository", () => {}, "../home", 1, "not in a git repository"],
])("%s gives one error, and the message is kept in a file", async (_name, arrange, cwd, status, cause) => {
  const box = await sandbox();
  arrange(box);
  const outcome = await box.start(["chat", "my words"], { cwd }).done;
  expect(outcome).toMatchObject({ status, stderr: oneError(cause) });
  expect([kept(box, outcome.stderr), box.git("for-each-ref", "refs/skein")]).toEqual(["my words", ""]);
});

test("an empty message is refused and nothing is written", async () => {
  const box = await sandbox();
  expect(await box.skein("chat", " \n")).toMatchObject({ status: 2, stderr: oneError("empty") });
  expect(box.git("for-each-ref", "refs/skein")).toBe("");
});

test("a 10 MB paste keeps its start and end, with a note", async () => {
  const box = await sandbox({ replies: ["ok"] });
  const { stderr } = await box.start(["chat", "-"], { input: `START ${"word ".repeat(2_000_000)}END` }).done;
  expect(stderr).toContain("its middle is left out");
  expect(box.server.requests[0].messages[1].content).toMatch(
    /^START [^[]{190000,200000}\[… [\d,]+ characters left out …\][^[]{190000,200000}END$/,
  );
});

test("secrets reach neither git, nor skein's journal and caches, nor the model", async () => {
  const [inFile, nested, providerKey] = [
    "sk-test-0000aaaa1111bbbb2222",
    "nested pass phrase 9",
    "dummy-provider-value",
  ];
  const box = await sandbox({
    files: { ".gitignore": ".env\n", "api/main.js": "" },
    replies: [
      call("bash", { command: "cat .env api/.env; env; cp .env copied.txt" }),
      { text: `It is ${inFile}!`, pieceSize: 3 },
    ],
    provider: { apiKeyEnv: "ODD_NAME" },
    env: { ODD_NAME: providerKey },
  });
  box.write(".env", `API_KEY=${inFile}\nPORT=3000\n`);
  box.write("api/.env", `db_password="${nested}"\n`);
  const { stdout } = await box.skein("chat", `Is ${inFile} on port 3000?`);
  const local = box.git("-c", "alias.dump=!cat $(find .git/skein -type f ! -path '*/snapshots/*')", "dump");
  const everything = box.allObjects() + local + JSON.stringify(box.server.requests) + stdout;
  expect([inFile, nested, providerKey].filter((secret) => everything.includes(secret))).toEqual([]);
  expect(box.server.requests[1].messages.at(-1).content).toMatch(/API_KEY=\[secret:\w+\]\nPORT=3000/);
});

test("an isolated session commits on its own branch and leaves the checkout alone", async () => {
  const box = await sandbox({ replies: [call("write", { file_path: "new.txt", content: "x\n" }), "done"] });
  const { stderr } = await box.skein("chat", "--isolate", "Add a file");
  const [, session] = /skein change diff (\w+)/.exec(stderr);
  expect(
    box.git(
      "log",
      "-1",
      "--format=%(trailers:key=Skein-Session,valueonly)",
      "--name-only",
      "skein/add-a-file",
    ),
  ).toMatch(new RegExp(`^${session}\\s+new.txt$`));
  expect([box.git("status", "--porcelain"), box.git("rev-list", "--count", "main")]).toEqual(["", "1"]);
});
