import { expect, test } from "vitest";
import { sandbox } from "../../support/sandbox.js";

test("a flood of output keeps its start and end, with a note, and no part of a secret at the cuts", async () => {
  const box = await sandbox({ files: { "row.json": '{"token":"q8Zr4TkLm2Xv9BnW7cYp"},\n' } });
  await box.skein("chat", `!echo first; yes "$(cat row.json)" | head -n 600000 | tr -d '\\n'; echo last`);
  const [{ output }] = (await box.json("session", "show")).entries;
  expect(output).toMatch(/^first\n[\s\S]*\[… [\d,]{10} characters left out …\][\s\S]*last\n$/);
  expect(output.length).toBeLessThan(41_000);
  expect(output).not.toMatch(/q8Z|cYp/);
});
