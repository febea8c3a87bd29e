import { claudeTranscript, generateSessions } from "../generate-record.mjs";

const once = { times: 1, warmUp: false };

export default async function record(bench) {
  const { measure, model, random } = bench;
  const turn = (place, ...args) => model.turn([], () => place.skein("chat", ...args, random.words(8)));

  for (const [messages, turns] of [
    ["1,000", 500],
    ["5,000", 2500],
  ]) {
    const place = bench.place();
    const [id] = generateSessions(place, random, { sessions: 1, turns, calls: false });
    await measure(
      `First \`session show\` of ${messages} messages, no cache (one run)`,
      "skein",
      () => place.skein("session", "show", id),
      once,
    );
    await measure(`\`session show\`, ${messages} messages`, "skein", () =>
      place.skein("session", "show", id),
    );
    await measure(`HTML of ${messages} messages`, "skein", () =>
      place.skein("report", id, "-o", "../session.html"),
    );
    await measure(`One more turn on ${turns.toLocaleString("en-US")} turns`, "skein", () =>
      turn(place, "-s", id),
    );
    await measure(
      `\`session fork --at\`, ${messages} messages`,
      "skein",
      () => place.skein("session", "fork", id, "--at", String(turns)),
      { times: 3 },
    );
  }

  const importing = bench.place();
  const importOne = () => {
    importing.write("../transcript.jsonl", claudeTranscript(random, 500));
    return importing.skein("import", "../transcript.jsonl");
  };
  await measure("`import` of 1,000 messages", "skein", importOne, { times: 3 });

  for (const [count, sessions] of [
    ["10", 10],
    ["10,000", 10_000],
  ]) {
    const place = bench.place();
    const [id] = generateSessions(place, random, { sessions, turns: 2 });
    const timed = (job, sample, options) =>
      measure(`${job}, ${count} sessions${options === once ? " (one run)" : ""}`, "skein", sample, options);
    const afterTurn =
      (...args) =>
      async () => {
        await turn(place, "-s", id);
        return place.skein(...args);
      };
    await timed("One text turn", () => turn(place));
    await timed("First `session list`, no cache", () => place.skein("session", "list"), once);
    await timed("`session list` after a turn", afterTurn("session", "list"));
    await timed("`session search` after a turn", () =>
      afterTurn("session", "search", random.words(1), random.words(1))(),
    );
    await timed("`session list --json`", () => place.skein("session", "list", "--json"));
    await timed("`usage`", () => place.skein("usage"));
    await timed("First `report`", () => place.skein("report"), once);
    await timed("`report` after a turn", afterTurn("report"));
    place.git(["init", "--quiet", "--bare", "../remote.git"]);
    place.git(["remote", "add", "origin", "../remote.git"]);
    await timed(
      "First `sync --all`",
      () => place.skein("sync", "--all", "--yes", "--remote", "origin"),
      once,
    );
    await timed("`sync` after a turn", afterTurn("sync", "--yes"));
  }
}
