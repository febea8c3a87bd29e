import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { eventually, sandbox } from "../../support/sandbox.js";

const PNG = Buffer.from("89504e470d0a1a0a0000000d49484452", "hex");
const lastMessage = (box) => box.server.requests.at(-1).messages.at(-1).content;
const retryId = ({ stderr }) => /skein chat --retry ([k-z]{12})\n/.exec(stderr)[1];

test("! reaches the next request; !! is recorded and reaches none, nor a summary, a new conversation or a fork", async () => {
  const box = await sandbox({ replies: () => "Fine." });
  expect(await box.skein("chat", "!!echo hidden-$((40 + 2))")).toMatchObject({
    status: 0,
    stdout: "hidden-42\n",
  });
  expect(await box.skein("chat", "-c", "!echo shown-$((40 + 3)); exit 3")).toMatchObject({
    status: 1,
    stdout: "shown-43\n",
  });
  expect(box.server.requests).toEqual([]);
  for (const message of ["hi", "/compact", "/reset", "again"]) await box.skein("chat", "-c", message);
  const fork = await box.json("session", "fork", (await box.json("session", "show")).id, "--at", "1");
  await box.skein("chat", "-s", fork.id, "forked");
  expect(box.server.requests).toHaveLength(4);
  expect(JSON.stringify(box.server.requests[3])).toContain("shown-43");
  expect(JSON.stringify(box.server.requests[0])).toMatch(/exited with 3.*shown-43/);
  expect(JSON.stringify(box.server.requests)).not.toContain("hidden-");
  expect(box.git("log", "-p", "skein/state")).toMatch(/not sent to AI[\s\S]*hidden-42/);
});

test("! runs in the session's worktree, and Ctrl-C stops it with its output kept", async () => {
  const box = await sandbox();
  const running = box.start(["chat", "--isolate", "!touch made; echo begun; sleep 600"]);
  await eventually(() => expect(running.stdout).toBe("begun\n"));
  running.kill("SIGINT");
  expect((await running.done).status).toBe(130);
  const [{ id }] = await box.json("session", "list");
  const { worktreePath } = await box.json("session", "show", id);
  expect([box.exists("made"), box.exists(`${worktreePath}/made`)]).toEqual([false, true]);
  expect((await box.skein("session", "show", id)).stdout).toContain("begun\nstopped");
});

test("piped text is the message or follows it, and never runs as a command", async () => {
  const box = await sandbox({ replies: () => "Fine." });
  await box.start(["chat"], { input: "!touch ran" }).done;
  expect([lastMessage(box), box.exists("ran")]).toEqual(["!touch ran", false]);
  await box.start(["chat", "Review", "-"], { input: "/reset" }).done;
  expect(lastMessage(box)).toBe("Review\n\n/reset");
  expect(await box.skein("chat")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("the message is empty"),
  });
});

test("@ sends a file's path and an image's bytes, and leaves other words alone", async () => {
  const box = await sandbox({
    files: { "src/a.ts": "content", "shot.png": PNG, "fake.png": "text" },
    replies: () => "Fine.",
  });
  box.write("../outside.png", PNG);
  const message = "Compare @a.ts:3, @../shot.png, @../fake.png and @../../outside.png with @types/node";
  await box.start(["chat", message], { cwd: "src" }).done;
  const image = { type: "image_url", image_url: { url: `data:image/png;base64,${PNG.toString("base64")}` } };
  const attached = ["a.ts", "../shot.png", "../fake.png", "outside.png"].map(
    (path) => `\n[attached: ${path}]`,
  );
  expect(lastMessage(box)).toMatchObject([{ text: message + attached.join("") }, image, image]);

  symlinkSync("../outside.png", box.path("link.png"));
  await box.start(["chat"], { input: "@../outside.png @link.png @src" }).done;
  expect(lastMessage(box)).toBe("@../outside.png @link.png @src\n[attached: src]");

  box.write("huge.png", Buffer.alloc(4e6));
  expect(await box.skein("chat", "@huge.png")).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/huge.png does not fit[\s\S]*Your message is kept/),
  });
});

test("a failed message is sent again, once, by the command that the error names", async () => {
  const box = await sandbox({ replies: [{ status: 400, error: "no" }, "Second try."] });
  const id = retryId(await box.skein("chat", "--reasoning", "high", "Hello"));
  expect(await box.json("chat", "--retry", id)).toMatchObject({ session: id, text: "Second try." });
  expect(box.server.requests[1]).toEqual(box.server.requests[0]);
  expect(box.git("log", "-p", "skein/state").match(/reasoning: high/g)).toHaveLength(2);
  expect(await box.skein("chat", "--retry")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("no failed or stopped message"),
  });
});

test("a message that no session took is kept with its options, which a retry can correct", async () => {
  const box = await sandbox({ replies: ["Reviewed."] });
  const id = retryId(await box.skein("chat", "--agent", "reviewer", "--model", "typo/x", "Hello"));
  expect((await box.skein("chat", "--retry", id)).status).toBe(2);
  expect((await box.skein("chat", "--retry", id, "--model", "local/scripted")).stdout).toBe("Reviewed.\n");
  expect(await box.json("session", "show")).toMatchObject({ agent: "reviewer", turns: [{ user: "Hello" }] });
  expect(box.exists(`${box.home}/.local/state/skein/unsent/${id}.md`)).toBe(false);
});

test("a message may start with a dash, and a mistyped option is still refused", async () => {
  const box = await sandbox({ replies: "ok" });
  const { session } = await box.json("chat", "- one\n- two");
  expect((await box.json("session", "show", session)).turns).toMatchObject([{ user: "- one\n- two" }]);
  expect((await box.skein("chat", "- one", "--modle", "x")).status).toBe(2);
});

test("a session keeps its worktree and start commit, and cannot be given another", async () => {
  const box = await sandbox({ replies: "ok" });
  const start = box.git("rev-parse", "HEAD");
  const { session } = await box.json("chat", "a");
  box.git("commit", "--quiet", "--allow-empty", "--message=Later");
  expect((await box.skein("chat", "-s", session, "--isolate", "b")).status).toBe(2);
  await box.skein("chat", "-s", session, "c");
  expect(await box.json("session", "show", session)).toMatchObject({
    start,
    worktree: "main",
    turns: [{ user: "a" }, { user: "c" }],
  });
});
