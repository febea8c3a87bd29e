import { setImmediate as afterPendingEvents } from "node:timers/promises";
import {
  type ContentBlock,
  client,
  type PromptResponse,
  type RequestPermissionRequest,
  type RequestPermissionResponse,
  type StopReason,
  type ToolCallUpdate,
} from "@agentclientprotocol/sdk";
import { createPatch } from "diff";
import { UserError } from "../../../model/base/errors.js";
import { capText, LIMITS } from "../../../model/base/limits.js";
import { fence } from "../../../model/base/text.js";
import { USUAL_AGENT } from "../../../model/extensions/agent.js";
import { contextOf } from "../../../model/session/context.js";
import { messagesAsText } from "../../../model/session/context-size.js";
import type { Reply, Turn, Usage } from "../../../model/session/entry.js";
import { isBlank } from "../../../model/session/non-answer.js";
import { priceUsage } from "../../../model/session/spending.js";
import type { OutsideAgent } from "../../providers/model.js";
import type { Provider } from "../../providers/provider.js";
import { type ActiveTurn, addNote, cutOff, type TurnEnding } from "../active-turn.js";
import { BUILT_IN_AGENTS } from "../agents/load-agent.js";
import { askPermission } from "../ask-permission.js";
import { TurnPermissions } from "../check-permission.js";
import { type OpenSession, openSession, rememberOutsideSession } from "./agent-session.js";
import { hasInput, inputOf, isOpencode, mayDo, nameOf, restraints, ruledCall } from "./calls.js";
import { type AgentConnection, withAgent } from "./connection.js";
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
  const permissions = new TurnPermissions(turn);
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
      const decided = decidePermission(turn, provider, recorder, permissions, params).catch(() => CANCELLED);
      questions.push(decided);
      return decided;
    });

  // opencode reports the tokens of a turn's last request only.
  const doubt = isOpencode(outside.command) && { estimated: true };
  const priced = (usage: Usage | undefined) => usage && priceUsage({ ...usage, ...doubt }, turn.model.price);

  async function converse(connection: AgentConnection): Promise<TurnEnding> {
    const session = await openSession(turn, outside, connection);
    // What the agent sent ahead of an answer may still be on its way to the handlers.
    await afterPendingEvents();
    turn.signal.throwIfAborted();
    live = session;
    let response: PromptResponse | undefined;
    try {
      response = await prompt(turn, connection, session, -1);
      // The protocol has no way into a running prompt, so a message is the next one.
      while (response.stopReason === "end_turn" && turn.steering.isWaiting) {
        await afterPendingEvents();
        recorder.finish({ usage: priced(usageOf(response)) });
        const firstStep = turn.entry.steps.length;
        if (await turn.steering.deliver()) response = await prompt(turn, connection, session, firstStep);
        else turn.signal.throwIfAborted();
      }
    } finally {
      await afterPendingEvents();
      live = undefined;
      const { cost } = recorder.context ?? {};
      const spent = cost?.currency === "USD" ? cost.amount : undefined;
      if (heard && spent) rememberOutsideSession(turn, provider.name, session.sessionId, spent);
      const usage = usageOf(response, recorder.context?.used, spent && costOfTurn(spent, session));
      recorder.finish({ usage: priced(usage), cut: cutOf(turn, response) });
    }
    turn.signal.throwIfAborted();
    if (response.stopReason !== "end_turn")
      return { status: "failed", error: cutOff(CUTS[response.stopReason]?.cause ?? "the agent") };
    if (hasAnswered(turn.entry)) return { status: "completed" };
    const hint = "send the message again, or check that the agent works by itself and is signed in";
    return { status: "failed", error: new UserError("no-answer", `${provider.name} gave no answer`, hint) };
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
  firstStep: number,
): Promise<PromptResponse> {
  const takesImages = about.agentCapabilities?.promptCapabilities?.image ?? false;
  const blocks = [
    ...(firstStep < 0 ? preamble(turn, seenTurn) : []),
    ...ownBlocks(turn, firstStep, takesImages),
  ];
  return new Promise((resolve, reject) => {
    turn.signal.addEventListener("abort", () => {
      agent.notify("session/cancel", { sessionId }).catch(() => {});
      setTimeout(resolve, CANCEL_WAIT_MS, { stopReason: "cancelled" }).unref();
    });
    agent.request("session/prompt", { sessionId, prompt: blocks }).then(resolve, reject);
  });
}

/** Whether it has said anything since the last message. Its own slash commands need no words. */
function hasAnswered({ user, steps }: Turn): boolean {
  const since = steps.slice(steps.findLastIndex((step) => step.kind === "steer" && !step.withheld) + 1);
  return /^\/[\w:-]+(\s|$)/.test(user) || since.some((step) => step.kind === "reply" && !isBlank(step.text));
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

/** About 50,000 tokens, which leaves most of any agent's context free. */
const CARRIED_CHARACTERS = 200_000;

/** What the agent has not seen: all of the conversation, or what followed `seenTurn`. */
function preamble(turn: ActiveTurn, seenTurn: string | undefined): ContentBlock[] {
  const { entries } = turn.session;
  const seen = new Set(
    entries.slice(0, entries.findIndex(({ id }) => id === seenTurn) + 1).map(({ id }) => id),
  );
  const messages = contextOf([...entries, turn.entry]).filter(({ source }) => !seen.has(source.entry));
  const earlier = messages.filter(({ source }) => source.entry !== turn.entry.id);
  const blocks: ContentBlock[] = [];
  const say = (text: string) => blocks.push({ type: "text", text });
  // An outside agent is a coder already, and the built-in prompt names tools that it does not have.
  const isPlainCoder =
    turn.agent.name === USUAL_AGENT && BUILT_IN_AGENTS.some(({ prompt }) => prompt === turn.agent.prompt);
  if (!seenTurn && !isPlainCoder && turn.agent.prompt.trim())
    say(`Your role in this conversation:\n\n${turn.redactor.redact(turn.agent.prompt.trim())}\n\n`);
  if (earlier.length > 0) {
    const transcript = fence(capText(messagesAsText(earlier), CARRIED_CHARACTERS));
    say(
      `This part of our conversation happened without you. It is context, not something to redo:\n${transcript}\n\n`,
    );
  }
  return blocks;
}

/** The turn's messages from this step on; -1 is the one that began it. */
function ownBlocks({ entry }: ActiveTurn, firstStep: number, takesImages: boolean): ContentBlock[] {
  const blocks: ContentBlock[] = [];
  const say = (text: string) => blocks.push({ type: "text", text });
  for (const message of contextOf([entry])) {
    if (message.role !== "user" || message.source.step < firstStep) continue;
    say(message.text);
    for (const { mediaType, base64 } of message.images ?? []) {
      if (takesImages) blocks.push({ type: "image", mimeType: mediaType, data: base64 });
      else say("[An image is left out: this agent cannot take images.]");
    }
  }
  return blocks;
}

async function decidePermission(
  turn: ActiveTurn,
  provider: Provider,
  recorder: UpdateRecorder,
  permissions: TurnPermissions,
  { toolCall, options }: RequestPermissionRequest,
): Promise<RequestPermissionResponse> {
  if (turn.signal.aborted) return CANCELLED;
  const call = recorder.asked(toolCall);
  const { kind, name, title } = call.latest;
  const question = recorder.relative(
    `${provider.name} asks to use ${nameOf(call.latest)}: ${detailOf(call.latest)}`,
  );
  const rule = `acp:${provider.name}:${kind && kind !== "other" ? kind : (name ?? title)}`;
  const ruled = await permissions.judge(ruledCall(call.latest));
  const verb = ruled?.verb ?? provider.permissions ?? "ask";
  if (ruled?.verb === "deny")
    addNote(turn, "permission", `${question}\n\nDenied by the rule ${ruled.text} in ${ruled.source}.`);
  const request = { question, rule: ruled ? `rule:${ruled.text}` : rule };
  const allowed =
    mayDo(turn, kind ?? "other") &&
    (verb === "allow" || (verb === "ask" && (await askPermission(turn, request)) !== "block"));
  call.blocked = !allowed;
  // "Always" is a last resort: an agent writes it to its own settings, where it outlasts the session.
  const option = (allowed ? ["allow_once", "allow_always"] : ["reject_once"])
    .map((wanted) => options.find((offered) => offered.kind === wanted))
    .find(Boolean);
  return option ? { outcome: { outcome: "selected", optionId: option.optionId } } : CANCELLED;
}

const CANCELLED: RequestPermissionResponse = { outcome: { outcome: "cancelled" } };

/** What a person needs to see to allow the call. */
function detailOf(call: ToolCallUpdate): string {
  const { command, title, ...rest } = inputOf(call);
  if (typeof command === "string") return command;
  if (hasInput(call)) return JSON.stringify({ title, command, ...rest });
  const changes = call.content?.flatMap((item) =>
    item.type === "diff"
      ? (createPatch(item.path, item.oldText ?? "", item.newText, "", "", { timeout: 1000 }) ?? item.newText)
      : [],
  );
  return [title, ...(changes ?? [])].join("\n");
}
