import type { ContentBlock } from "@agentclientprotocol/sdk";
import { USUAL_AGENT } from "../../model/agent/agent.js";
import { capText } from "../../model/capped-text.js";
import { fence } from "../../model/fence.js";
import { contextOf } from "../../model/session/context.js";
import { messagesAsText } from "../../model/session/plan-compaction.js";
import { BUILT_IN_AGENTS } from "../agents/built-in-agents.js";
import type { ActiveTurn } from "../turn/active-turn.js";

/** About 50,000 tokens, which leaves most of any agent's context free. */
const CARRIED_CHARACTERS = 200_000;

/** The message, after whatever the agent has not seen: all of the conversation, or what followed `seenTurn`. */
export function outsidePrompt(
  turn: ActiveTurn,
  seenTurn: string | undefined,
  takesImages: boolean,
): ContentBlock[] {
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
  for (const message of messages.slice(earlier.length)) {
    if (message.role !== "user") continue;
    say(message.text);
    for (const { mediaType, base64 } of message.images ?? []) {
      if (takesImages) blocks.push({ type: "image", mimeType: mediaType, data: base64 });
      else say("[An image is left out: this agent cannot take images.]");
    }
  }
  return blocks;
}
