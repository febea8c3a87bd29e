import { alreadyRedacted } from "../../model/secrets/redacted.js";
import type { Message } from "../../model/session/context.js";
import { estimateTokens } from "../../model/session/context-size.js";
import { abridge } from "../tools/kept-output.js";
import type { ServedTurn } from "./active-turn.js";
import type { ContextRoom } from "./context-room.js";

const SHARE_OF_ROOM = 0.5;

/**
 * Gives the turn's context, with the messages that no person typed cut to the window: a `!` command's output, a
 * run's result and a node's prompt. They were recorded before it was known which model would read them.
 */
export function messageFitter(turn: ServedTurn, room: ContextRoom) {
  const { session, worktree, entry } = turn;
  const isNode = session.header.origin?.kind === "workflow";
  const made = new Set(
    [...session.entries, entry]
      .filter(({ kind }) => kind === "shell" || kind === "run" || (isNode && kind === "turn"))
      .map(({ id }) => id),
  );
  const fitted = new Map<string, string>();
  return (): { messages: Message[]; isCut: boolean } => {
    const messages = turn.context.messages();
    if (made.size === 0 || room.window === Infinity) return { messages, isCut: false };
    const tokens = SHARE_OF_ROOM * room.free;
    const fits = (text: string) => estimateTokens(text) <= tokens;
    const fit = (message: Message): Message => {
      if (message.role !== "user" || message.source.step >= 0 || !made.has(message.source.entry))
        return message;
      const { text: whole, source } = message;
      const key = `${source.entry} ${tokens}`;
      const text =
        fitted.get(key) ??
        (fits(whole) ? whole : abridge({ worktree, session: session.header, fits }, alreadyRedacted(whole)));
      fitted.set(key, text);
      return text === whole ? message : { ...message, text };
    };
    const shown = messages.map(fit);
    return { messages: shown, isCut: shown.some((message, index) => message !== messages[index]) };
  };
}
