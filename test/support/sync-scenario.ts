import fc from "fast-check";
import { expect } from "vitest";
import { team } from "./team.js";

const CLONES = 3;
const KINDS = {
  start: 3,
  continue: 6,
  share: 4,
  sync: 6,
  together: 1,
  pull: 1,
  tag: 2,
  rename: 1,
  edit: 2,
  delete: 1,
  purge: 1,
};

const operation = fc.record({
  kind: fc.constantFrom(...Object.entries(KINDS).flatMap(([kind, weight]) => Array(weight).fill(kind))),
  clone: fc.nat(CLONES - 1),
  pick: fc.nat(1000),
  kill: fc.option(
    fc.record({ at: fc.integer({ min: 2, max: 22 }), when: fc.constantFrom("before", "after") }),
    { freq: 2 },
  ),
});

/** The sessions at the tip of a record, read with git alone: id → the texts in its turns and header. */
function sessionsIn(repo) {
  const sessions = new Map();
  if (!repo.tip()) return sessions;
  const found = repo.git("grep", "--no-color", "-oE", "say-[0-9]+-end|tag-[0-9]+-end|^format", "skein/state");
  for (const [, id, file, text] of found.matchAll(/:sessions\/..\/(\w+)\/(\w+).*:(.*)/g)) {
    if (!sessions.has(id)) sessions.set(id, new Set());
    if (file === "turns" || text.startsWith("tag")) sessions.get(id).add(text);
  }
  return sessions;
}

const textsIn = (sessions) => new Set([...sessions.values()].flatMap((texts) => [...texts]));

/** Plays seeded operations on three clones, killing some part-way, then checks what must hold whatever happened. */
export async function playScenario({ seed, length, http }) {
  const { remote, clones } = await team({ clones: CLONES, http });
  const acknowledged = [];
  const offered = new Set();
  const shared = new Set();
  const deleted = new Set();
  const destroyed = new Set();
  const purged = new Set();
  const lines = [];
  const agent = (line) =>
    Array.from({ length: CLONES }, (_, index) => `clone ${index}: ${line(index)}\n`).join("\n\n\n");

  await Promise.all(clones.map((clone) => clone.skein("init")));
  clones[0].write(
    ".skein/agents/notes.md",
    agent(() => "nothing"),
  );
  const first = await clones[0].say("say-0-end");
  acknowledged.push({ text: "say-0-end", clone: clones[0], session: first });
  await clones[0].sync("--all");
  await Promise.all(clones.slice(1).map((clone) => clone.sync()));
  for (const set of [offered, shared]) set.add(first);

  /** Undefined if it was killed. A purge or sync that was not killed must succeed. */
  async function run(clone, args, kill) {
    const full = [...args, "--json"];
    const { status, stdout, stderr } = await (kill ? clone.killed(full, kill) : clone.skein(...full));
    if (status === null) return undefined;
    // The pull that comes first may bring the news that the session to share is gone.
    if (deleted.has(args[1]) && stderr.includes("was deleted")) return undefined;
    expect(status, `skein ${args.join(" ")}: ${stderr}`).toBe(0);
    return JSON.parse(stdout);
  }

  const operations = fc.sample(fc.noBias(operation), { seed, numRuns: length });
  for (const [index, { kind, clone: number, pick, kill }] of operations.entries()) {
    const clone = clones[number];
    const needsSession = !["sync", "pull", "together", "edit", "start"].includes(kind);
    const sessions = needsSession ? sessionsIn(clone) : new Map();
    // Ids are random; the texts give an order that the seed decides.
    const order = (id) => [...sessions.get(id)].sort().join();
    const id = [...sessions.keys()].sort((a, b) => (order(a) < order(b) ? -1 : 1))[pick % sessions.size];
    const text = `say-${index + 1}-end`;
    if (kind === "sync" || kind === "pull")
      await run(clone, kind === "pull" ? ["sync", "--pull"] : ["sync"], kill);
    else if (kind === "together") await Promise.all(clones.map((each) => run(each, ["sync"])));
    else if (kind === "edit") {
      lines[number] = `edit ${index}`;
      const path = ".skein/agents/notes.md";
      clone.write(path, clone.read(path).replace(new RegExp(`(clone ${number}: ).*`), `$1${lines[number]}`));
    } else if (kind === "start" || kind === "continue" || !id) {
      const result = await run(
        clone,
        ["chat", ...(kind === "continue" && id ? ["-s", id] : []), text],
        pick % 3 ? null : kill,
      );
      if (result) acknowledged.push({ text, clone, session: result.session });
      // The next command commits what a killed one left.
      else await clone.ok("session", "list");
    } else if (kind === "share") {
      offered.add(id);
      if (await run(clone, ["sync", id, "--yes"], kill)) shared.add(id);
    } else if (kind === "tag") {
      await run(clone, ["session", "tag", id, "--add", `tag-${index}-end`]);
      acknowledged.push({ text: `tag-${index}-end`, clone, session: id });
    } else if (kind === "rename") await run(clone, ["session", "rename", id, `title ${index}`]);
    else {
      const args = ["session", "delete", id, ...(kind === "purge" ? ["--purge"] : [])];
      if (!(await run(clone, args, kill))) await run(clone, args);
      deleted.add(id);
      for (const said of sessions.get(id)) destroyed.add(said);
      if (kind === "purge") for (const said of sessions.get(id)) purged.add({ text: said, id });
    }
  }

  for (const clone of clones) await run(clone, ["sync"]);
  // The last one has heard from everyone.
  await Promise.all(clones.slice(0, -1).map((clone) => run(clone, ["sync"])));
  remote.collectGarbage();
  const onRemote = sessionsIn(remote);
  const remoteObjects = remote.allObjects();
  const remoteFiles = remote.git("ls-tree", "-r", "skein/state").split("\n");

  const held = new Map(clones.map((clone) => [clone, sessionsIn(clone)]));
  for (const clone of clones) {
    // Converged: each has all that the remote has, nothing more of those sessions, and nothing left to say.
    const own = clone.git("ls-tree", "-r", "skein/state").split("\n");
    expect(own).toEqual(expect.arrayContaining(remoteFiles));
    for (const [id, texts] of onRemote) expect(held.get(clone).get(id)).toEqual(texts);
    expect(await run(clone, ["sync"])).toMatchObject({ pulled: [], pushed: [], warnings: [], conflicts: [] });
    expect(clone.read(".skein/agents/notes.md")).toBe(agent((index) => lines[index] ?? "nothing"));
    for (const id of deleted) expect(held.get(clone).has(id)).toBe(false);
  }
  for (const repo of [...clones, remote]) {
    expect(repo.git("rev-list", "--merges", "skein/state")).toBe("");
    repo.git("fsck", "--strict", "--no-dangling");
  }
  for (const id of shared) expect(onRemote.has(id)).toBe(!deleted.has(id));

  // A session on the remote was shared, or is sync's fork of one that was.
  for (const id of onRemote.keys()) {
    if (!offered.has(id))
      expect(remote.show(`sessions/${id.slice(0, 2)}/${id}/session.md`)).toContain("kind: fork");
  }
  const remoteTexts = textsIn(onRemote);
  for (const { text, clone, session } of acknowledged) {
    const mayBeGone = destroyed.has(text) || (text.startsWith("tag") && deleted.has(session));
    if (!mayBeGone) expect(textsIn(held.get(clone)), `${text} is kept`).toContain(text);
    if (shared.has(session) && !deleted.has(session) && !mayBeGone)
      expect(remoteTexts, `${text} is shared`).toContain(text);
    const mayLeave = offered.has(session) || remoteObjects.includes(`Skein-Session: ${session}`);
    if (!mayLeave && !wasMovedAndShared(text))
      expect(remoteObjects, `${text} is private`).not.toContain(text);
  }
  function wasMovedAndShared(text) {
    return clones.some((clone) =>
      [...offered].some((id) =>
        clone.git("log", "--format=%H", `-S${text}`, "skein/state", "--", `sessions/*/${id}/*`),
      ),
    );
  }

  // What was purged is in no object, unless the history of another session, such as a fork, has it too.
  for (const { text, id } of purged) {
    for (const repo of [...clones, remote]) {
      expect(repo.git("log", "--all", "--format=%H", "--", `sessions/*/${id}/*`)).toBe("");
      if (
        !repo.git("log", "--all", "--format=%H", `-S${text}`) &&
        !repo.git("log", "--all", "--format=%H", `--grep=${text}`)
      )
        expect(repo.allObjects(), `${text} is purged`).not.toContain(text);
    }
  }
}
