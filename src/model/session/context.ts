import { asTerminalShows } from "../base/terminal-text.js";
import { fence } from "../base/text.js";
import { safe } from "../secrets/redacted.js";
import { ClearingAccount, type ClearingOccasion } from "./clearing.js";
import {
  type Attachment,
  type Clearing,
  currentConversation,
  type Entry,
  type Image,
  isForPeople,
  type Position,
  type Reply,
  repliesOf,
  type ShellRun,
  type ToolCall,
  type ToolResult,
  type Turn,
} from "./entry.js";
import { missingResult } from "./live-entry.js";
import { Stubs } from "./stubs.js";

/** A message in no provider's dialect. Each call in a reply is followed by exactly one result, in order. */
export type Message = {
  source: Position;
  /** It is the last that a clearing covered, so that the next clearing changes nothing up to here. */
  endsBatch?: true;
} & (
  | { role: "user"; text: string; images?: Image[] }
  /** `stale`: what comes before it has been cleared or compacted since it was written. */
  | { role: "assistant"; reply: Reply; model: string; stale?: true }
  | { role: "tool"; result: ToolResult }
);

/** What the model sees: a pure fold, so the same record always gives the same request. */
export const contextOf = (entries: readonly Entry[]): Message[] => new ContextFold(entries).messages();

/** The fold behind `contextOf`, for a turn that is still growing: each step is folded once. */
export class ContextFold {
  readonly stubs = new Stubs();
  /** Whether any clearing has been folded. */
  hasCleared = false;
  /** The messages that clearings have covered, and the later ones with what a clearing would make of them. */
  #cleared: Message[] = [];
  #whole: Clearable[] = [];
  #account = new ClearingAccount();
  #open: { turn: Turn; folded: number } | undefined;

  constructor(entries: readonly Entry[]) {
    const conversation = currentConversation(entries);
    conversation.forEach((entry, index) => {
      this.#catchUp();
      this.#open = undefined;
      const source = { entry: entry.id, step: -1 };
      if (entry.kind === "turn" && !wasSentAgain(entry, conversation[index + 1], conversation[index + 2]))
        this.#begin(entry);
      else if (entry.kind === "shell" && !entry.private)
        this.#add(userMessage(source, describeShellRun(entry)));
      else if (entry.kind === "run")
        this.#add(userMessage(source, `I ran the workflow ${entry.workflow}.\n${entry.text}`));
      else if (entry.kind === "compaction") this.#compact(source, entry);
    });
  }

  /** With the steps that the last turn has gained. Ask only between requests, when every call has its result. */
  messages(): Message[] {
    this.#catchUp();
    return this.#cleared.concat(this.#whole.map(({ message }) => message));
  }

  /** The step to record before the next request, if it is time for one. */
  dueClearing(occasion: ClearingOccasion): Clearing | undefined {
    this.#catchUp();
    return this.#account.due(occasion);
  }

  #begin(turn: Turn): void {
    // A prompt that a hook refused is in the record but was never the model's to see.
    if (turn.status === "blocked" && repliesOf(turn).length === 0) return;
    // The briefing goes first, so that the last thing the model reads is what it should answer.
    const [first] = turn.steps;
    const briefing = first?.kind === "note" && first.source === "briefing" ? `${first.text}\n\n` : "";
    this.#add(userMessage({ entry: turn.id, step: -1 }, briefing + turn.user, turn.attachments));
    this.#open = { turn, folded: briefing ? 1 : 0 };
  }

  #catchUp(): void {
    const open = this.#open;
    while (open && open.folded < open.turn.steps.length) this.#addStep(open.turn, open.folded++);
  }

  #addStep(turn: Turn, index: number): void {
    const step = turn.steps[index];
    const source = { entry: turn.id, step: index };
    if (step?.kind === "note" && !isForPeople(step)) this.#add(userMessage(source, step.text));
    else if (step?.kind === "steer" && !step.withheld)
      this.#add(userMessage(source, step.text, step.attachments));
    else if (step?.kind === "summary") this.#compact(source, step);
    else if (step?.kind === "clearing") this.#clear(step);
    else if (
      step?.kind === "reply" &&
      step.cut !== "retried" &&
      (step.text.trim() || step.calls.length > 0)
    ) {
      const message = { source, role: "assistant", reply: step, model: turn.model } as const;
      // Reasoning goes too: its signature is for a history, and perhaps for arguments, that have changed.
      const calls = step.calls.map((call) => this.stubs.ofCall(call));
      this.#add(message, { ...message, reply: { kind: "reply", reasoning: safe``, text: step.text, calls } });
      resultsOf(turn, index).forEach((result, at) => {
        const stub = this.stubs.ofResult(result, step.calls[at] as ToolCall);
        this.#add({ source, role: "tool", result }, { source, role: "tool", result: stub });
      });
    }
  }

  #add(message: Message, stub = message): void {
    this.#whole.push({ message, stub });
    if (message.role === "assistant") this.#account.addReply(message.source);
    this.#account.addMessage(roughTokens(message), roughTokens(stub));
  }

  #clear({ keepFrom }: Clearing): void {
    const count = this.#whole.findIndex(({ message }) => isAt(message, keepFrom));
    if (count <= 0) return;
    this.hasCleared = true;
    for (const [at, { stub }] of this.#whole.slice(0, count).entries())
      this.#cleared.push(at === count - 1 ? { ...stub, endsBatch: true } : stub);
    this.#restart(this.#whole.slice(count));
  }

  /** A reply and its results share one position, so they are kept or dropped together. */
  #compact(source: Position, { text, keepFrom }: { text: string; keepFrom?: Position }): void {
    const all = this.#cleared.map((message) => ({ message, stub: message })).concat(this.#whole);
    const kept = all.findIndex(({ message }) => isAt(message, keepFrom));
    this.#cleared = [userMessage(source, `${SUMMARY_OPENING}\n\n${text}`)];
    this.#restart(kept < 0 ? [] : all.slice(kept));
  }

  #restart(kept: readonly Clearable[]): void {
    this.#whole = [];
    this.#account = new ClearingAccount();
    for (const { message, stub } of kept)
      this.#add(message.role === "assistant" ? { ...message, stale: true } : message, stub);
  }
}

interface Clearable {
  message: Message;
  stub: Message;
}

const isAt = ({ source }: Message, place: Position | undefined) =>
  source.entry === place?.entry && source.step === place.step;

const IMAGE_TOKENS = 1500;

/** By length alone, since every message is weighed whenever a session is opened. */
function roughTokens(message: Message): number {
  if (message.role === "user") return message.text.length / 4;
  if (message.role === "tool")
    return message.result.output.length / 4 + IMAGE_TOKENS * (message.result.images?.length ?? 0);
  return message.reply.calls.reduce((sum, { input }) => sum + input.length, message.reply.text.length) / 4;
}

/** A message that got no reply and was then repeated, perhaps to another model, counts once. */
function wasSentAgain(turn: Turn, next: Entry | undefined, afterNext: Entry | undefined): boolean {
  const repeat = next?.kind === "switch" ? afterNext : next;
  return (
    repeat?.kind === "turn" &&
    repeat.user === turn.user &&
    turn.status !== "completed" &&
    repliesOf(turn).length === 0
  );
}

function userMessage(source: Position, text: string, attachments: readonly Attachment[] = []): Message {
  const attached = attachments.map(({ path }) => `\n[attached: ${path}]`).join("");
  const images = attachments.flatMap(({ image }) => image ?? []);
  return { source, role: "user", text: text + attached, ...(images.length > 0 ? { images } : {}) };
}

/** One result for each call of the reply at this step, in the order of the calls. */
export function resultsOf(turn: Turn, replyIndex: number): ToolResult[] {
  const reply = turn.steps[replyIndex];
  if (reply?.kind !== "reply") return [];
  const found = new Map<string, ToolResult>();
  for (let index = replyIndex + 1; index < turn.steps.length; index++) {
    const step = turn.steps[index];
    // An outside agent may speak again while an earlier call is still running.
    if (step?.kind === "reply" && reply.calls.every(({ id }) => found.has(id))) break;
    if (step?.kind === "result" && !found.has(step.call)) found.set(step.call, step);
  }
  return reply.calls.map((call) => found.get(call.id) ?? missingResult(call, true));
}

export const SUMMARY_OPENING = "The earlier part of this conversation was replaced by this summary:";

function describeShellRun(run: ShellRun): string {
  // An imported run may have ended with no exit code on record.
  const ended = run.status === "completed" ? "It ended" : "It was stopped";
  const ending = run.exitCode === undefined ? ended : `It exited with ${run.exitCode}`;
  return `I ran this command myself:\n${fence(run.command, "sh")}\n${ending} and printed:\n${fence(asTerminalShows(run.output))}`;
}
