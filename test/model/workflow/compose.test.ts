import { expect, test } from "vitest";
import { compareGraphs } from "../../../src/model/run/amendment.js";
import { planRun } from "../../../src/model/run/plan-run.js";
import { checkWorkflow } from "../../../src/model/workflow/check-workflow.js";
import { weakenedGates } from "../../../src/model/workflow/weakened-gates.js";

const withNodes = (nodes) => `nodes:\n${nodes.replace(/^/gm, "  ")}\nworktree: new\n`;
const LIBRARY = {
  checks: `inputs: { target: {}, jobs: { default: 2 } }
outputs: { log: "\${{ nodes.test.output }}" }
nodes:
  test: { run: x, env: { T: "\${{ inputs.target }}" } }
  lint: { run: x, runs-on: local, timeout: 1m, sandbox: strict }`,
  work: `inputs: { by: { required: false } }\n${withNodes("plan: { prompt: x, model: '${{ inputs.by }}' }\nbuild: { needs: plan, prompt: x }")}`,
  gated: withNodes("ok: { kind: approval, approvers: a@example.com }"),
  sliced: `slices: { s: { worktree: new } }\n${withNodes("a: { slice: s, run: x }")}`,
  loop: withNodes("a: { uses: f }"),
  broken: withNodes("a: { run: x, needs: gone }"),
  ...Object.fromEntries(
    Array.from({ length: 9 }, (_, n) => [
      `deep${n}`,
      withNodes(n ? `a: { uses: deep${n - 1} }` : "a: { run: x }"),
    ]),
  ),
  ...Object.fromEntries(
    Array.from({ length: 6 }, (_, n) => [
      `wide${n}`,
      withNodes(
        Array.from({ length: 30 }, (_, m) => `a${m}: { ${n ? `uses: wide${n - 1}` : "run: x"} }`).join("\n"),
      ),
    ]),
  ),
};

function check(text) {
  const source = (name) => {
    const found = { ...LIBRARY, f: text }[name];
    return found && { name, file: `${name}.yaml`, text: found, findWorkflow: async (uses) => source(uses) };
  };
  return checkWorkflow({ ...source("f"), knownAgents: async () => ["coder", "reviewer"] });
}
const errors = async (text) =>
  (await check(text)).problems
    .filter(({ severity }) => severity === "error")
    .map(({ at, message }) => `${at} ${message}`);
async function graph(text) {
  expect(await errors(text)).toEqual([]);
  return (await check(text)).workflow;
}

const SLICE = "slices: { s: { worktree: new } }\n";

test.each([
  ["c: { uses: checks }", 'f.yaml:2:3 checks needs the input "target"'],
  ["c: { uses: checks, with: { target: a, job: 1 } }", 'f.yaml:2:41 checks has no input "job"'],
  [
    "c: { uses: checks, with: { target: a, jobs: many } }",
    'f.yaml:2:41 the input "jobs" of checks must be a number',
  ],
  ["c: { uses: checks, with: { target: ['${{ run.id }}'] } }", "not worked out inside a list"],
  [
    "c: { uses: checks, with: { target: '${{ nodes[''c/test''].output }}' } }",
    "c reads c/test but does not wait",
  ],
  [
    "c: { uses: gone }\nd: { needs: c/x, prompt: '${{ nodes.c.output.y }}' }",
    'f.yaml:2:8 there is no workflow "gone"',
  ],
  ["c: { uses: broken }\nd: { uses: broken }", 'broken.yaml:2:16 a needs "gone"'],
  ["c: { uses: loop }", "loop.yaml:2:8 workflows use each other: f -> loop -> f"],
  ["c: { uses: deep7 }", /^deep1.yaml:2:8 .* 8 deep/],
  ["c: { uses: deep6 }\nd: { uses: deep7 }", /^deep7.yaml:2:8 .* 8 deep/],
  ["c: { uses: wide5 }", /^wide2.yaml.* over 20000 nodes/],
  [
    "c: { uses: gated, needs: d }\nd: { uses: gated, needs: c }",
    "f.yaml:2:21 nodes wait on each other: c -> d -> c",
  ],
  ["c: { uses: gated, run: x }", '"run" does nothing on the workflow node c'],
  ["c: { uses: work, revise: c }", "work has no check"],
  [
    "c: { uses: checks, with: { target: a } }\nd: { needs: c, prompt: '${{ nodes.c.output.lgo }}' }",
    'named "lgo"',
  ],
  ["c: { uses: work, foreach: [1] }\nd: { needs: c, run: x, revise: c }", "exists once for each item of c"],
  [
    "a: { run: x }\nc: { needs: a, uses: work, with: { by: '${{ nodes.a.output }}' } }",
    "model cannot read nodes",
  ],
  ["a: { prompt: x }\nb: { prompt: x, continues: a }", "f.yaml:3:19 b does not wait for a"],
  ["a: { prompt: x }\nb: { needs: a, prompt: x, continues: aa }", 'b continues "aa", which is not a node'],
  ["a: { run: x }\nb: { needs: a, prompt: x, continues: a }", "a has no session"],
  ["a: { prompt: x, foreach: [1] }\nb: { needs: a, prompt: x, continues: a }", "a session for each item"],
  [
    "a: { prompt: x }\nb: &b { needs: a, prompt: x, continues: a }\nc: *b",
    "could continue one session at once",
  ],
  ["a: { prompt: x }\nb: { needs: a, prompt: x, continues: a, working-directory: web }", "another place"],
  ["a: { prompt: '${{ slices.s.diff }}' }", 'no slice with a worktree of its own named "s"'],
])("%j has one error, at its place", async (nodes, expected) => {
  expect(await errors(withNodes(nodes))).toEqual([
    expect.stringMatching(typeof expected === "string" ? expected.replace(/[$[\]]/g, "\\$&") : expected),
  ]);
});

test.each([
  ["c: { uses: sliced, slice: s }", "merges slices of its own"],
  ["a: { slice: s, run: x }\nb: { prompt: '${{ slices.s.diff }}' }", "waits for none of its nodes"],
  [
    "a: { slice: s, run: x }\nb: { needs: a, prompt: '${{ slices.s.patch }}' }",
    'no field of slices.s "patch"',
  ],
])("with a slice, %j is refused", async (nodes, expected) => {
  expect(await errors(SLICE + withNodes(nodes))).toEqual([expect.stringContaining(expected)]);
});

test("every mistake of a file is reported at once, in order, and none that only follows from another", async () => {
  const text = `worktree: new
concurrency: 2
nodes:
  a: { promt: Plan, agent: codr }
  b: { run: x, neds: a, timeout: soon, env: { A: "\${{ nodes.a.output }} \${{ inputs.x }} \${{ inputs.y }}" } }
  c: { kind: aproval, message: Go, needs: [d, gone] }
  d: { run: x, needs: c, retries: many }
  e: { run: x, needs: e }
  e: { run: y }
  f: echo
  g: { needs: f, zzzzzzz: Do it }
  h: { uses: checks }
`;

  expect((await errors(text)).map((line) => line.replace(/^f.yaml:(\d+):\d+/, "$1"))).toEqual([
    '2 unknown key "concurrency"',
    '4 unknown key "promt"',
    '4 a uses "codr", which is not an agent',
    '5 unknown key "neds"',
    '5 "soon" is not a length of time',
    '5 there is no input "x"',
    '5 there is no input "y"',
    expect.stringMatching(/^6 nodes.c.kind must be one of/),
    "6 nodes wait on each other: c -> d -> c",
    '6 c needs "gone", which is not a node',
    "7 nodes.d.retries must be a whole number",
    "8 nodes wait on each other: e -> e",
    '9 duplicate key "e"',
    "10 nodes.f must be keys with values",
    '11 unknown key "zzzzzzz"',
    '12 checks needs the input "target"',
  ]);
});

test("a call hands down what its workflow leaves open, and stands for its last agent", async () => {
  const workflow = await graph(
    `inputs: { m: {} }\n${withNodes(`w: { uses: work, model: usual, with: { by: "\${{ inputs.m }}" } }
c: { needs: w, uses: checks, with: { target: "web \${{ inputs.m }}" }, runs-on: big, sandbox: true, timeout: 1h, revise: w }
g: { uses: gated }
more: { needs: c, continues: w, prompt: x }`)}`,
  );
  const nodes = Object.fromEntries(workflow.nodes.map((node) => [node.id, node]));

  expect(nodes).toMatchObject({
    "w/plan": { model: "${{ inputs.m }}" },
    "w/build": { model: "usual" },
    "c/test": {
      needs: ["w"],
      runsOn: "big",
      sandbox: true,
      timeoutMs: 3_600_000,
      revise: { node: "w/build" },
    },
    "c/lint": { sandbox: "strict", timeoutMs: 60_000 },
    "g/ok": { approvers: ["a@example.com"] },
    more: { continues: "w/build" },
  });
  expect(nodes["c/lint"].runsOn).toBeUndefined();
  expect(planRun(workflow, { m: "x" }).find(({ node }) => node.id === "c/test").env).toEqual({ T: "web x" });
});

const GATED = withNodes(`work: { prompt: x }
ok: { kind: approval, needs: work, message: Go, approvers: [a@example.com, b@example.com] }
ship: { needs: ok, run: ship }
inner: { uses: gated }
risk: { run: assess }
maybe: { kind: approval, needs: risk, if: nodes.risk.output }
review: { kind: review, needs: work, revise: { node: work, exhausted: ask } }`);

test.each([
  ["message: Go", "message: Go on", undefined],
  ["run: ship", "run: ship it", undefined],
  ["ship: { needs: ok", "release: { needs: ok", undefined],
  ["a@example.com, b@example.com", "b@example.com, a@example.com", undefined],
  ["b@example.com", "c@example.com", "ok can be approved by a@example.com, c@example.com"],
  [", approvers: [a@example.com, b@example.com]", "", "ok can be approved by anyone"],
  ["message: Go", "disabled: true", "ok is disabled"],
  ["message: Go", "if: 'false'", "ok has a new condition"],
  [
    "kind: approval, needs: work, message: Go, approvers: [a@example.com, b@example.com]",
    "needs: work, run: 'true'",
    "ok no longer asks anyone",
  ],
  ["needs: work, message", "message", "ok no longer waits for work"],
  ["needs: ok,", "needs: work,", "ship can run without a yes at ok"],
  ["needs: ok,", "needs: ok, join: settled,", "ship can run without a yes at ok"],
  ["needs: ok,", "needs: [ok, work], join: any,", "ship can run without a yes at ok"],
  ["ship: { needs: ok", "release: { needs: work", "release can run without a yes at ok"],
  ["uses: gated", "uses: gated, disabled: true", "inner/ok is disabled"],
  ["uses: gated", "uses: gated, foreach: []", "inner/ok has a new condition"],
  ["run: assess", "run: echo false", "maybe has a new condition, or new values"],
  ["uses: gated", "uses: work", "inner/ok is removed"],
  ["exhausted: ask", "exhausted: continue", "review no longer asks anyone"],
])("changing %j to %j weakens a gate: %s", async (from, to, how) => {
  const [definition, next] = [await graph(GATED), await graph(GATED.replace(from, to))];
  const found = weakenedGates(
    definition,
    next,
    new Set(compareGraphs({ definition, inputs: {} }, next, {}).changed),
  );

  expect(found[0]).toEqual(how && expect.stringContaining(how));
});

test.each([
  ["timeout: 1m", "timeout: 1h", []],
  ["title: A", "title: B", []],
  ["needs: [a, b]", "needs: [b, a]", []],
  ["spec: One", "spec: Two", ["a"]],
  ["target: web", "target: api", ["c/test", "c"]],
  ["uses: checks,", "uses: checks, env: { A: 1 },", ["c/test", "c/lint", "c"]],
])("changing %j to %j makes %j run again", async (from, to, changed) => {
  const text = `spec: One\npolicy: { timeout: 1m }\n${withNodes(
    "a: { title: A, prompt: x }\nb: { run: x }\nc: { needs: [a, b], uses: checks, with: { target: web } }",
  )}`;
  const state = { definition: await graph(text), inputs: {} };

  expect(compareGraphs(state, await graph(text.replace(from, to)), {}).changed).toEqual(changed);
});

test("an output that lacks its braces is pointed out", async () => {
  const { problems } = await check(`outputs: { log: nodes.a.output }\n${withNodes("a: { run: x }")}`);
  expect(problems).toMatchObject([{ severity: "warning", hint: "write it as ${{ nodes.a.output }}" }]);
});
