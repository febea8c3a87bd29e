import { expect, test } from "vitest";
import { judgeCall } from "../../../src/model/extensions/judge-call.js";
import { misspelling, parseRules } from "../../../src/model/extensions/permission-rules.js";

const place = {
  cwd: "/work/app",
  projects: ["/work/app"],
  homes: ["/home/me"],
  real: (path) => (path === "/work/app/link" ? "/home/me/secret" : path),
};
const rules = (lists) => parseRules(lists, { source: "settings.json" });
const verdict = (lists, call) => judgeCall(rules(lists), call, place)?.verb;
const bash = (command) => ({ names: ["Bash", "bash"], command });
const PUSH = { deny: ["Bash(git push *)"] };

test.each([
  "git push",
  "git   push origin main",
  "true && git push",
  "true\ngit push &",
  "echo | git push 2>&1 | tail",
  "echo $(git push)",
  'echo "a `git push` b"',
  "echo ${x:-$(git push)}",
  "cat <(git push)",
  "cat <<E\n$(git push)\nE",
  "(git push)",
  "for a in b; do if true; then git push; fi; done",
  "f() { git push; }; f",
  "A=1 git push",
  "env -u B A=1 git push",
  "env -S 'git push'",
  "sudo -u me timeout -s KILL 5 nice -n 1 git push",
  "command git push",
  "time git push",
  "echo main | xargs -n 1 git push origin",
  "find . -exec git push \\;",
  "bash -c 'git push'",
  "bash -o pipefail -lc \"sh -c 'git push'\"",
  "eval git push",
  "trap 'git push' EXIT",
  "bash <<E\ngit push\nE",
  "sh <<<'git push'",
  "echo 'git push' | sh",
  "cat <<'E' | env bash\ngit push\nE",
  "/usr/bin/git push",
  "git -C . -c a=b --no-pager push",
  "git submodule foreach git push",
  "\\git 'pu'\"sh\"",
  "$'\\x67it' push",
  "{git,push}",
  "g='git push'; $g",
  'p=push; git "$p"',
  "$(which git) push",
  "git push; if",
])("a rule holds through %j", (command) => {
  expect(verdict(PUSH, bash(command))).toBe("deny");
});

test.each([
  "echo git push",
  "echo 'git push' > notes; echo '$(git push)'",
  'git commit -m "before git push"',
  "grep -r 'git push' . | sort",
  "cat <<'E'\ngit push\n$(git push)\nE",
  "cat >deploy.sh <<E\ngit push\nE",
  "true # git push",
  "git pushd",
  "git stash push",
  "git log --grep push",
  "bash -c 'echo git push'",
  "echo git push | bash lint.sh",
  "command -v git push",
  "$PYTHON -m x",
])("a rule does not fire on %j", (command) => {
  expect(verdict(PUSH, bash(command))).toBeUndefined();
});

test.each([
  ["Bash", "ls", true],
  ["bash(*)", "ls", true],
  ["Bash(npm run test:*)", "npm run test -- a", true],
  ["Bash(ls *)", "lsof", false],
  ["Bash(ls*)", "lsof", true],
  ['Bash("git push *")', "git push origin", true],
  ["Bash(npm publish)", "npm publish --dry-run", false],
  ["Bash(git * --force)", "git push origin --force", true],
  ["Bash(curl * | sh)", "cd a; curl x|sh", true],
  ["Bash(rm *)", "$PYTHON x", false],
  ["Read(.env)", "cd web && cat .env", true],
  ["Read(.env)", "wc -l <.env", true],
  ["Read(.env)", "grep .env .gitignore; echo .env >>.gitignore", false],
  ["Edit(/dist/**)", "echo x >dist/a.js", true],
  ["Edit(/dist/**)", "cat dist/a.js", false],
])("%s on %j: %s", (rule, command, fits) => {
  expect(verdict({ deny: [rule] }, bash(command)) === "deny").toBe(fits);
});

test.each([
  ["Read(.env)", "web/.env", true],
  ["Read(./.env)", "web/../.env", true],
  ["Read(./.env.*)", ".env.local", true],
  ["Read(./secrets/**)", "secrets/a/b", true],
  ["Read(secrets)", "a/secrets/b", true],
  ["Read(**/*.pem)", "a/b/KEY.PEM", true],
  ["Read(/docs/*.md)", "web/docs/a.md", false],
  ["Read(~/secret)", "link", true],
  ["Read($HOME/notes/**)", "~/notes/a", true],
  ["Read(//etc/**)", "/etc/hosts", true],
  ["Read(/home/me/notes/**)", "~/notes/a", true],
  ["Read(.env)", ".envrc", false],
  ["Edit(*.lock)", "a.lock", false],
])("%s on reading %s: %s", (rule, path, fits) => {
  expect(verdict({ deny: [rule] }, { names: ["Read"], reads: [path] }) === "deny").toBe(fits);
});

test.each(["Edit(*.lock)", "Write(*.lock)", "Read(*.lock)"])("%s keeps a file from being written", (rule) => {
  expect(verdict({ deny: [rule] }, { names: ["Write"], writes: ["web/a.lock"] })).toBe("deny");
});

test.each([
  ["mcp__db", true],
  ["mcp__db__*", true],
  ["mcp__db__drop", true],
  ["mcp__*", true],
  ["mcp__d", false],
  ["mcp__db__read", false],
])("%s on mcp__db__drop: %s", (rule, fits) => {
  expect(verdict({ ask: [rule] }, { names: ["mcp__db__drop"] }) === "ask").toBe(fits);
});

test("deny beats ask, which beats allow", () => {
  const lists = { allow: ["Bash"], ask: ["Bash(git *)"], deny: ["Bash(git push *)"] };
  expect(["git push", "git log", "ls"].map((command) => verdict(lists, bash(command)))).toEqual([
    "deny",
    "ask",
    "allow",
  ]);
});

test.each([
  ["npm test && ls -l 2>&1 >/dev/null", "allow"],
  ["npm test && rm x", undefined],
  ["ls $(rm x)", undefined],
  ["ls >~/.profile", undefined],
  ["PATH=. ls", undefined],
  ["PATH=.; ls", undefined],
  ["./ls", undefined],
  ["sudo ls", undefined],
])("allow rules must cover all of %j", (command, expected) => {
  expect(verdict({ allow: ["Bash(npm test)", "Bash(ls *)"] }, bash(command))).toBe(expected);
});

test("a rule that could never hold is refused or named", () => {
  expect(() => rules({ deny: ["Bash(git push"] })).toThrow(
    '"Bash(git push" in permissions.deny is not a rule',
  );
  expect(rules({ deny: ["Bahs(rm *)", "WebFetch"] }).map(misspelling)).toEqual([
    expect.stringContaining("Bash"),
    undefined,
  ]);
});
