import type {
  AgentContext,
  ContentBlock,
  PermissionOption,
  SessionConfigOption,
  SessionModeState,
  SessionUpdate,
  StopReason,
} from "@agentclientprotocol/sdk";
import { messageOf, usageError } from "../../model/base/errors.js";
import { effectiveEntries, isPlanning, type Mode } from "../../model/session/entry.js";
import { MODES, type Session } from "../../model/session/session.js";
import { meterOf } from "../../model/session/spending.js";
import { toPlain } from "../../render/text/styled.js";
import { type Chat, openChat } from "../../runner/chat/chat.js";
import type { ChatEvent, ChatJob, ChatOutcome } from "../../runner/chat/chat-events.js";
import {
  type ChatSettings,
  keepChoices,
  keptChoices,
  nextSpeaker,
  readChatSession,
} from "../../runner/chat/chat-session.js";
import type { CommandLine } from "../../runner/chat/slash-command.js";
import type { Project } from "../../runner/operations/project.js";
import { listModels } from "../../runner/providers/resolve-model.js";
import { errorText } from "../io/io.js";
import { readPrompt } from "./read-prompt.js";
import { chunk, EntryUpdates, remark, verbatim } from "./updates.js";

const MODE_TEXTS: Record<Mode, string> = {
  chat: "Answer and make changes",
  plan: "Explore and plan, changing nothing",
  feature: "Run the feature workflow in a new worktree",
  refactor: "Run the refactor workflow in a new worktree",
};

const PERMISSIONS: PermissionOption[] = [
  { optionId: "allow", name: "Allow", kind: "allow_once" },
  { optionId: "session", name: "Allow for this session", kind: "allow_always" },
  { optionId: "block", name: "Block", kind: "reject_once" },
];
/** An editor has no box to type an answer in while a turn runs. */
const ANSWER_LATER = "I will answer in my next message, so end your turn with the question.";
/** The editor opens and closes sessions itself, and says where they work. */
const NOT_OFFERED = ["new", "resume", "in", "quit", "exit"];
/** Longer than any fence that a command's output is likely to hold. */
const FENCE = "``````";

export interface EditorSetup {
  client: AgentContext;
  project: Project;
  id: string;
  /** Where the session works. */
  cwd: string;
  /**
   * That client sends rules and buffers as plain text before the message, repeats a cancelled prompt among them,
   * and labels every choice "Accept".
   */
  isCodeCompanion: boolean;
  settings: ChatSettings;
  commandLine: CommandLine;
}

/** One of an editor's threads: a front to the chat that speaks in session updates. */
export class EditorChat {
  readonly #setup: EditorSetup;
  readonly #chat: Chat;
  #updates: EntryUpdates | undefined;
  #printing: ChatJob | undefined;
  #busy: Promise<unknown> = Promise.resolve();
  #session: Session | undefined;
  #questions = 0;
  #cancels = 0;
  #sent: readonly ContentBlock[] = [];
  readonly #cancelled = new Set<string>();

  constructor(setup: EditorSetup) {
    this.#setup = setup;
    const { project, settings, commandLine } = setup;
    const onEvent = (event: ChatEvent) => this.#follow(event);
    this.#chat = openChat(project, { ...settings, commandLine, attended: true, steersOthers: true, onEvent });
  }

  /** Sends the conversation so far, if `replay`, and says what can be chosen. */
  async open(replay: boolean): Promise<{ modes: SessionModeState; configOptions: SessionConfigOption[] }> {
    this.#session = await readChatSession(this.#setup.project, this.#chat.settings);
    if (this.#session) Object.assign(this.#chat.settings, keptChoices(this.#setup.project, this.#session));
    const entries = replay ? effectiveEntries(this.#session?.entries ?? []) : [];
    for (const entry of entries) this.#send(EntryUpdates.replay(entry, this.#setup.cwd));
    const availableModes = MODES.map((id) => ({ id, name: id, description: MODE_TEXTS[id] }));
    return { modes: { currentModeId: this.#mode, availableModes }, configOptions: await this.options() };
  }

  async offerCommands(): Promise<void> {
    const availableCommands = (await this.#chat.commands())
      .filter(({ name }) => !NOT_OFFERED.includes(name))
      .map(({ name, summary, usage }) => ({
        name,
        description: summary,
        input: usage ? { hint: usage } : null,
      }));
    this.#send([{ sessionUpdate: "available_commands_update", availableCommands }]);
  }

  /** A prompt that comes during a turn steers it, and ends with it. */
  async prompt(blocks: readonly ContentBlock[]): Promise<StopReason> {
    const [before, cancels] = [this.#busy, this.#cancels];
    const { cwd, isCodeCompanion } = this.#setup;
    const fresh = blocks.filter(
      (block, index) => index === blocks.length - 1 || !this.#cancelled.has(JSON.stringify(block)),
    );
    const submitted = this.#chat.submit(...readPrompt(fresh, cwd, isCodeCompanion));
    if (isCodeCompanion) this.#sent = blocks;
    this.#busy = Promise.all([before, submitted]).catch(() => {});
    const outcome = await submitted;
    if (outcome.kind === "steered") await before;
    await this.#tellState();
    if (cancels !== this.#cancels) return "cancelled";
    const reason = stopReasonOf(outcome);
    if (reason === "end_turn") this.#cancelled.clear();
    if (this.#sent === blocks) this.#sent = [];
    return reason;
  }

  cancel(): void {
    this.#cancels++;
    for (const block of this.#sent) this.#cancelled.add(JSON.stringify(block));
    this.#chat.takeBack();
    this.#chat.stop();
  }

  choose(option: string, value: unknown): void {
    const { settings } = this.#chat;
    const mode = MODES.find((known) => known === value);
    if (option === "mode" && mode) settings.mode = mode;
    else if (option === "model" && typeof value === "string") settings.model = value;
    else
      throw usageError("bad-choice", `${option} cannot be ${JSON.stringify(value)}`, "choose a listed value");
    if (this.#session) keepChoices(this.#setup.project, this.#session, settings);
  }

  async options(): Promise<SessionConfigOption[]> {
    const select = (id: "mode" | "model", currentValue: string, values: readonly string[]) => ({
      type: "select" as const,
      id,
      name: id,
      category: id,
      currentValue,
      options: [...new Set([...values, currentValue])].map((value) => ({ value, name: value })),
    });
    const modes = select("mode", this.#mode, MODES);
    // With no model set up, the first prompt says what to do.
    const speaker = await nextSpeaker(this.#setup.project, this.#chat.settings, this.#session).catch(
      () => {},
    );
    if (!speaker) return [modes];
    const models = listModels().flatMap(({ ref, available }) => (available ? ref : []));
    return [modes, select("model", speaker.model.ref, models)];
  }

  warn(message: string): void {
    this.#send(remark(`Warning: ${message}`));
  }

  async close(): Promise<void> {
    await this.#chat.close();
    this.#setup.project.close();
  }

  get #mode(): Mode {
    return this.#chat.settings.mode ?? (isPlanning(this.#session?.entries ?? []) ? "plan" : "chat");
  }

  #send(updates: readonly SessionUpdate[]): void {
    const { client, id: sessionId } = this.#setup;
    // The turn is recorded whether or not the editor is still there.
    for (const update of updates) client.notify("session/update", { sessionId, update }).catch(() => {});
  }

  #follow(event: ChatEvent): void {
    if (event.kind === "output") this.#print(event.job, event.text);
    if (event.kind === "ended") this.#end(event.job, event.outcome);
    if (event.kind !== "entry") return;
    this.#closeFence();
    if (event.event.kind === "begin") this.#updates = new EntryUpdates(event.entry, this.#setup.cwd);
    this.#send(this.#updates?.follow(event.event) ?? []);
    if (event.event.kind !== "question") return;
    const number = ++this.#questions;
    const { question, choices } = event.event;
    if (question) this.#ask(number, question, choices).catch((error) => this.warn(messageOf(error)));
  }

  #print(job: ChatJob, text: string): void {
    this.#send(chunk("agent_message_chunk", this.#printing ? text : `\n${FENCE}\n${text}`));
    this.#printing = job;
  }

  #closeFence(): void {
    if (this.#printing) this.#send(chunk("agent_message_chunk", `\n${FENCE}\n`));
    this.#printing = undefined;
  }

  #end(job: ChatJob, outcome: ChatOutcome): void {
    if (outcome.kind === "ran" && outcome.error) this.#print(job, toPlain(errorText(outcome.error)));
    if (outcome.kind === "ran" && outcome.request?.kind === "open") {
      // The editor knows this thread by its session's id.
      const { id, settings } = this.#setup;
      this.#chat.settings.session = this.#session ? id : settings.session;
      this.#print(job, "This thread stays in its session. Open another from the editor's list of sessions.");
    }
    this.#closeFence();
    if (outcome.kind === "sent" || outcome.kind === "broken") this.#send(this.#updates?.abandon() ?? []);
  }

  /** Anything but a choice of the person's refuses. */
  async #ask(number: number, question: string, choices: readonly string[] | undefined): Promise<void> {
    const { client, id: sessionId, isCodeCompanion } = this.#setup;
    const fallback = choices ? ANSWER_LATER : "block";
    const options: PermissionOption[] = choices
      ? [
          ...choices.map((name, index) => ({ optionId: `${index + 1}`, name, kind: "allow_once" as const })),
          { optionId: fallback, name: "Answer in a message", kind: "reject_once" },
        ]
      : PERMISSIONS;
    const waiting = this.#updates?.waitingCall;
    const content = [...(waiting?.content ?? []), ...verbatim(question)];
    const toolCall = { toolCallId: sessionId, ...waiting, content };
    const response =
      options.length > 1 && !(choices && isCodeCompanion)
        ? await client.request("session/request_permission", { sessionId, toolCall, options }).catch(() => {})
        : undefined;
    const chosen = response?.outcome.outcome === "selected" && response.outcome.optionId;
    // It may have been answered from a terminal meanwhile.
    if (number === this.#questions && !this.#chat.job?.signal.aborted)
      await this.#chat.answer(options.find(({ optionId }) => optionId === chosen)?.optionId ?? fallback);
  }

  async #tellState(): Promise<void> {
    this.#session = await readChatSession(this.#setup.project, this.#chat.settings).catch(
      () => this.#session,
    );
    this.#send([
      { sessionUpdate: "current_mode_update", currentModeId: this.#mode },
      { sessionUpdate: "config_option_update", configOptions: await this.options() },
    ]);
    if (!this.#session) return;
    keepChoices(this.#setup.project, this.#session, this.#chat.settings);
    this.#send([{ sessionUpdate: "session_info_update", title: this.#session.header.title }]);
    const { context, cost } = meterOf(this.#session.entries);
    const spent = cost && { amount: cost.dollars, currency: "USD" };
    if (context.window)
      this.#send([
        { sessionUpdate: "usage_update", used: context.tokens, size: context.window, cost: spent },
      ]);
  }
}

/** A turn that failed is an error, so that no editor shows it as an answer. */
function stopReasonOf(outcome: ChatOutcome): StopReason {
  if (outcome.kind === "ran" || outcome.kind === "steered") return "end_turn";
  const error = outcome.kind === "sent" ? outcome.result.error : outcome.error;
  if (error) throw error;
  return outcome.kind === "sent" && outcome.result.status === "completed" ? "end_turn" : "cancelled";
}
