import fc from "fast-check";
import { expect, test } from "vitest";
import { compareGraphs } from "../../../src/model/run/amendment.js";
import { originOf } from "../../../src/model/run/node-states.js";
import { unwantedAttempts } from "../../../src/model/run/schedule.js";
import { checkWorkflow } from "../../../src/model/workflow/check-workflow.js";
import { upstreamTest } from "../../../src/model/workflow/workflow.js";
import { simulateWorkflow } from "../../support/simulate-run.js";

const rarely = (value) => fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, value);
const drafts = fc.record({
  kind: fc.constantFrom("agent", "agent", "command", "review", "approval", "workflow"),
  needs: fc.array(fc.nat(), { maxLength: 3 }),
  join: rarely(fc.constantFrom("any", "settled")),
  disabled: rarely(fc.boolean()),
  foreach: fc.option(fc.array(fc.constant("item"), { maxLength: 3 }), { nil: undefined, freq: 2 }),
  retries: fc.nat(1),
  revise: fc.record({ node: fc.nat(), max: fc.nat(2), exhausted: fc.constantFrom("fail", "ask") }),
});
/** Three files, each of which may use the next. */
const files = fc.tuple(
  ...[9, 4, 2].map((maxLength) => fc.array(drafts, { minLength: 1, maxLength, size: "max" })),
);

function textOf(list, level, concurrency) {
  const nodes = list.map((draft, n) => ({
    ...draft,
    id: `n${n}`,
    kind: draft.kind === "workflow" && level === 2 ? "command" : draft.kind,
    needs: n ? [...new Set(draft.needs.map((need) => `n${need % n}`))] : [],
  }));
  const isUpstream = upstreamTest(nodes);
  const written = nodes.map(({ id, revise, foreach, ...node }) => {
    const targets = nodes.filter((other) => other.kind === "agent" && isUpstream(other.id, id));
    const own = { agent: { prompt: "x" }, command: { run: "x" }, workflow: { uses: String(level + 1) } }[
      node.kind
    ];
    const checks = targets.length > 0 && node.kind !== "agent" && node.kind !== "workflow";
    const target = checks ? { ...revise, node: targets[revise.node % targets.length].id } : undefined;
    return [id, { ...node, ...own, revise: target, foreach: node.kind === "approval" ? undefined : foreach }];
  });
  return JSON.stringify({ policy: { concurrency }, nodes: Object.fromEntries(written) });
}

async function graphOf(lists, concurrency) {
  const source = (level) => ({
    name: String(level),
    file: `${level}.yaml`,
    text: textOf(lists[level], level, concurrency),
    findWorkflow: async (uses) => source(Number(uses)),
  });
  const { workflow, problems } = await checkWorkflow(source(0));
  expect(problems.filter(({ severity }) => severity === "error")).toEqual([]);
  return workflow;
}

const moves = fc.tuple(
  fc.constantFrom(...Array(6).fill("step"), "end", "end", "end", "end", "tick", "crash", "rerun", "amend"),
  fc.nat(),
  fc.constantFrom(...Array(4).fill("succeeded"), "rejected", "rejected", "failed", "unavailable"),
  drafts,
);

// All is judged from the attempts and the graph, not from the counters that the scheduler keeps.
const current = (node) => node.attempts.filter(({ generation }) => generation === node.generation);
const isOpen = ({ status }) => status === "running" || status === "waiting";

function upstreamOf(node) {
  const upstream = new Set(node.needs);
  for (const need of upstream) for (const further of need.needs) upstream.add(further);
  return [...upstream];
}

/** What is wrong with starting this now. */
function objections(node, item) {
  const succeeded = (need) => current(need).filter(({ status }) => status === "succeeded").length;
  const wanted = ({ node }) => (node.uses ? 1 : (node.foreach?.length ?? 1));
  const strict = node.node.join || node.node.uses ? [] : node.needs;
  return [
    ...current(node).filter(
      (attempt) => attempt.item === item && (isOpen(attempt) || attempt.status === "succeeded"),
    ),
    ...upstreamOf(node).filter((need) => !need.result || need.attempts.some(isOpen)),
    ...strict.filter(
      (need) =>
        need.result !== "succeeded" || (need.status !== "skipped" && succeeded(need) !== wanted(need)),
    ),
    ...node.members.filter(({ status }) => status === "failed"),
  ].map((found) => found.node.id ?? found.node);
}

/** Changes, adds or removes one node of one file. */
function edited(lists, pick, draft) {
  const level = pick % 3;
  const list = lists[level];
  const at = (pick >> 2) % (list.length + 2);
  const next = at > list.length && list.length > 1 ? list.slice(0, -1) : list.toSpliced(at, 1, draft);
  return lists.with(level, next);
}

function amend({ state, emit }, graph) {
  const { changed, removed } = compareGraphs(state, graph, {});
  const written = (workflow) =>
    new Map(workflow.nodes.map(({ retries, ...node }) => [node.id, JSON.stringify(node)]));
  const [was, now] = [written(state.definition), written(graph)];
  const differs = (node) => was.get(originOf(node)) !== now.get(originOf(node));
  const isTouched = (node) => differs(node) || (node.caller !== undefined && isTouched(node.caller));
  const nodes = [...state.nodes.values()];
  // What failed or never began inside a call may be decided again with the call.
  const isSettled = (node) =>
    node.caller ? node.result === "succeeded" && current(node).length > 0 : node.result;
  const untouched = nodes.filter((node) => isSettled(node) && ![node, ...upstreamOf(node)].some(isTouched));
  const standing = () => untouched.map((node) => [node.node.id, node.generation, node.result]);
  const before = standing();
  const stale = nodes.filter((node) => differs(node) && !node.node.uses);
  emit({ kind: "amended", by: "me", graph, source: "", changed, removed, weakened: [] });
  expect(standing()).toEqual(before);
  expect(stale.flatMap(current)).toEqual([]);
}

test("through random failures, reruns, amendments and crashes of nested workflows, no node starts before its needs or succeeds twice in a generation", async () => {
  const seen = new Set();
  const property = fc.asyncProperty(
    files,
    fc.integer({ min: 1, max: 4 }),
    fc.array(moves, { maxLength: 150, size: "max" }),
    async (first, concurrency, script) => {
      let lists = first;
      const run = simulateWorkflow(await graphOf(lists, concurrency), (node, item) => {
        expect([run.state.running.size < concurrency, objections(node, item)]).toEqual([true, []]);
        seen.add(`depth ${node.node.id.split("/").length}`);
      });
      for (const [move, pick, outcome, draft] of script) {
        const open = [...run.state.running, ...run.state.waiting];
        const attempt = open[pick % open.length];
        const ids = [...run.state.nodes.keys()];
        run.decline = ({ uses }) => uses && pick % 5 === 0 && { declined: "failed", items: undefined };
        if (move === "step") run.step();
        if (move === "tick") run.now += 1000;
        if (move === "crash") run.crash();
        if (move === "rerun" && pick % 4 === 0)
          run.emit({ kind: "rerun", by: "me", node: ids[(pick >> 2) % ids.length] });
        if (move === "amend" && outcome === "rejected") {
          lists = edited(lists, pick, draft);
          amend(run, await graphOf(lists, concurrency));
        }
        if (move !== "end" || !attempt) continue;
        const canSayNo = !["agent", "workflow"].includes(attempt.definition.kind);
        const wanted = !unwantedAttempts(run.state).includes(attempt) && (outcome !== "rejected" || canSayNo);
        run.end(attempt, wanted ? outcome : "superseded");
      }
      const statuses = ({ nodes }) =>
        [...nodes].map(([id, { status, generation }]) => [id, status, generation]);
      expect(statuses(run.replayed())).toEqual(statuses(run.state));

      // However it went, it never deadlocks: once all goes well, resuming finishes it.
      run.decline = undefined;
      for (let resumes = 0; resumes < 2; resumes++) {
        run.crash();
        run.finish();
      }
      const { status, counts, nodes, events } = run.state;
      expect([status, (counts.succeeded ?? 0) + (counts.skipped ?? 0)]).toEqual(["succeeded", nodes.size]);
      for (const event of events) seen.add(event.outcome ?? event.kind);
    },
  );

  await fc.assert(property, { seed: 4, numRuns: 120, endOnFailure: true });
  expect([...seen]).toEqual(
    expect.arrayContaining([
      "revised",
      "interrupted",
      "superseded",
      "rerun",
      "skipped",
      "amended",
      "called",
      "refused",
      "depth 5",
    ]),
  );
});
