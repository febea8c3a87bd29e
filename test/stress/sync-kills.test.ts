import { cpSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { team } from "../support/team.js";

const AGENT = ".skein/agents/helper.md";

test.each(["before", "after"])(
  "a sync killed %s any one of its git commands ends the same when run again",
  async (when) => {
    const { remote, clones } = await team();
    const [a, b] = clones;
    await Promise.all([a.skein("init"), b.skein("init")]);
    const [forked, purgedThere, purgedHere] = await Promise.all(
      ["start", "zebra one", "zebra two"].map((text) => a.say(text)),
    );
    a.write(AGENT, "one\n");
    await a.sync("--all");
    await b.sync();
    for (const [clone, name, purged] of [
      [a, "a", purgedThere],
      [b, "b", purgedHere],
    ]) {
      await clone.say(`from ${name}`, forked);
      await clone.ok("session", "tag", forked, "--add", name);
      await clone.ok("session", "delete", "--purge", purged);
      clone.write(AGENT, `${name}\n`);
    }
    await a.sync();
    await b.say("private");

    const copy = (from, to) => {
      for (const { root } of [b, remote]) {
        rmSync(root + to, { recursive: true, force: true });
        cpSync(root + from, root + to, { recursive: true, verbatimSymlinks: true });
      }
    };
    const outcome = async () => {
      expect((await b.skein("sync")).status).toBe(3);
      remote.collectGarbage();
      b.git("fsck", "--strict", "--no-dangling");
      expect(b.allObjects() + b.localText() + remote.allObjects()).not.toContain("zebra");
      return [b.git("rev-parse", "skein/state:"), remote.git("rev-parse", "skein/state:"), b.read(AGENT)];
    };
    copy("", ".saved");
    const expected = await outcome();
    let at = 1;
    for (; ; at++) {
      copy(".saved", "");
      if ((await b.killed(["sync"], { at, when })).status !== null) break;
      expect(await outcome(), `killed ${when} command ${at}`).toEqual(expected);
    }
    expect(at).toBeGreaterThan(30);
  },
);
