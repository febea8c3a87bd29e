import { setImmediate as afterPendingEvents } from "node:timers/promises";
import { client, type PromptResponse, type StopReason } from "@agentclientprotocol/sdk";
import { priceUsage } from "../../model/cost.js";
import { LIMITS } from "../../model/limits.js";
import type { Reply, Usage } from "../../model/session/entry.js";
import type { ActiveTurn, TurnEnding } from "../turn/active-turn.js";
import { cutOff } from "../turn/cut-off.js";
import { type AgentConnection, type OutsideAgent, withAgent } from "./agent-connection.js";
import { CANCELLED, decidePermission, mayDo, restraints } from "./decide-permission.js";
import { type OpenSession, openSession } from "./open-session.js";
import { outsidePrompt } from "./outside-prompt.js";
import { rememberOutsideSession } from "./outside-session.js";
import { UpdateRecorder } from "./update-recorder.js";

/** How long an agent has to wind down after a stop. */
const CANCEL_WAIT_MS = 2000;

const CUTS: Partial<Record<StopReason, { cut: Reply["cut"]; cause: string }>> = {
  max_tokens: { cut: "length", cause: "the model's output limit" },
  max_turn_requests: { cut: "length", cause: "the agent's limit on steps" },
  refusal: { cut: "filtered", cause: "the model's refusal" },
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
  let live: OpenSession | undefined;
  let heard = false;
  const app = client({ name: "skein" })
    .onNotification("session/update", ({ params: { sessionId, update } }) => {
      if (sessionId !== live?.sessionId) return;
      // Only an agent that has begun to work is sure to have kept the prompt.
      if (!heard && /^(agent_|tool_call)/.test(update.sessionUpdate)) {
        heard = true;
        rememberOutsideSession(turn, provider.name, sessionId, live.costBefore ?? 0);
      }
      recorder.add(update);
      if (turn.session.claim.journalBytes > LIMITS.turnBytes)
        ended.abort(cutOff("the size limit of one turn"));
    })
    .onRequest("session/request_permission", ({ params }) => {
      if (!live) return CANCELLED;
      const decided = decidePermission(turn, provider, recorder, params).catch(() => CANCELLED);
      questions.push(decided);
      return decided;
    });

  async function converse(connection: AgentConnection): Promise<TurnEnding> {
    const session = await openSession(turn, outside, connection);
    // What the agent sent ahead of an answer may still be on its way to the handlers.
    await afterPendingEvents();
    turn.signal.throwIfAborted();
    live = session;
    let response: PromptResponse | undefined;
    try {
      response = await prompt(turn, connection, session);
    } finally {
      await afterPendingEvents();
      live = undefined;
      const { cost } = recorder.context ?? {};
      const spent = cost?.currency === "USD" ? cost.amount : undefined;
      if (heard && spent) rememberOutsideSession(turn, provider.name, session.sessionId, spent);
      const usage = usageOf(response, recorder.context?.used, spent && costOfTurn(spent, session));
      recorder.finish({ usage: usage && priceUsage(usage, turn.model.price), cut: cutOf(turn, response) });
    }
    turn.signal.throwIfAborted();
    if (response.stopReason === "end_turn") return { status: "completed" };
    return { status: "failed", error: cutOff(CUTS[response.stopReason]?.cause ?? "the agent") };
  }

  if (!mayDo(turn, "edit") || !mayDo(turn, "execute")) {
    turn.project.warn(
      `${provider.name} has its own tools: skein can hold it to those of ${turn.agent.name} only as far as it asks for permission or reports its edits`,
    );
  }
  await turn.beforeChange();
  const env = { ...turn.env, ...restraints(turn, outside), SKEIN_AGENT_SESSION: turn.session.header.id };
  try {
    return await withAgent(outside, app, { ...turn, env }, converse);
  } finally {
    ended.abort();
    await Promise.all(questions);
  }
}

function prompt(
  turn: ActiveTurn,
  { agent, about }: AgentConnection,
  { sessionId, seenTurn }: OpenSession,
): Promise<PromptResponse> {
  const blocks = outsidePrompt(turn, seenTurn, about.agentCapabilities?.promptCapabilities?.image ?? false);
  return new Promise((resolve, reject) => {
    turn.signal.addEventListener("abort", () => {
      agent.notify("session/cancel", { sessionId }).catch(() => {});
      setTimeout(resolve, CANCEL_WAIT_MS, { stopReason: "cancelled" }).unref();
    });
    agent.request("session/prompt", { sessionId, prompt: blocks }).then(resolve, reject);
  });
}

function cutOf(turn: ActiveTurn, response: PromptResponse | undefined): Reply["cut"] {
  if (turn.signal.aborted) return "interrupted";
  if (!response) return "error";
  return response.stopReason === "end_turn" ? undefined : (CUTS[response.stopReason]?.cut ?? "interrupted");
}

function costOfTurn(spent: number, { costBefore = 0 }: OpenSession): number {
  return Number((spent >= costBefore ? spent - costBefore : spent).toFixed(9));
}

/** Counts for a whole turn are not yet a stable part of the protocol, though most agents send them. */
function usageOf(response: object | undefined, contextUsed = 0, cost?: number): Usage | undefined {
  const { usage }: { usage?: Record<string, unknown> | null } = response ?? {};
  if (!usage && contextUsed <= 0) return undefined;
  const count = (name: string) => Math.max(0, Number(usage?.[name]) || 0);
  const [cached, cacheWrite] = [count("cachedReadTokens"), count("cachedWriteTokens")];
  const input = usage ? count("inputTokens") + cached + cacheWrite : contextUsed;
  const output = count("outputTokens");
  return {
    input,
    cached,
    output,
    // The total stands for how full the context is.
    total: contextUsed > 0 ? contextUsed : input + output,
    ...(cacheWrite > 0 && { cacheWrite }),
    ...(cost !== undefined && cost > 0 && { cost }),
    ...(!usage && { estimated: true }),
  };
}
