import { expect, test } from "vitest";
import { sandbox } from "../../../support/sandbox.js";

test("a draft outlives a failed editor and a refused send, goes as the next turn, and is then gone", async () => {
  const box = await sandbox({ replies: ["Use @README.md.\nDrop the tests.", "Will do."] });
  const { session } = await box.json("chat", "Plan it");
  box.write("../editor", 'printf "%s\\n" "$TYPED" >> "$1"; exit "$STATUS"');
  const annotate = (TYPED, STATUS) =>
    box.start(["session", "annotate", session], { env: { EDITOR: `sh ${box.base}/editor`, TYPED, STATUS } })
      .done;

  expect((await annotate("", "0")).stderr).toContain("No annotations, so nothing was sent");
  expect((await annotate("Remove: we need them", "1")).status).toBe(1);
  await box.skein("session", "archive", session);
  expect((await box.skein("session", "annotate", session, "--send")).stderr).toContain("archived");
  await box.skein("session", "restore", session);
  expect(await annotate("Question 1: why?", "0")).toMatchObject({ status: 0, stdout: "Will do.\n" });

  expect(box.server.requests[1].messages.at(-1).content).toMatch(
    /\*\*Remove\*\* on line 2\n> Drop the tests.\n\nwe need them\n\n\*\*Question\*\* on line 1\n> Use @README.md.\n\nwhy\?$/,
  );
  const { draft } = await box.json("session", "annotate", session, "--turn", "1", "--draft");
  expect(box.read(draft)).toMatch(/2 \| Drop the tests.\n$/);
  expect(await box.skein("session", "annotate", session, "--turn", "9")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("no reply in turn 9"),
  });
});
