import { eventually } from "./sandbox.js";

/** A reply that makes several calls, each given as `[name, input]`. */
export const calls = (...pairs) => ({ calls: pairs.map(([name, input]) => ({ name, input })) });

/** The tool results in the latest request to the model. */
export const resultsIn = (request) =>
  request.messages.filter(({ role }) => role === "tool").map(({ content }) => content);

export const toolNames = (request) => (request.tools ?? []).map((tool) => tool.function.name);

/** Runs one turn in which the model makes these calls, and returns their results with the command's. */
export async function runCalls(box, pairs, ...options) {
  box.server.script = [calls(...pairs), "Done."];
  const run = await box.skein("chat", "go", ...options);
  return { ...run, results: resultsIn(box.server.requests.at(-1)).slice(-pairs.length) };
}

/** The id of the session that is waiting for an answer, once there is one. */
export const blockedSession = (box) =>
  eventually(
    async () => (await box.json("session", "list")).find(({ liveness }) => liveness === "blocked").id,
  );
