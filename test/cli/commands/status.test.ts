import { expect, test } from "vitest";
import { scheduleItems } from "../../../src/runner/operations/status/items.js";
import { eventually, sandbox } from "../../support/sandbox.js";
import { openTerminal, terminalTest } from "../../support/tmux.js";
import { startWatcher } from "../../support/watcher.js";
import { obedientModel } from "../../support/worktrees.js";

const GATED =
  "worktree: new\nnodes:\n  build: { run: echo built > built }\n  ship: { kind: approval, needs: build, message: Ship it? }\n";
const WAIT = "$ until test -e go; do sleep 0.05; done";

async function busyBox() {
  const box = await sandbox({ replies: obedientModel, confined: false });
  const config = { model: "local/scripted", providers: { local: { baseUrl: box.server.url } } };
  box.configure({ ...config, permissions: { ask: ["Bash(touch *)"] } });
  box.write("../gated.yaml", GATED);
  return box;
}

test("status shows what waits with its line, what runs with its step, what is unread, and the change sets", async () => {
  const box = await busyBox();
  expect((await box.skein("status")).stdout).toMatch(/^Nothing is waiting/);
  const run = await box.json("run", "../gated.yaml");
  const busy = box.start(["chat", WAIT]);
  const { session } = await box.json("chat", "--detach", "Hello");
  await eventually(async () =>
    expect(await box.json("status")).toMatchObject({
      waiting: [{ id: run.id, node: "ship", detail: "Ship it?" }],
      running: [{ detail: `bash ${WAIT.slice(2)}` }],
      unread: [{ id: session, state: "completed", detail: "Done." }],
      changes: [{ run: run.id, files: 1 }],
    }),
  );
  box.write("go", "");
  await busy.done;
  const { stdout } = await box.skein("status", "--all");
  expect(stdout).toContain(`== repo ${box.root}\n`);
  await box.skein(.../skein (run approve .*)/.exec(stdout)[1].split(" "), "--detach");
  await box.skein("session", "show", session);
  await eventually(async () =>
    expect(await box.json("status")).toMatchObject({
      waiting: [],
      unread: [{ id: run.id, state: "succeeded" }],
    }),
  );

  await startWatcher(box, "--no-report");
  await eventually(() =>
    expect(box.read(".skein/status.md")).toMatch(
      /unread\n\n- Run .*`\/run show \w+`.*change sets\n\n.*1 file \+1 -0/s,
    ),
  );
  await box.skein("run", "show", run.id);
  expect((await box.json("status")).unread).toEqual([]);
});

test.each([
  [{ enabled: false, off: "the workflow was deleted" }, ["off"]],
  [{ enabled: true, last: { due: "2026-01-01T03:00:00Z", problem: "no model" } }, ["missed"]],
  [{ enabled: true, last: { due: "2026-01-01T03:00:00Z", run: "k" } }, []],
  [{ enabled: false }, []],
])("a schedule waits for a person only if it turned off or did not start: %j", (row, states) => {
  expect(scheduleItems({ workflow: "nightly", ...row }).map(({ state }) => state)).toEqual(states);
});

terminalTest("the selection stays with a run whose gate it has decided", async () => {
  const box = await busyBox();
  await box.start(["run", "../gated.yaml"]).done;
  await box.start(["run", "../gated.yaml"]).done;
  const terminal = openTerminal(box, ["status", "--watch"]);
  await terminal.shows(/asks at ship.*asks at ship/s);
  terminal.type("jr");
  await terminal.shows("Enter to reject");
  const [, id] = /▌ run (\w+)/.exec(terminal.screen());
  terminal.send("no");
  await terminal.shows("r resume");
  terminal.type("x");
  await terminal.shows(`Cancel run ${id} for good?`);
});

terminalTest("the live screen answers, diffs and merges", async () => {
  const box = await busyBox();
  const terminal = openTerminal(box, ["status", "--watch"]);
  await terminal.shows("Nothing is waiting");
  const chat = box.start(["chat", "--isolate", "$ touch made && echo hello > made"]);
  // The list takes keys and no pastes, so the line is sent only once its prompt is open.
  const answer = async (key, line) => {
    terminal.type(key);
    await terminal.shows("(Esc cancels)");
    terminal.send(line);
  };
  await terminal.shows("a answer");
  await answer("a", "");
  await terminal.shows("Nothing was done.");
  await answer("a", "y");
  expect((await chat.done).status).toBe(0);
  await terminal.shows("1 file +1 -0, 1 ahead of main");
  terminal.type("Gd");
  await terminal.shows("+hello");
  terminal.type("q");
  await terminal.shows("m merge");
  await answer("m", "y");
  await terminal.shows(/Nothing is waiting.*Merged /s);
  terminal.type("q");
  await terminal.shows("[exit 0]");
  expect(box.read("made")).toBe("hello\n");
});
