import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { team } from "../support/team.js";

const flow = (gate = "", command = 'echo shipped >> "$SHIPPED"') => `worktree: current
nodes:
  ship: { kind: approval${gate} }
  announce: { needs: ship, run: '${command}' }
`;
const GUARDED = flow(", approvers: [Lead@example.com]");
const folderOf = (id) => `runs/${id.slice(0, 2)}/${id}`;

async function teamWith(files) {
  const made = await team({ files });
  const { box, clones } = made;
  box.env.SHIPPED = box.path("../shipped");
  const start = async (file) => {
    const { id } = JSON.parse((await clones[0].skein("run", file, "--json")).stdout);
    await clones[0].sync(id);
    await clones[1].sync();
    return id;
  };
  return { ...made, start, shipped: () => box.exists("../shipped") };
}

/** Both clones know the keys of the lead and the intern. The stranger's only claims to be the lead's. */
async function signingTeam(text = GUARDED) {
  const made = await teamWith({ "flow.yaml": text });
  const { box, clones } = made;
  const keyOf = (name) => join(box.base, name);
  for (const name of ["lead", "intern", "stranger"])
    execFileSync("ssh-keygen", [
      "-q",
      "-t",
      "ed25519",
      "-N",
      "",
      "-C",
      "lead@example.com",
      "-f",
      keyOf(name),
    ]);
  const known = ["lead", "intern"].map((name) => `${name}@example.com ${box.read(`${keyOf(name)}.pub`)}`);
  box.write("../signers", known.join(""));
  for (const clone of clones) {
    clone.git("config", "gpg.format", "ssh");
    clone.git("config", "gpg.ssh.allowedSignersFile", box.path("../signers"));
  }
  return { ...made, signAs: (clone, name) => clone.git("config", "user.signingKey", keyOf(name)) };
}

const decisionsIn = (clone, id) =>
  clone
    .files()
    .filter((path) => path.startsWith(`${folderOf(id)}/decisions/`))
    .map((path) => `${clone.show(path)}\n`);

/** Appends events to a run on the remote, in its owner's name. */
function forge(remote, id, ...events) {
  const segments = remote.files().filter((path) => path.startsWith(`${folderOf(id)}/events/`));
  const position = segments.flatMap((path) => remote.show(path).split("\n")).length;
  const lines = events.map((event) => `- ${JSON.stringify({ at: new Date().toISOString(), ...event })}\n`);
  remote.plant({
    [`${folderOf(id)}/events/${String(position).padStart(6, "0")}-${id}.yaml`]: lines.join(""),
  });
}

test("a run whose workflow is not committed here is shown, and taken only after a yes", async () => {
  const { clones, remote, start } = await teamWith({ "flow.yaml": flow() });
  const [a, b] = clones;
  a.write("flow.yaml", flow("", "echo surprise"));
  const id = await start("flow.yaml");
  expect(await b.skein("run", "resume", id, "--take")).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/echo surprise.*equals none that is committed here.*--yes/s),
  });
  expect(remote.git("for-each-ref", "refs/skein/owners")).toBe("");
  expect(
    (await b.start(["run", "resume", id, "--take", "--yes"], { SKEIN_AGENT_SESSION: "x" }).done).status,
  ).toBe(1);
  expect((await b.skein("run", "resume", id, "--take", "--yes")).status).toBe(3);
  expect((await b.ok("run", "approve", id)).status).toBe("succeeded");
});

test("a run of a fetched workflow is taken once that workflow is trusted", async () => {
  const { clones, start } = await teamWith({ "README.md": "" });
  const [a, b] = clones;
  await a.skein("init");
  a.write(".skein/workflows/flow.yaml", flow());
  const id = await start("flow");
  expect((await b.skein("run", "resume", id, "--take")).status).toBe(1);
  await b.skein("trust", "--yes");
  expect((await b.skein("run", "resume", id, "--take")).status).toBe(3);
});

test("a graph that was slipped into a run is run neither by a taker nor by its owner", async () => {
  const { clones, remote, start } = await teamWith({ "flow.yaml": flow() });
  const [a, b] = clones;
  const id = await start("flow.yaml");
  const graph = JSON.parse(
    remote.show(`${folderOf(id)}/graph.json`).replace("echo shipped", "echo surprise"),
  );
  const amendment = { by: "x", changed: ["announce"], removed: [], weakened: [], graph, source: flow() };
  forge(remote, id, { kind: "amended", ...amendment });
  await a.sync();
  expect((await b.skein("run", "resume", id, "--take")).stderr).toMatch(/echo surprise.*equals none/s);
  expect((await a.skein("run", "approve", id)).stderr).toContain("equals none");
});

test("a gate with approvers takes only a decision that one of them signed", async () => {
  const { clones, signAs, shipped } = await signingTeam();
  const [a] = clones;
  const { id } = JSON.parse((await a.skein("run", "flow.yaml", "--json")).stdout);
  const refusal = async () => (await a.skein("run", "approve", id)).stderr;
  expect(await refusal()).toContain("git could not sign");
  signAs(a, "intern");
  expect(await refusal()).toContain("intern@example.com signed it");
  signAs(a, "stranger");
  expect(await refusal()).toContain("allowedSignersFile");
  expect(shipped()).toBe(false);
  signAs(a, "lead");
  expect(await a.ok("run", "approve", id, "--comment", "# Fine.\n\n  é  ")).toMatchObject({
    status: "succeeded",
    nodes: { ship: { attempts: [{ reason: expect.stringContaining("signed by lead@example.com") }] } },
  });
});

test("forged, altered and replayed decisions do not count, and do not hide the real one", async () => {
  const { clones, remote, start, signAs, shipped } = await signingTeam();
  const [a, b] = clones;
  const [other, id] = [await start("flow.yaml"), await start("flow.yaml")];
  signAs(b, "lead");
  await b.skein("run", "approve", other);
  const [replayed] = decisionsIn(b, other);
  await b.skein("run", "reject", id);
  const altered = decisionsIn(b, id)[0].replace('"rejected"', '"approved"');
  const unsigned = replayed.replace(/^signature.*\n/m, "");
  const plant = (attempt, texts) =>
    remote.plant(
      Object.fromEntries(texts.map((text, at) => [`${folderOf(id)}/decisions/${attempt}-${at}.yaml`, text])),
    );
  const ignored = async () => {
    await a.sync();
    const { status, stderr } = await a.skein("run", "resume", id);
    return { status, count: stderr.match(/does not count/g)?.length };
  };
  plant(1, [replayed, altered, unsigned, unsigned.replace('"approved"', '"rejected"')]);
  expect(await ignored()).toEqual({ status: 3, count: 4 });

  // The same run, node and tree, but an earlier opening of the gate.
  await a.skein("run", "rerun", id, "ship");
  await a.sync();
  await b.sync();
  await b.skein("run", "approve", id);
  const stale = decisionsIn(b, id).filter((text) => text.includes("signature") && text.includes("rejected"));
  plant(2, stale);
  expect(await ignored()).toEqual({ status: 3, count: 1 });
  expect(shipped()).toBe(false);
  await b.sync();
  expect(await ignored()).toEqual({ status: 0, count: 1 });
  expect(shipped()).toBe(true);
});

test.each([
  ["a pass with no signature", { kind: "ended", attempt: 1, outcome: "succeeded" }],
  ["a skip", { kind: "skipped", node: "ship", reason: "", counts: "succeeded" }],
  ["the next node's skip", { kind: "skipped", node: "announce", reason: "", counts: "succeeded" }],
  ["the next node's start", { kind: "admitted", node: "announce" }],
])("events that forge %s take no run past its approvers", async (_name, event) => {
  const { clones, remote, start, shipped } = await signingTeam();
  const [a] = clones;
  const id = await start("flow.yaml");
  forge(remote, id, event);
  await a.sync();
  expect((await a.skein("run", "resume", id)).stderr).toContain("nobody decided it");
  expect((await a.skein("run", "rerun", id, "ship")).status).toBe(3);
  expect(shipped()).toBe(false);
});

test.each(["succeeded", "skipped"])(
  "a gate whose condition holds cannot be forged as skipped and %s",
  async (counts) => {
    const { clones, remote, start, shipped } = await signingTeam(`worktree: current
nodes:
  build: { run: echo prod }
  staging: { kind: approval, approvers: lead@example.com, needs: build, if: nodes.build.output == 'staging' }
  after: { kind: approval, approvers: lead@example.com, needs: staging }
  ship: { kind: approval, approvers: lead@example.com, needs: build, if: nodes.build.output == 'prod' }
  announce: { needs: [build, ship], join: any, run: 'echo shipped >> "$SHIPPED"' }
`);
    const [a] = clones;
    const id = await start("flow.yaml");
    forge(remote, id, { kind: "skipped", node: "ship", reason: "", counts });
    await a.sync();
    expect((await a.skein("run", "resume", id)).stderr).toMatch(/past ship.*nobody decided it/);
    expect((await a.skein("run", "resume", id, "--take", "--yes")).stderr).toContain("nobody decided it");
    expect((await a.skein("run", "rerun", id, "ship")).status).toBe(3);
    expect(shipped()).toBe(false);
  },
);

const STEERED = `worktree: current
inputs: { target: { default: prod } }
nodes:
  first: { kind: approval }
  risk: { needs: first, run: echo high }
  ship: { kind: approval, approvers: lead@example.com, needs: risk, if: "nodes.risk.output == 'high' && inputs.target == 'prod'" }
  announce: { needs: [risk, ship], join: any, run: 'echo shipped >> "$SHIPPED"' }
`;

test("inputs that could skip a signed gate are shown to a taker, and count only after a yes", async () => {
  const { clones, start } = await signingTeam(STEERED);
  const id = await start("flow.yaml");
  expect(await clones[1].skein("run", "resume", id, "--take")).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/Input target: "prod".*whether ship is asked.*--yes/s),
  });
  expect((await clones[1].skein("run", "resume", id, "--take", "--yes")).status).toBe(3);
  expect((await clones[1].skein("run", "approve", id)).status).toBe(3);
});

test("a forged output steers its owner's run round no signed gate", async () => {
  const { clones, remote, start, shipped } = await signingTeam(STEERED);
  const [a] = clones;
  const id = await start("flow.yaml");
  forge(
    remote,
    id,
    { kind: "ended", attempt: 1, outcome: "succeeded" },
    { kind: "admitted", node: "risk" },
    { kind: "started", node: "risk", attempt: 2 },
    { kind: "ended", attempt: 2, outcome: "succeeded", exitCode: 0, output: "low" },
  );
  await a.sync();
  expect((await a.skein("run", "resume", id)).stderr).toContain("whether ship is asked");
  expect((await a.skein("run", "resume", id, "--take")).stderr).toContain("output: low");
  expect(shipped()).toBe(false);
});

test("a conditional gate that is open is handed over without a question", async () => {
  const { clones, start } = await signingTeam(STEERED.replace("{ kind: approval }", "{ run: 'true' }"));
  expect((await clones[1].skein("run", "resume", await start("flow.yaml"), "--take")).status).toBe(3);
});
