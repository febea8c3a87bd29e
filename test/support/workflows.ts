import { sandbox } from "./sandbox.js";

/** A sandbox with `flow` (YAML text, or an object) as flow.yaml outside the repository's files. */
export async function workflowBox(flow, options = {}) {
  const box = await sandbox(options);
  const file = `${box.base}/flow.yaml`;
  box.write(file, typeof flow === "string" ? flow : JSON.stringify({ worktree: "current", ...flow }));
  return Object.assign(box, {
    file,
    /** Runs `skein run … --json`; the run gets `exit`, `stderr` and `statuses` as well. */
    async run(...args) {
      const { status, stdout, stderr } = await box.skein("run", ...args, "--json");
      if (!stdout) throw new Error(`skein run ${args.join(" ")} printed no JSON:\n${stderr}`);
      const run = JSON.parse(stdout);
      const statuses = Object.fromEntries(Object.entries(run.nodes).map(([id, node]) => [id, node.status]));
      return { ...run, exit: status, stderr, statuses };
    },
    latestRun: async () => (await box.json("run", "list"))[0].id,
  });
}

/** A command that waits until this file exists. */
export const untilExists = (name) => `until [ -e ${name} ]; do sleep 0.02; done`;

/** The text of a request's last message. */
export const lastMessage = (request) => request.messages.at(-1).content;

export const outcomes = (node) => node.attempts.map(({ status }) => status);
