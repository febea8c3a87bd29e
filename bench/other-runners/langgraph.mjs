// The same graph in LangGraph, recorded by its SQLite checkpointer.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const [, , file, peersFolder] = process.argv;
const require = createRequire(`${peersFolder}/`);
const { Annotation, START, StateGraph } = require("@langchain/langgraph");
const { SqliteSaver } = require("@langchain/langgraph-checkpoint-sqlite");

const nodes = JSON.parse(readFileSync(file, "utf8"));
const graph = new StateGraph(
  Annotation.Root({ ran: Annotation({ reducer: (sum, one) => sum + one, default: () => 0 }) }),
);
for (const { id } of nodes)
  graph.addNode(id, () => once(spawn("sh", ["-c", "true"]), "close").then(() => ({ ran: 1 })));
for (const { id, needs } of nodes) graph.addEdge(needs.length > 1 ? needs : (needs[0] ?? START), id);
const options = {
  configurable: { thread_id: String(process.pid) },
  maxConcurrency: 4,
  recursionLimit: nodes.length + 10,
};
const { ran } = await graph
  .compile({ checkpointer: SqliteSaver.fromConnString("../checkpoints.db") })
  .invoke({ ran: 0 }, options);
if (ran !== nodes.length) throw new Error(`${ran} of ${nodes.length} nodes ran`);
