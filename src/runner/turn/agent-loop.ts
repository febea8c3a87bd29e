import { warnOnce } from "../../gitstore/record/project.js";
import { UserError } from "../../model/base/errors.js";
import { newId } from "../../model/base/ids.js";
import { LIMITS } from "../../model/base/limits.js";
import { type Message, resultsOf } from "../../model/session/context.js";
import { estimateMessages, estimateTokens, FULL, isNearLimit } from "../../model/session/context-size.js";
import { currentConversation, type Reply, turnsOf, type Usage } from "../../model/session/entry.js";
import { nonAnswerIn } from "../../model/session/non-answer.js";
import { Repetition } from "../../model/session/repetition.js";
import { priceUsage } from "../../model/session/spending.js";
import { todoLine, todosOf } from "../../model/session/todos.js";
import { ProviderError } from "../providers/failures.js";
import type { RawReply } from "../providers/model.js";
import type { Subagents } from "../tools/delegate.js";
import { repairCall, toolMeant } from "../tools/repair-call.js";
import { addNote, addNoteOnce, cutOff, type ServedTurn, type TurnEnding } from "./active-turn.js";
import { declined, sessionMemory, withRetries } from "./ask-model.js";
import { contextClearer } from "./clear-context.js";
import { ContextRoom } from "./context-room.js";
import { type Equipment, equipTurn } from "./equip-turn.js";
import { messageFitter } from "./fit-messages.js";
import { ReplyStream } from "./reply-stream.js";
import { runToolCalls } from "./run-tool-calls.js";

/** Asks the model and runs its tools, until it answers without calling one. */
export async function agentLoop(turn: ServedTurn, subagents: Subagents | undefined): Promise<TurnEnding> {
  const equipment = await equipTurn(turn, subagents);
  try {
    const ending = await takeSteps(turn, equipment);
    if (ending.status === "failed") await equipment.hooks?.afterFailure(ending.error);
    return ending;
  } catch (error) {
    await equipment.hooks?.afterFailure(error);
    throw error;
  } finally {
    equipment.close();
  }
}

/** How often in a row a model is asked again for an answer. */
const REMINDERS = 2;
const WAY_OUT = "Do something else, or say what is in your way; more of this ends the turn.";

async function takeSteps(turn: ServedTurn, equipment: Equipment): Promise<TurnEnding> {
  const { hooks } = equipment;
  const room = new ContextRoom(turn.model, equipment);
  const fitted = messageFitter(turn, room);
  const clearIfDue = contextClearer(turn);
  let repetition = new Repetition();
  let reminders = 0;
  await hooks?.beforeTurn();
  if (!hooks?.halted) await equipment.skills?.runTyped(equipment.toolContext);
  for (
    let replies = 0;
    replies < LIMITS.turnReplies && turn.session.claim.journalBytes < LIMITS.turnBytes;
    replies++
  ) {
    if (hooks?.halted) return hooks.halted;
    clearIfDue(room.window);
    if (replies === turn.agent.maxTurns) return { status: "failed", error: cutOff("the agent's maxTurns") };
    const { reply, calls } = await nextReply(turn, equipment, room, fitted);
    if (reply.cut) {
      const cause = reply.cut === "filtered" ? "the provider's content filter" : "the model's output limit";
      return { status: "failed", error: cutOff(cause) };
    }
    const steer = () => turn.steering.deliver(hooks && ((text) => hooks.beforeSteering(text)));
    const isTool = (name: string) => toolMeant(name, equipment.tools) !== undefined;
    const nonAnswer = calls.length === 0 && nonAnswerIn(reply, isTool);
    reminders = nonAnswer ? reminders + 1 : 0;
    if (nonAnswer) {
      if (reminders > REMINDERS)
        return gaveUp(turn, "no-answer", `${nonAnswer.fault}, though it was asked again`);
      addNote(turn, "skein", nonAnswer.advice);
    } else if (calls.length > 0) {
      await runToolCalls(turn, equipment, calls, room.free);
      turn.signal.throwIfAborted();
      if (hooks?.halted) return hooks.halted;
      // What a person has just said may be the way out.
      if (await steer()) repetition = new Repetition();
      const rut = repetition.after(reply.calls, resultsOf(turn.entry, turn.entry.steps.lastIndexOf(reply)));
      if (rut?.ends) return gaveUp(turn, "looping", `${rut.fault}, and was stopped`);
      if (rut) addNote(turn, "skein", `You have ${rut.fault}. ${WAY_OUT}`);
    } else if (!hooks || (await hooks.mayStop())) {
      if (!(turn.steering.isWaiting && (await steer()))) return { status: "completed" };
    }
  }
  return { status: "failed", error: cutOff("the size limit of one turn") };
}

function gaveUp({ model }: ServedTurn, code: "no-answer" | "looping", fault: string): TurnEnding {
  const hint = "tell it what to do differently, or try another model";
  return { status: "failed", error: new UserError(code, `${model.ref} ${fault}`, hint) };
}

const COMPACTIONS_PER_REPLY = 3;

/** `calls` are the reply's calls before redaction: a tool gets what the model really wrote. */
async function nextReply(
  turn: ServedTurn,
  equipment: Equipment,
  room: ContextRoom,
  fitted: ReturnType<typeof messageFitter>,
): Promise<{ reply: Reply; calls: RawReply["calls"] }> {
  const entries = [...turn.session.entries, turn.entry];
  room.assertPromptFits();
  if (room.window < Infinity && isNearLimit(entries, room.window)) {
    const { messages, isCut } = fitted();
    // The entries count what was cut too.
    if (!isCut || estimateMessages(messages) > FULL * room.free) await compact(turn, messages, room, "near");
  }
  for (let compactions = 0; ; compactions++) {
    const { messages } = fitted();
    try {
      return await requestReply(turn, equipment, messages);
    } catch (error) {
      if (!(error instanceof ProviderError && error.fault === "overflow")) throw error;
      room.learn(error.message, messages);
      room.assertPromptFits();
      if (compactions === COMPACTIONS_PER_REPLY) throw error;
      // Now that the window is known, cutting may be enough.
      if (estimateMessages(fitted().messages) < estimateMessages(messages)) continue;
      if (!(await compact(turn, messages, room, "refused"))) throw error;
    }
  }
}

async function compact(
  turn: ServedTurn,
  messages: readonly Message[],
  { free }: ContextRoom,
  cause: "near" | "refused",
): Promise<boolean> {
  const { summarize } = await import("./summarize.js");
  const summary = await summarize({ ...turn, messages, full: { cause, free } });
  if (!summary) return false;
  turn.emit({ kind: "step", step: { kind: "summary", ...summary } });
  const plan = todosOf(turnsOf(currentConversation([...turn.session.entries, turn.entry])));
  if (plan.some(({ status }) => status !== "completed"))
    addNoteOnce(turn, "todo", `Your plan stands so:\n${plan.map(todoLine).join("\n")}`);
  return true;
}

async function requestReply(
  turn: ServedTurn,
  { system, tools, hooks, toolContext }: Equipment,
  messages: readonly Message[],
) {
  const { model, redactor, signal } = turn;
  const warn = (notice: string) => turn.project.warn(redactor.redact(notice));
  let stream = new ReplyStream(turn);
  const request = () =>
    model.request({
      system,
      tools,
      messages,
      reasoning: turn.entry.reasoning,
      sessionId: turn.session.header.id,
      signal,
      ...sessionMemory(turn),
      onNotice: (notice) => warnOnce(turn.project, redactor.redact(notice)),
      onText: (text) => stream.add("text", text),
      onReasoning: (text) => stream.add("reasoning", text),
      onCall(name) {
        // The first snapshot and the sandbox are readied while a command is written, unless a hook may hold it up.
        const tool = tools.find((tool) => tool.name === name);
        if (hooks || tool?.mayChangeFiles !== true) return;
        turn.expectChange();
        void tool.prepare?.(toolContext);
      },
    });
  let raw: RawReply;
  try {
    raw = await withRetries(turn, request, (notice, error) => {
      stream.abandon("retried", error);
      stream = new ReplyStream(turn);
      warn(notice);
    });
  } catch (error) {
    // A reply that filled the window is asked for again, so it must not stay in the context.
    const overflowed = error instanceof ProviderError && error.fault === "overflow";
    stream.abandon(signal.aborted ? "interrupted" : overflowed ? "retried" : "error", error);
    throw error;
  }
  // A call in a reply that was cut off may be incomplete, so it is neither run nor replayed.
  const calls = raw.cut ? [] : withDistinctIds(raw.calls).map((call) => repairCall(call, tools));
  const { text, reasoning } = stream.flush();
  const usage =
    raw.usage ??
    estimateUsage(
      system + JSON.stringify(tools),
      messages,
      reasoning + text + calls.map(({ input }) => input).join(""),
    );
  const reply = stream.close({
    calls: calls.map(({ id, name, input }) => ({
      id,
      name: redactor.redact(name),
      input: redactor.redactJson(input),
    })),
    usage: priceUsage(usage, model.price),
    cut: raw.cut,
    replay: raw.replay === undefined || raw.cut ? undefined : { model: model.ref, data: raw.replay },
  });
  if (raw.explanation) throw declined(model.ref, raw.explanation);
  return { reply, calls };
}

function withDistinctIds(calls: RawReply["calls"]): RawReply["calls"] {
  return calls.map((call, index) =>
    calls.findIndex(({ id }) => id === call.id) === index ? call : { ...call, id: `call_${newId()}` },
  );
}

function estimateUsage(preamble: string, messages: readonly Message[], written: string): Usage {
  const input = estimateTokens(preamble) + estimateMessages(messages);
  const output = estimateTokens(written);
  return { input, cached: 0, output, total: input + output, estimated: true };
}
