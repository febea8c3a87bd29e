import { setImmediate as afterPendingEvents, setTimeout as sleep } from "node:timers/promises";
import { client, type PromptResponse, type StopReason, type UsageUpdate } from "@agentclientprotocol/sdk";
import { priceUsage } from "../../model/cost.js";
import { LIMITS } from "../../model/limits.js";
import type { Usage } from "../../model/session/entry.js";
import { UserError } from "../../model/user-error.js";
import type { ActiveTurn, TurnEnding } from "../turn/active-turn.js";
import { type OutsideAgent, withAgent } from "./agent-connection.js";
import { CANCELLED, decidePermission, mayDo } from "./decide-permission.js";
import { openSession } from "./open-session.js";
import { outsidePrompt } from "./outside-prompt.js";
import { rememberOutsideSession } from "./outside-session.js";
import { UpdateRecorder } from "./update-recorder.js";

/** How long an agent has to wind down after a stop. */
const CANCEL_WAIT_MS = 2000;

const CUT_BY: Partial<Record<StopReason, string>> = {
  max_tokens: "the model's output limit",
  max_turn_requests: "the agent's limit on steps",
  refusal: "the model's refusal",
  cancelled: "the agent, which cancelled it",
};

/** One turn of an outside agent, which runs its own loop and tools in a process that lasts for the turn. */
export async function outsideTurn(stoppable: ActiveTurn, outside: OutsideAgent): Promise<TurnEnding> {
  const { provider } = outside;
  // Also aborted by a failure to record and by the turn's end, which closes any open question.
  const ended = new AbortController();
  const turn = { ...stoppable, signal: AbortSignal.any([stoppable.signal, ended.signal]) };
  const recorder = new UpdateRecorder(turn, (error) => ended.abort(error));
  const questions: Promise<unknown>[] = [];
  // Unset while a loaded session plays its history back, and after the reply.
  let live: string | undefined;
  const app = client({ name: "skein" })
    .onNotification("session/update", ({ params }) => {
      if (params.sessionId !== live) return;
      recorder.add(params.update);
      if (turn.session.claim.journalBytes > LIMITS.turnBytes)
        ended.abort(cutOff("the size limit of one turn"));
    })
    .onRequest("session/request_permission", ({ params }) => {
      const decided = live
        ? decidePermission(turn, provider, recorder, params).catch(() => CANCELLED)
        : CANCELLED;
      questions.push(Promise.resolve(decided));
      return decided;
    });
  if (!mayDo(turn, "edit") || !mayDo(turn, "execute"))
    turn.project.warn(
      `${provider.name} has its own tools: skein can hold it to those of ${turn.agent.name} only where it asks for permission`,
    );

  await turn.beforeChange();
  const env = { ...turn.env, SKEIN_AGENT_SESSION: turn.session.header.id };
  const { stopReason } = await withAgent(outside, app, { ...turn, env }, async (connection) => {
    const { agent, about } = connection;
    const { sessionId, seenTurn } = await openSession(turn, outside, connection);
    const prompt = outsidePrompt(turn, seenTurn, about.agentCapabilities?.promptCapabilities?.image ?? false);
    await afterPendingEvents();
    turn.signal.throwIfAborted();
    rememberOutsideSession(turn, provider.name, sessionId);
    live = sessionId;
    let response: PromptResponse | undefined;
    try {
      const cancelled = new Promise((resolve) => turn.signal.addEventListener("abort", resolve))
        .then(() =>
          Promise.all([
            live && agent.notify("session/cancel", { sessionId }).catch(() => {}),
            sleep(CANCEL_WAIT_MS, 0, { ref: false }),
          ]),
        )
        .then((): PromptResponse => ({ stopReason: "cancelled" }));
      response = await Promise.race([agent.request("session/prompt", { sessionId, prompt }), cancelled]);
      turn.signal.throwIfAborted();
      return response;
    } finally {
      await afterPendingEvents();
      live = undefined;
      const usage = usageOf(response, recorder.context);
      recorder.finish({ usage: usage && priceUsage(usage, turn.model.price), cut: cutOf(turn, response) });
    }
  }).finally(() => {
    ended.abort();
    return Promise.all(questions);
  });
  return stopReason === "end_turn"
    ? { status: "completed" }
    : { status: "failed", error: cutOff(CUT_BY[stopReason] ?? "the agent") };
}

function cutOff(cause: string): UserError {
  return new UserError("cut-off", `the reply was cut off by ${cause}`, 'send "continue" to the same session');
}

function cutOf(turn: ActiveTurn, response: PromptResponse | undefined) {
  if (turn.signal.aborted || response?.stopReason === "cancelled") return "interrupted";
  if (!response) return "error";
  if (response.stopReason === "end_turn") return undefined;
  return response.stopReason === "refusal" ? "filtered" : "length";
}

/** Counts for a whole turn are not yet a stable part of the protocol, though most agents send them. */
function usageOf(response: object | undefined, context: UsageUpdate | undefined): Usage | undefined {
  const { usage }: { usage?: Record<string, unknown> | null } = response ?? {};
  if (!usage && !context) return undefined;
  const count = (name: string) => Math.max(0, Number(usage?.[name]) || 0);
  const [cached, cacheWrite] = [count("cachedReadTokens"), count("cachedWriteTokens")];
  const input = usage ? count("inputTokens") + cached + cacheWrite : Math.max(0, context?.used ?? 0);
  const output = count("outputTokens");
  return {
    input,
    cached,
    output,
    // The total stands for how full the context is.
    total: Math.max(0, context?.used ?? 0) || input + output,
    ...(cacheWrite > 0 && { cacheWrite }),
    ...(context?.cost?.currency === "USD" && context.cost.amount > 0 && { cost: context.cost.amount }),
    ...(!usage && { estimated: true }),
  };
}
