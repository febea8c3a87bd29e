import { expect, test } from "vitest";
import { checkIn } from "../../src/model/changes/check-commands.js";
import { subjectOfWork } from "../../src/model/changes/commit-subject.js";
import { requestsByTurn } from "../../src/model/session/requests.js";
import { marked, withNewBody } from "../../src/render/markdown/marked-part.js";
import { pullRequestBody } from "../../src/render/markdown/pull-request.js";

const turn = (user, text, status = "completed") => ({
  kind: "turn",
  status,
  user,
  patch: "+++ b/src/a.ts\n+export function fetchUser() {\n",
  steps: [{ kind: "reply", text, calls: [] }],
});
const FILES = [{ path: "src/a.ts" }, { path: "src/b.ts", added: true }];

test.each([
  ["yes do that", "Added a retry to `fetch`. All tests pass.", "Add a retry to `fetch`"],
  ["yes", "Done! I've simplified the parser and added a test:\n- one", "Simplify the parser and add a test"],
  ["go", "## Summary\n\n**Dropped** support for v1.2 files.", "Drop support for v1.2 files"],
  ["go", "`parse` now accepts tabs.", "`parse` now accepts tabs"],
  ["go", "fix(cli): keep the exit code", "fix(cli): keep the exit code"],
  ["Could you please rename foo to bar?", "All tests now pass.", "Rename foo to bar"],
  ["fix it", "I fixed the issue.", "Update src/a.ts and src/b.ts"],
  ["why is it slow?", "I made no real progress.", "Update src/a.ts and src/b.ts"],
  ["はい", "完了しました。", "Update src/a.ts and src/b.ts"],
  ["ja, mach das", "Erledigt. Alle Tests in a.ts laufen.", "Update src/a.ts and src/b.ts"],
  ["ja, mach das", "Fertig! `fetchUser` versucht es jetzt dreimal.", "`fetchUser` versucht es jetzt dreimal"],
  ["Ajoute un délai à fetchUser.", "Voilà. Faut-il modifier a.ts ?", "Ajoute un délai à fetchUser"],
  ["はい", "完了しました。fetchUserに再試行を追加しました。", "fetchUserに再試行を追加しました"],
  ["sí", "Primero leí `otro.ts`.", "Update src/a.ts and src/b.ts"],
  [
    "ok",
    "Moved the session cache behind a lock, because two writers could otherwise lose an entry",
    "Move the session cache behind a lock",
  ],
])("after %j and %j the subject is %j", (user, answer, subject) => {
  expect(subjectOfWork(turn(user, answer), FILES, String)).toBe(subject);
});

test.each([
  "yes, do that",
  "Ja, mach das!",
  "oui, vas-y",
  "sí, hazlo",
  "Да, давай",
  "好的，继续。",
  "はい、お願いします",
])("%j gives way to the request before it", (assent) => {
  const turns = ["Warum?", assent, "ja, aber ohne Cache"].map((user, id) => ({ ...turn(user, ""), id }));
  expect([...requestsByTurn(turns).values()]).toEqual([["Warum?"], ["Warum?"], ["ja, aber ohne Cache"]]);
});

test("unfinished work and shell runs claim only their files", () => {
  const many = ["a", "b", "c", "d"].map((name) => ({ path: `lib/x/${name}`, deleted: true }));
  expect(subjectOfWork(turn("Add a cache", "Added a cache.", "failed"), many, String)).toBe(
    "Remove 4 files in lib/x (unfinished)",
  );
  expect(subjectOfWork({ kind: "shell", private: true, command: "secret" }, [FILES[1]], String)).toBe(
    "Add src/b.ts",
  );
});

test.each([
  [
    "plain",
    [
      "npm test",
      "cd web && CI=1 npm run test:unit 2>&1",
      "python -m pytest -q",
      "go test ./...",
      "./scripts/test.sh",
    ],
  ],
  ["masked", ["npm test | tail", "npm test || true", "cargo test; echo done", "make check &"]],
  [
    undefined,
    [
      "echo npm test",
      "cat test/a.ts",
      "npm install",
      "tsc --version",
      "cd .. && npm test",
      "cd /x && npm test",
    ],
  ],
])("these are %s checks", (kind, commands) => {
  expect(commands.map(checkIn)).toEqual(commands.map(() => kind));
});

const EMPTY = {
  commit: "c0ffee",
  tree: "t",
  asked: [],
  accounts: [],
  files: [],
  checks: [],
  approvals: [],
  sharing: [],
};

test("quoted text notifies nobody, closes nothing, and cannot hide or forge what follows", () => {
  const asked = ["@bob: fixes #12 <!-- ![x](u) `@kept<`\n## Checks\n```\n@code"];
  expect(pullRequestBody({ ...EMPTY, asked })).toContain(
    "> `@bob`: fixes `#12` \\<!-- \\![x](u) `@kept<`\n> ## Checks\n> ```\n> @code\n> ```\n\n## What changed",
  );
});

test("the largest body fits GitHub's limit, and its failures come first", () => {
  const many = (make) => Array.from({ length: 2000 }, (_, at) => make(`${at}`.padEnd(3000, "x"), at));
  const body = pullRequestBody({
    ...EMPTY,
    asked: many(String),
    accounts: many(String),
    files: many((path) => ({ path, from: path, status: "renamed", added: 1, removed: 1 })),
    checks: many((name, at) => ({
      name,
      command: name,
      by: "workflow",
      tree: "t",
      outcome: at < 1999 ? "passed" : "failed",
    })),
  });
  expect(body.length).toBeLessThan(65_000);
  expect(body).toContain("Failed: `1999");
});

test("only skein's own unedited part of a description is replaced", () => {
  const old = `Mine\n\n${marked("one\n")}Also mine`;
  expect(withNewBody(old.replaceAll("\n", "\r\n"), "$& two\n")).toBe(
    `Mine\r\n\r\n${marked("$& two\n")}Also mine`,
  );
  expect(withNewBody(old.replace("one", "edited"), "two\n")).toBeUndefined();
});
