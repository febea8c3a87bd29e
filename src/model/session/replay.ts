import type { Redacted } from "../secrets/redacted.js";
import {
  type Attachment,
  type Entry,
  effectiveEntries,
  endsConversation,
  failedOutright,
  type ReasoningLevel,
  repliesOf,
  sumUsage,
  type TurnStatus,
  turnsOf,
  usagesOf,
} from "./entry.js";
import type { Session } from "./session.js";

interface ReplayMessage {
  text: string;
  /** It began a new conversation. */
  afresh: boolean;
  agent: string;
  model: string;
  mode: "chat" | "plan";
  reasoning?: ReasoningLevel;
  attachments: Attachment[];
}

export interface ReplayScript {
  /** What a fork took over from its parent. Its files had that work from the start, so it is not done again. */
  inherited: Entry[];
  messages: ReplayMessage[];
  /** How many `!` commands and workflow runs it had. They are a person's to run, and may have been fetched. */
  leftOut: number;
}

export function replayScript({ header, entries }: Pick<Session, "header" | "entries">): ReplayScript {
  const isCopy = header.origin?.kind === "fork" || header.origin?.kind === "replay";
  const isInherited = ({ started }: Entry) => isCopy && started < header.created;
  const script: ReplayScript = { inherited: entries.filter(isInherited), messages: [], leftOut: 0 };
  let afresh = false;
  for (const entry of effectiveEntries(entries).filter((entry) => !isInherited(entry))) {
    if (entry.kind === "shell" || "run" in entry) script.leftOut++;
    afresh ||= endsConversation(entry);
    if (entry.kind !== "turn" || entry.run || failedOutright(entry)) continue;
    // Another model takes other steps, so what steered this one goes with the message.
    const steers = entry.steps.flatMap((step) => (step.kind === "steer" && !step.withheld ? step : []));
    const { agent, model, reasoning } = entry;
    script.messages.push({
      text: [entry.user, ...steers.map(({ text }) => text)].join("\n\n"),
      attachments: [entry, ...steers].flatMap(({ attachments = [] }) => attachments),
      mode: entry.mode === "plan" ? "plan" : "chat",
      afresh,
      agent,
      model,
      reasoning,
    });
    afresh = false;
  }
  return script;
}

export interface ReplayCheck {
  passed: boolean;
  exitCode: number;
  output: Redacted;
}

export interface ReplayEffort {
  /** Of its last turn. */
  status?: TurnStatus;
  /** Requests and tool calls. */
  steps: number;
  /** Spent in turns, and not between them. */
  ms: number;
  tokens: number;
}

export function effortOf(entries: readonly Entry[]): ReplayEffort {
  const turns = turnsOf(entries);
  const replies = turns.flatMap(repliesOf);
  return {
    status: turns.at(-1)?.status,
    steps: replies.length + replies.flatMap(({ calls }) => calls).length,
    ms: turns.reduce((ms, { started, ended = started }) => ms + Date.parse(ended) - Date.parse(started), 0),
    tokens: sumUsage(entries.flatMap(usagesOf)).total,
  };
}
