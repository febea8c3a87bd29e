import { expect, test } from "vitest";
import { call, sandbox } from "../../support/sandbox.js";

const PROBE = 'process.on("exit", () => console.error(process.moduleLoadList.join("\\n")));';

// The other provider tests run the source, without the build's stand-ins.
test.each(["chat", "responses", "messages"])(
  "the built %s client finishes a turn and reports a refusal, without loading Node's fetch",
  async (format) => {
    const box = await sandbox({
      provider: { format },
      replies: [call("bash", { command: "echo ran" }), "Done.", { status: 400, error: "no thanks" }],
    });
    box.write("../probe.cjs", PROBE);
    box.env.NODE_OPTIONS = `--require ${box.path("../probe.cjs")}`;
    const { status, stdout, stderr } = await box.skein("chat", "hi");
    expect([status, stdout]).toEqual([0, "Done.\n"]);
    expect(stderr).toContain("NativeModule http");
    expect(stderr).not.toContain("undici");
    expect(await box.skein("chat", "again")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("no thanks"),
    });
  },
);
