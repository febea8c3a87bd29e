import { createHash } from "node:crypto";
import { newId } from "../ids.js";
import type { ChatFileSettings } from "./chat-settings.js";
import { asDraft, type ChatText, cutsAtSend, joinDrafts, messageIn } from "./chat-text.js";

const SENDS_REMEMBERED = 20;

export interface QueuedMessage {
  text: string;
  /** The composer token that it was sent with. */
  token: string;
  /** Stored in its entry, which is how a restarted watcher tells whether it was sent. */
  receipt: string;
  /** The session to look for the receipt in; set before sending begins. */
  sendingTo?: string;
}

/** What this clone remembers about one chat file. It is saved before anything is done about it. */
export interface ChatState {
  /** The only token that sends. */
  token: string;
  /** An older one that sends after all, because its message came back. */
  unspent?: string;
  /** The front matter, which the person edits until `settings` is set. */
  head: string;
  settings?: ChatFileSettings & { session: string };
  queue: QueuedMessage[];
  /** Fingerprints of the latest messages, to recognise them in a stale buffer. */
  sent: string[];
  /** Text that could not be sent and is not back in the file yet. */
  returned?: string;
}

export interface Save {
  state: ChatState;
  /** What belongs below the composer line now. */
  draft: string;
  /** It has been added to the queue. */
  accepted?: QueuedMessage;
  /** The file ended in `/send`, but not below the current composer line. */
  refused?: boolean;
}

export function newChatState(head: string): ChatState {
  return { token: newId(), head, queue: [], sent: [] };
}

const fingerprint = (token: string, text: string) =>
  `${token}:${text.length}:${createHash("sha256").update(text).digest("hex").slice(0, 12)}`;

/** What a save means. `before` is the file as skein last knew it. Undefined for a new file still being written. */
export function readSave(
  state: ChatState | undefined,
  saved: ChatText,
  before: Pick<ChatText, "view" | "draft">,
): Save | undefined {
  const draft = afterCommonLines(saved.draft, saved.token ? "" : before.view);
  const message = messageIn(draft);
  if (!state) {
    if (!saved.token)
      return message === undefined ? undefined : accept(newChatState(saved.head), "", message);
    // A copied or renamed chat. Without a session to show instead, the text above its composer is kept too.
    const kept = /^session:/m.test(saved.head) ? saved.draft : saved.view + saved.draft;
    return { state: newChatState(saved.head), draft: asDraft(kept), refused: message !== undefined };
  }
  if (saved.token === state.token || saved.token === state.unspent) {
    const current = state.settings || saved.head === state.head ? state : { ...state, head: saved.head };
    return message === undefined ? { state: current, draft } : accept(current, saved.token, message);
  }
  const unsent = afterSentMessage(state, saved.token, draft);
  return {
    state,
    draft: joinDrafts(before.draft, asDraft(unsent)),
    refused: messageIn(unsent) !== undefined,
  };
}

function accept(state: ChatState, token: string, text: string): Save {
  const accepted = { text, token, receipt: newId() };
  const sent = [...state.sent.slice(1 - SENDS_REMEMBERED), fingerprint(token, text)];
  const queue = [...state.queue, accepted];
  return { state: { ...state, token: newId(), unspent: undefined, queue, sent }, draft: "", accepted };
}

/** The state once a message has left the queue without being sent. */
export function withReturned(state: ChatState, { text, token, receipt }: QueuedMessage): ChatState {
  const mark = fingerprint(token, text);
  return {
    ...state,
    unspent: state.sent.at(-1) === mark ? token : state.unspent,
    queue: state.queue.filter((item) => item.receipt !== receipt),
    sent: state.sent.filter((item) => item !== mark),
    returned: joinDrafts(state.returned ?? "", asDraft(`${text}\n`)),
  };
}

function afterSentMessage({ sent }: ChatState, token: string, draft: string): string {
  for (const { message, rest } of cutsAtSend(draft)) {
    const sameLength = sent.some((mark) => mark.startsWith(`${token}:${message.length}:`));
    if (sameLength && sent.includes(fingerprint(token, message))) return rest;
  }
  return draft;
}

/** When the composer line was deleted, the draft is whatever follows the view. */
function afterCommonLines(text: string, view: string): string {
  let common = 0;
  while (common < view.length && text[common] === view[common]) common++;
  return common === 0 ? text : text.slice(text.lastIndexOf("\n", common - 1) + 1);
}
