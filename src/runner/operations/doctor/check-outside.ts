import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { client } from "@agentclientprotocol/sdk";
import { withDir } from "tmp-promise";
import { newId } from "../../../model/base/ids.js";
import { oneLine } from "../../../model/base/text.js";
import type { OutsideAgent } from "../../providers/model.js";
import { type AgentConnection, withAgent } from "../../turn/outside/connection.js";
import { attempt, type Finding, ok, warning } from "./finding.js";

const TASK = "Read word.txt with your tool for reading files, then reply with only the word in it.";

/** Whether the agent starts and, with `live`, whether it can do a task that needs a tool. */
export async function checkOutside(
  outside: OutsideAgent,
  cwd: string,
  live: boolean | undefined,
  signal: AbortSignal,
): Promise<Finding[]> {
  const greeted = await attempt("endpoint", () =>
    withAgent(
      outside,
      client({ name: "skein" }),
      { cwd, env: {}, signal },
      async ({ about: { agentInfo } }) => {
        const agent = agentInfo ? `${agentInfo.name} ${agentInfo.version}` : outside.provider.name;
        return [
          ok(
            "endpoint",
            `${agent} starts and answers${live ? "" : "; --live shows whether it is logged in"}`,
          ),
        ];
      },
    ),
  );
  if (!live || greeted.some(({ status }) => status === "problem")) return greeted;
  const tried = await attempt("live", () =>
    withDir(({ path }) => tryTask(outside, path, signal), { unsafeCleanup: true }),
  );
  return [...greeted, ...tried];
}

/** It works in a folder of its own, and is allowed only to read. */
async function tryTask(outside: OutsideAgent, cwd: string, signal: AbortSignal): Promise<Finding[]> {
  const word = newId();
  writeFileSync(join(cwd, "word.txt"), `${word}\n`);
  let said = "";
  const app = client({ name: "skein" })
    .onNotification("session/update", ({ params: { update } }) => {
      if (update.sessionUpdate === "agent_message_chunk" && update.content.type === "text")
        said += update.content.text;
    })
    .onRequest("session/request_permission", ({ params: { toolCall, options } }) => {
      const wanted = toolCall.kind === "read" ? "allow_once" : "reject_once";
      const optionId = options.find(({ kind }) => kind === wanted)?.optionId;
      return { outcome: optionId ? { outcome: "selected", optionId } : { outcome: "cancelled" } };
    });
  async function converse({ agent, promptly }: AgentConnection): Promise<void> {
    const { sessionId, configOptions } = await promptly(
      agent.request("session/new", { cwd, mcpServers: [] }),
    );
    const configId = configOptions?.find(({ category }) => category === "model")?.id;
    if (configId && outside.modelId !== "default")
      await promptly(
        agent.request("session/set_config_option", { sessionId, configId, value: outside.modelId }),
      );
    await promptly(agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text: TASK }] }));
  }
  await withAgent(outside, app, { cwd, env: {}, signal }, converse);
  if (said.includes(word)) return [ok("live", "it read a file and repeated what it held")];
  const message = `it answered, but not with the word in a file: "${oneLine(said, 200)}"`;
  return [warning("live", message, "run the agent by itself to see whether its tools work")];
}
