import { envFilesIn, learnEnvFiles } from "../../gitstore/secrets.js";
import { capText } from "../../model/capped-text.js";
import { LIMITS } from "../../model/limits.js";
import { messageOf } from "../../model/user-error.js";
import type { RawReply } from "../providers/model.js";
import { checkArguments } from "../tools/check-arguments.js";
import type { Tool, ToolOutput } from "../tools/tool.js";
import type { ActiveTurn } from "./active-turn.js";
import type { Equipment } from "./equip-turn.js";

type Call = RawReply["calls"][number];

/** Calls start in the order written. Commands run side by side; a file tool finishes before the next call starts. */
export async function runToolCalls(
  turn: ActiveTurn,
  equipment: Equipment,
  calls: readonly Call[],
): Promise<void> {
  const running: Promise<void>[] = [];
  for (const call of calls) {
    const tool = equipment.tools.find(({ name }) => name === call.name);
    if (tool?.mayChangeFiles) await turn.beforeChange();
    if (turn.signal.aborted) break;
    const done = runToolCall(turn, equipment, tool, call);
    running.push(done);
    const settled = done.catch(() => {});
    if (!tool?.concurrent) await settled;
  }
  // Every call has ended before a failure to journal one is passed on.
  await Promise.allSettled(running);
  await Promise.all(running);
}

async function runToolCall(
  turn: ActiveTurn,
  { tools }: Equipment,
  tool: Tool | undefined,
  call: Call,
): Promise<void> {
  const started = Date.now();
  turn.emit({ kind: "tool-start", call: call.id });
  let output: ToolOutput;
  try {
    if (!tool)
      throw new Error(
        `There is no tool named ${call.name}. The tools are ${tools.map(({ name }) => name).join(", ")}.`,
      );
    output = await tool.run(checkArguments(tool, call.input), turn);
  } catch (error) {
    // System errors name absolute paths, which stay out of the record.
    output = { text: messageOf(error).replaceAll(`${turn.cwd}/`, ""), failed: true };
  }
  // The tool may have just written a secret and printed it.
  if (tool?.mayChangeFiles) learnEnvFiles(turn.redactor, envFilesIn(turn.cwd));
  turn.emit({
    kind: "step",
    step: {
      kind: "result",
      call: call.id,
      name: turn.redactor.redact(call.name),
      status: output.interrupted ? "unknown" : output.failed ? "error" : "ok",
      output: turn.redactor.redact(capText(output.text, LIMITS.toolOutput)),
      ms: Date.now() - started,
      images: output.images,
      sessions: output.sessions,
    },
  });
}
