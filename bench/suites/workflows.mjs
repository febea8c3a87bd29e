import { existsSync } from "node:fs";
import { join } from "node:path";

const chain = (length) =>
  Array.from({ length }, (_, at) => ({ id: `n${at}`, needs: at > 0 ? [`n${at - 1}`] : [] }));

function layers(depth, random) {
  return Array.from({ length: depth * 10 }, (_, at) => {
    const [above, first] = [at - (at % 10) - 10, random.below(10)];
    return {
      id: `n${at}`,
      needs:
        above < 0 ? [] : [first, (first + 1 + random.below(9)) % 10].map((column) => `n${above + column}`),
    };
  });
}

const asYaml = (nodes, work) =>
  `worktree: current\npolicy: { concurrency: 4 }\nnodes:\n${nodes.map(({ id, needs }) => `  ${id}:\n    needs: [${needs.join(", ")}]\n    ${work}\n`).join("")}`;
const asMakefile = (nodes) =>
  `all: ${nodes.map(({ id }) => id).join(" ")}\n${nodes.map(({ id, needs }) => `${id}: ${needs.join(" ")}\n\t@true;\n`).join("")}`;

export default async function workflows(bench) {
  const { measure, random, peersFolder } = bench;
  const script = (name) => [
    process.execPath,
    join(import.meta.dirname, "../other-runners", name),
    "graph.json",
  ];
  const graphs = {
    "Workflow of 1 command": chain(1),
    "Chain of 200 commands": chain(200),
    "100 layers of 10 commands": layers(100, random),
    "Chain of 10,000 commands (one run)": chain(10_000),
  };
  for (const [job, nodes] of Object.entries(graphs)) {
    const place = bench.place({
      "flow.yaml": asYaml(nodes, "run: 'true'"),
      Makefile: asMakefile(nodes),
      "graph.json": JSON.stringify(nodes),
    });
    const huge = nodes.length > 1000;
    const options = huge ? { times: 1, warmUp: false } : {};
    await measure(job, "skein", () => place.skein("run", "flow.yaml"), options);
    await measure(job, "`make -j4`", () => place.run(["make", "-j4"]), options);
    await measure(job, "bare spawn", () => place.run(script("spawn.mjs")), options);
    if (huge) {
      const [{ id }] = await place.json("run", "list");
      await measure(
        "`workflow check`, 10,000 nodes",
        "skein",
        () => place.skein("workflow", "check", "flow.yaml"),
        { times: 3 },
      );
      await measure("`run show`, 10,000 nodes", "skein", () => place.skein("run", "show", id), { times: 3 });
      await measure("HTML of that run", "skein", () => place.skein("report", id, "-o", "../run.html"), {
        times: 3,
      });
    } else if (peersFolder && existsSync(join(peersFolder, "node_modules/@langchain/langgraph"))) {
      await measure(job, "LangGraph", () => place.run([...script("langgraph.mjs"), peersFolder]));
    }
  }
  const agents = bench.place({ "flow.yaml": asYaml(layers(5, random), `prompt: ${random.words(10)}`) });
  await measure("5 layers of 10 agent nodes", "skein", () => agents.skein("run", "flow.yaml"));
}
