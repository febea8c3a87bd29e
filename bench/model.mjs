import { startScriptedServer } from "../fixtures/scripted-server/server.mjs";

export const ANSWER = "That is everything.";

/** The arguments that each agent's shell tool takes. */
const SHELL_TOOLS = {
  bash: (command) => ({ command }),
  Bash: (command) => ({ command }),
  shell_command: (command) => ({ command }),
  exec_command: (cmd) => ({ cmd }),
};

/** A model that answers at once, in any wire format, after running the `commands` that were queued. */
export async function startModel() {
  const model = { commands: [], onRequest() {} };
  const reply = (request) => {
    model.onRequest(request);
    const name = request.tools
      ?.map((tool) => tool.function?.name ?? tool.name)
      .find((name) => Object.hasOwn(SHELL_TOOLS, name));
    // Small counts keep every agent from compacting, which would change the job.
    const usage = { input: 1000, output: 10 };
    if (!name || model.commands.length === 0) return { text: ANSWER, usage };
    return { calls: [{ name, input: SHELL_TOOLS[name](model.commands.shift()) }], usage };
  };
  const { url, close } = await startScriptedServer(reply, { keepRequests: false });

  /** Runs a turn in which the model calls these commands, and checks that all of it happened. */
  async function turn(commands, start) {
    model.commands = [...commands];
    const result = await start();
    if (model.commands.length > 0 || !result.stdout.includes(ANSWER))
      throw new Error(`the turn did not finish:\n${result.stdout}${result.stderr}`);
    return result;
  }
  return Object.assign(model, { url, close, turn });
}
