// A program on the library. Each line of its input names a call on one session, and it prints what came of it.
import { createInterface } from "node:readline";
import * as skein from "../dist/index.mjs";

const [, , session] = process.argv;
const project = await skein.openProject(".");
const CALLS = {
  async send(message) {
    const { status, error, text } = await skein.sendMessage(project, message, { session });
    if (status !== "completed") throw error;
    return text;
  },
  run: async () => (await skein.startRun(project, "flow")).state.status,
  search: () => skein.searchSessions(project, ["everything"]),
  report: async () => (await skein.renderReport(project, session)).html.slice(-100),
  compact: async () => (await skein.compactSession(project, session)).compacted && "compacted",
};
for await (const line of createInterface(process.stdin)) {
  const [name, argument] = JSON.parse(line);
  console.log(JSON.stringify(await CALLS[name](argument)));
}
