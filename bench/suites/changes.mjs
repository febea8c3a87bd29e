import { randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { call } from "../../fixtures/scripted-server/server.mjs";
import { ONCE, printing, THRICE } from "../bench.mjs";

export default async function changes(bench) {
  const { measure, model, random } = bench;
  for (const [size, count] of [
    ["20 files", 20],
    ["20,000 files and a 300 MB pack", 20_000],
  ]) {
    const place = bench.place(
      Object.fromEntries(
        Array.from({ length: count }, (_, at) => [`src/${at % 200}/${at}.txt`, `${random.words(300)}\n`]),
      ),
    );
    if (count > 1000) {
      place.write("history.bin", randomBytes(300_000_000));
      place.git(["-c", "core.compression=0", "add", "history.bin"]);
      place.git(["-c", "gc.auto=0", "commit", "--quiet", "--message=Add a large file"]);
      rmSync(join(place.cwd, "history.bin"));
      place.git(["-c", "gc.auto=0", "commit", "--quiet", "--all", "--message=Remove it"]);
      place.git(["-c", "core.compression=0", "repack", "-adq", "--window=0"]);
    }
    const timed = (job, sample, options) => measure(`${job}, ${size}`, "skein", sample, options);
    const edit = (...args) =>
      model.turn([`echo ${random.words(5)} >> src/0/0.txt`], () =>
        place.skein("chat", ...args, random.words(8)),
      );
    await timed("One text turn", () => model.turn([], () => place.skein("chat", random.words(8))));
    await timed("Turn that edits a file", () => edit("-c"));
    const latest = async () => (await place.json("session", "list"))[0].id;
    const own = await latest();
    await timed("`blame`", () => place.skein("blame", "src/0/0.txt"));
    await timed("`change diff`", () => place.skein("change", "diff", own));
    await timed("`change status`", () => place.skein("change", "status", own), THRICE);
    const search = [call("glob", { pattern: "src/**/1*.txt" }), call("grep", { pattern: random.words(2) })];
    place.write(
      join(place.home, ".config/skein/agents/searcher.md"),
      "---\ntools: [bash, glob, grep]\n---\nSearch.\n",
    );
    await timed(
      "Turn with `glob` and `grep`",
      () => model.turn(search, () => place.skein("chat", "--agent", "searcher", random.words(8))),
      THRICE,
    );
    await timed("`session rewind`", () =>
      edit("-s", own).then(() => place.skein("session", "rewind", own, "2")),
    );
    place.git(["checkout", "--quiet", "."]);
    const commit = () =>
      edit().then(async () => place.skein("change", "commit", await latest(), "-m", "Edit"));
    await timed("`change commit`", commit, THRICE);
    await timed("`chat --isolate` that edits a file", () => edit("--isolate"), THRICE);
    const isolated = await latest();
    await timed("Later turn there, with its commit", () => edit("-s", isolated));
    const update = () => {
      place.write("src/1/1.txt", `${random.words(300)}\n`);
      place.git(["-c", "gc.auto=0", "commit", "--quiet", "--all", "--message=Move on"]);
      return place.skein("change", "update", isolated);
    };
    await timed("`change update`", update, THRICE);
    // The remote borrows the history, so that a push sends only the branch.
    place.git(["clone", "--quiet", "--bare", "--shared", ".", "../remote.git"]);
    place.git(["remote", "add", "origin", join(place.base, "remote.git")]);
    const publish = () =>
      edit("-s", isolated).then(() => place.skein("change", "publish", isolated, "--no-pr"));
    await timed("`change publish`", publish, THRICE);
    await timed("`session fork`", () => place.skein("session", "fork", isolated), ONCE);
    await timed("`change abandon`", () => place.skein("change", "abandon", isolated), ONCE);
    const feature = () =>
      place.skein("chat", "--mode", "feature", random.words(8)).then(printing("succeeded"));
    await timed("`chat --mode feature`", feature, ONCE);
    const merge = () => edit("--isolate").then(async () => place.skein("change", "merge", await latest()));
    await timed("`change merge`", merge, THRICE);
  }
}
