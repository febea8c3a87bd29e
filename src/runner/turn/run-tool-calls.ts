import { envFilesIn, learnEnvFiles } from "../../gitstore/config/secrets.js";
import { withoutLocalPaths } from "../../gitstore/git/repository.js";
import { messageOf } from "../../model/base/errors.js";
import { capText, LIMITS } from "../../model/base/limits.js";
import { alreadyRedacted } from "../../model/secrets/redacted.js";
import { estimateTokens } from "../../model/session/context-size.js";
import { parseArguments } from "../../model/session/describe-call.js";
import { acquaintanceWith } from "../../model/session/seen-files.js";
import type { RawReply } from "../providers/model.js";
import { checkArguments, refuseUnknownArguments } from "../tools/check-arguments.js";
import { newlyEndedJobs } from "../tools/jobs.js";
import { abridge } from "../tools/kept-output.js";
import { refuseStubs } from "../tools/recall.js";
import type { Tool, ToolContext, ToolOutput } from "../tools/tool.js";
import { type ActiveTurn, addNote } from "./active-turn.js";
import type { Equipment } from "./equip-turn.js";
import { noteNearerInstructions } from "./instructions.js";
import { noteMadeUpSecrets, withReusedSecrets } from "./reuse-secrets.js";

type RawCall = RawReply["calls"][number];
type CallOutcome = ToolOutput & { blocked?: boolean; ms?: number; remarks?: string[] };

const MOST_AT_ONCE = 16;
/** What the results of one reply may take of the room for messages. */
const SHARE_OF_WINDOW = 0.3;
const LEAST_TOKENS = 150;

/** Calls run in order, each seeing what came before it. Only neighbours that are `concurrent` run side by side. */
export async function runToolCalls(
  turn: ActiveTurn,
  equipment: Equipment,
  calls: readonly RawCall[],
  freeTokens: number,
): Promise<void> {
  let room = freeTokens * SHARE_OF_WINDOW;
  const all: Promise<void>[] = [];
  const running = new Set<Promise<unknown>>();
  for (const [index, call] of calls.entries()) {
    const { tool, input } = targetOf(equipment, call);
    while (running.size >= (tool?.concurrent ? MOST_AT_ONCE : 1)) await Promise.race(running);
    if (turn.signal.aborted || equipment.hooks?.halted) break;
    // What a short result leaves of its share goes to the calls after it.
    const tokens = Math.max(room / (calls.length - index + running.size), LEAST_TOKENS);
    const fits = (text: string) => text.length <= LIMITS.toolOutput && estimateTokens(text) <= tokens;
    const context: ToolContext = {
      ...equipment.toolContext,
      fits,
      showOutput: (text) => turn.emit({ kind: "tool-output", call: call.id, text }),
      acquaintance: (now) => acquaintanceWith([...turn.session.entries, turn.entry], now),
    };
    const done = runToolCall(turn, equipment, context, tool, { ...call, input }).then(async (whole) => {
      const outcome = await withFittingImages(whole);
      const text = turn.redactor.redact(capText(outcome.text, LIMITS.keptOutput + 1000));
      room -= Math.min(tokens, estimateTokens(text));
      const staysWhole = fits(text) || (outcome.whole && estimateTokens(text) <= 2 * tokens);
      recordResult(
        turn,
        call,
        staysWhole ? { ...outcome, text } : { ...outcome, text: abridge(context, text), seen: undefined },
      );
    });
    const settled: Promise<unknown> = done.catch(() => {}).then(() => running.delete(settled));
    all.push(done);
    running.add(settled);
    if (!tool?.concurrent) await settled;
  }
  // Every call has ended before a stop or a failure to journal is passed on.
  await Promise.all(running);
  await Promise.all(all);
  await noteNearerInstructions(turn, calls);
  for (const news of newlyEndedJobs(turn.session.header.id)) addNote(turn, "skein", news);
  await equipment.hooks?.afterCalls();
  turn.afterCalls();
}

/** A call through `call_tool` is a call of the tool that it names, for hooks and rules too. */
function targetOf({ tools, shelved }: Equipment, { name, input }: RawCall): { tool?: Tool; input: string } {
  const named = (wanted: unknown) => [...tools, ...shelved].find((tool) => tool.name === wanted);
  const { name: inner, arguments: given = {} } = (name === "call_tool" && parseArguments(input)) || {};
  const tool = named(inner);
  if (!tool?.server) return { tool: named(name), input };
  return { tool, input: typeof given === "string" ? given : JSON.stringify(given) };
}

async function runToolCall(
  turn: ActiveTurn,
  { tools, hooks, refusalOf }: Equipment,
  toolContext: ToolContext,
  tool: Tool | undefined,
  call: RawCall,
): Promise<CallOutcome> {
  if (!tool) {
    const names = tools.map(({ name }) => name).join(", ");
    const where = turn.entry.mode === "plan" ? " in plan mode" : "";
    return {
      text: `There is no tool named ${call.name}${where}. The tools are ${names || "none"}.`,
      failed: true,
    };
  }
  const hooked = { id: call.id, name: tool.listedAs ?? tool.name, server: tool.server, input: {} };
  try {
    hooked.input = await checkArguments(tool, call.input);
    refuseUnknownArguments(tool, hooked.input);
    noteMadeUpSecrets(turn, hooked.input);
    if (turn.context.hasCleared) refuseStubs(call.input);
  } catch (error) {
    return failure(turn, error);
  }
  const { refusal, updatedInput, remarks = [] } = (await hooks?.beforeTool(hooked)) ?? {};
  const denial = refusal || (await refusalOf({ ...hooked, input: updatedInput ?? hooked.input }));
  if (denial) {
    hooks?.addToBatch(hooked, denial);
    return { text: denial, blocked: true, remarks };
  }
  // A hook, such as a formatter, may go on to change any file.
  if (tool.mayChangeFiles === true || (tool.mayChangeFiles && hooks))
    await Promise.all([turn.beforeChange(), tool.prepare?.(toolContext)]);
  turn.signal.throwIfAborted();

  const started = Date.now();
  turn.emit({ kind: "tool-start", call: call.id });
  let output: ToolOutput;
  try {
    if (updatedInput) {
      // The record must show what really ran.
      remarks.push(
        `The arguments were changed to ${capText(turn.redactor.redactJson(JSON.stringify(updatedInput)), 2000)}`,
      );
      hooked.input = await checkArguments(tool, JSON.stringify(updatedInput));
    }
    output = await tool.run(await withReusedSecrets(turn, tool, hooked.input), toolContext);
  } catch (error) {
    output = { ...failure(turn, error), interrupted: turn.signal.aborted };
  }
  const ms = Date.now() - started;
  // The tool may have just written a secret and printed it.
  if (tool.mayChangeFiles) learnEnvFiles(turn.redactor, envFilesIn(turn.cwd));
  try {
    const review = output.interrupted ? undefined : await hooks?.afterTool(hooked, output, ms);
    remarks.push(...(review?.remarks ?? []));
    if (review?.text !== undefined) output = { ...output, text: review.text, images: undefined };
  } catch (error) {
    // A stop during the hook must not lose the result.
    if (!turn.signal.aborted) remarks.push(messageOf(error));
  }
  return { ...output, ms, remarks };
}

/** System errors name absolute paths, which stay out of the record. */
function failure(turn: ActiveTurn, error: unknown): ToolOutput {
  return { text: withoutLocalPaths(messageOf(error), turn.project.repo, turn.cwd), failed: true };
}

async function withFittingImages(outcome: CallOutcome): Promise<CallOutcome> {
  if (!outcome.images) return outcome;
  const { fitImage } = await import("./fit-image.js");
  const fitted = await Promise.allSettled(outcome.images.map((image) => fitImage(image, "it")));
  const notices = fitted.map((one) =>
    one.status === "rejected" ? `\n[An image is left out: ${messageOf(one.reason)}.]` : "",
  );
  const images = fitted.flatMap((one) => (one.status === "fulfilled" ? one.value : []));
  return {
    ...outcome,
    text: outcome.text + notices.join(""),
    images: images.length > 0 ? images : undefined,
  };
}

function statusOf({ blocked, interrupted, failed }: CallOutcome) {
  if (blocked) return "blocked";
  if (interrupted) return "unknown";
  return failed ? "error" : "ok";
}

/** The outcome's text is redacted, and fits. */
function recordResult(turn: ActiveTurn, call: RawCall, outcome: CallOutcome): void {
  const { text, ms, images, sessions, tasks, diff, job, tree, seen, remarks = [] } = outcome;
  const whole = [text, ...remarks.map((remark) => turn.redactor.redact(`[From a hook] ${remark}`))].join(
    "\n",
  );
  turn.emit({
    kind: "step",
    step: {
      kind: "result",
      call: call.id,
      name: turn.redactor.redact(call.name),
      status: statusOf(outcome),
      output: alreadyRedacted(whole),
      ms,
      images,
      sessions,
      tasks,
      diff,
      job,
      tree,
      seen,
    },
  });
}
