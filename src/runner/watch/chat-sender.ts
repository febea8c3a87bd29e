import { basename } from "node:path";
import { DESK } from "../../gitstore/config/desk-folder.js";
import { findId } from "../../gitstore/live/find-id.js";
import { readLiveSession, readSession } from "../../gitstore/sessions/read-session.js";
import { EXIT, usageError } from "../../model/base/errors.js";
import { CappedText, LIMITS } from "../../model/base/limits.js";
import { oneLine } from "../../model/base/text.js";
import {
  assertNoStrayFrontMatter,
  type ChatFileSettings,
  formatChatHead,
  parseChatHead,
} from "../../model/session/chat-settings.js";
import { type ChatFileState, type QueuedMessage, withReturned } from "../../model/session/chat-state.js";
import { holdsReceipt } from "../../model/session/entry.js";
import { EntryProgress } from "../../model/session/live-entry.js";
import type { ChatFileNotice, ChatView } from "../../render/markdown/chat-file.js";
import { type Chat, openChat } from "../chat/chat.js";
import type { ChatEvent, ChatJob, ChatOutcome } from "../chat/chat-events.js";
import { sessionExists } from "../chat/chat-session.js";
import { errorNotice, type Notices, openChatFile } from "./chat-document.js";
import type { WatchContext } from "./watch-context.js";

/** What a sender needs of the chat file that it sends for. */
export interface SendingFile {
  readonly context: WatchContext;
  readonly file: string;
  readonly state: ChatFileState;
  readonly session: string | undefined;
  readonly notices: Notices;
  live: ChatView["live"];
  update(change: Partial<ChatFileState>): void;
  noticeSave(): void;
  refresh(): void;
  report(error: unknown, title: string): void;
}

/** A message that the chat has been handed and has not finished with. */
interface Delivery {
  message: QueuedMessage;
  /** Set once it has started as a slash command. `settings` is how they stood then, as JSON. */
  command?: { notice: ChatFileNotice; output: CappedText; began: string; settings: string };
}

/**
 * A chat file's front to the chat. It keeps the file's stored queue and settings in step with the chat's work, so
 * that each message is sent once whenever the process dies, and shows what commands print as notices.
 */
export class ChatSender {
  readonly #file: SendingFile;
  readonly #chat: Chat;
  /** By receipt. */
  readonly #inHand = new Map<string | undefined, Delivery>();
  #progress: EntryProgress | undefined;
  #handing: Promise<unknown> = Promise.resolve();

  constructor(file: SendingFile) {
    const { project, signal, commandLine } = file.context;
    this.#file = file;
    this.#chat = openChat(project, {
      signal,
      commandLine,
      unattended: true,
      steersOthers: true,
      attended: true,
      onEvent: (event) => this.#follow(event),
    });
  }

  get busy(): boolean {
    return this.#inHand.size > 0;
  }

  /** Hands the chat, in order, whatever is new in the stored queue or was left there by an earlier watcher. */
  sendQueued(): void {
    const { context, state, file } = this.#file;
    for (const message of state.queue) {
      if (this.#inHand.has(message.receipt)) continue;
      this.#inHand.set(message.receipt, { message });
      const checked = this.#handing.then(() => this.#wasSent(message));
      context.track(this.#deliver(message, checked), file);
      this.#handing = checked.catch(() => {});
    }
  }

  /** A copy of what the chat's next message goes with. Front matter that names a session binds the chat to it. */
  async settings(): Promise<ChatFileSettings> {
    const { state, file, context } = this.#file;
    const settings = parseChatHead(file, state.head);
    const bound = state.settings?.session;
    if (bound && bound === settings.session) return { ...state.settings, ...settings };
    if (bound) {
      const hint = `put back \`session: ${bound}\`; /resume ID opens another session`;
      throw usageError("invalid-file", `${file} cannot change its session`, hint);
    }
    if (typeof settings.session !== "string") return settings;
    const session = await findId(context.project, "sessions", settings.session);
    this.#file.update({ settings: { ...settings, session } });
    return { ...settings, session };
  }

  async #deliver(message: QueuedMessage, wasSent: Promise<boolean>): Promise<void> {
    try {
      if (await wasSent) return;
      const { kind } = await this.#chat.submit(message.text, {
        receipt: message.receipt,
        later: this.#hasChoices(),
      });
      // A /stop that ends the chat's own commands has no events.
      if (kind === "ran" && this.#isQueued(message)) this.#dequeue(message);
    } catch (error) {
      this.#fail(message, error);
    } finally {
      this.#inHand.delete(message.receipt);
      // The file may have been deleted meanwhile.
      this.#file.noticeSave();
      this.#file.refresh();
    }
  }

  /** Whether the front matter asks for what only a new turn can have. */
  #hasChoices(): boolean {
    return /^(agent|model|mode):[ \t]*\S/m.test(this.#file.state.head);
  }

  async #wasSent(message: QueuedMessage): Promise<boolean> {
    const { project } = this.#file.context;
    const { sendingTo: id, receipt } = message;
    if (!id || !(await sessionExists(project, id))) return false;
    const entries = [
      readLiveSession(project.repo, id).progress?.finished(),
      ...(await readSession(project, id)).entries,
    ];
    if (!entries.some((entry) => entry && holdsReceipt(entry, receipt))) return false;
    this.#dequeue(message, { session: id, reasoning: (await this.settings()).reasoning });
    return true;
  }

  #follow(event: ChatEvent): unknown {
    const delivery = "job" in event && this.#inHand.get(event.job.receipt);
    if (!delivery) return;
    const file = this.#file;
    switch (event.kind) {
      case "started":
        return this.#begin(delivery, event.job);
      case "output":
        return this.#print(delivery, event.text);
      case "sending":
        if (typeof event.job.settings.session !== "string") assertNoStrayFrontMatter(event.job.text);
        return this.#markSending(delivery, event.session);
      case "entry":
        if (event.event.kind === "begin")
          this.#dequeue(delivery.message, { ...event.job.settings, session: event.session });
        if (event.event.kind === "begin") this.#progress = new EntryProgress(event.entry);
        else this.#progress?.apply(event.event);
        file.live = this.#progress;
        return file.refresh();
      case "ended":
        return this.#end(delivery, event.job, event.outcome);
    }
  }

  async #begin(delivery: Delivery, job: ChatJob): Promise<void> {
    const { context, file, notices } = this.#file;
    job.settings = await this.settings();
    const redactor = await context.project.redactor();
    context.emit({ kind: "sent", file, summary: oneLine(redactor.redact(job.text.slice(0, 20_000))) });
    if (!job.slash) return;
    // A command leaves no receipt, so it leaves the queue first: after a crash it has run once or not at all.
    this.#dequeue(delivery.message);
    delivery.command = {
      notice: { title: oneLine(job.text, 100), text: "", running: true },
      output: new CappedText(LIMITS.message),
      began: new Date().toISOString(),
      settings: JSON.stringify(job.settings),
    };
    notices.add(delivery.command.notice);
  }

  #print({ command }: Delivery, text: string): void {
    if (!command) return;
    command.output.append(text);
    command.notice.text = command.output.toString();
    this.#file.refresh();
  }

  /** A command that stands for a message goes back in the queue as one. */
  #markSending({ message, command }: Delivery, sendingTo: string): void {
    if (command) command.notice.running = false;
    this.#file.update({ queue: [{ ...message, sendingTo }, ...this.#queueWithout(message)] });
    this.#file.notices.clearFinished();
  }

  async #end(delivery: Delivery, job: ChatJob, outcome: ChatOutcome): Promise<void> {
    const file = this.#file;
    if (delivery.command) delivery.command.notice.running = false;
    if (outcome.kind === "ran") return this.#endCommand(delivery, job, outcome);
    if (outcome.kind === "steered") return this.#dequeue(delivery.message);
    if (job === this.#chat.job) file.live = undefined;
    if (outcome.kind === "sent") {
      const { session, status, error } = outcome.result;
      if (error) file.report(error, "What to do");
      file.context.emit({ kind: "answered", file: file.file, session, status });
    } else if (outcome.error) this.#fail(delivery.message, outcome.error);
  }

  async #endCommand(delivery: Delivery, job: ChatJob, outcome: ChatOutcome & { kind: "ran" }): Promise<void> {
    const { command, message } = delivery;
    if (!command) return;
    const file = this.#file;
    const { error, exitCode, request } = outcome;
    if (error) this.#print(delivery, `${errorNotice(error)}\n`);
    if (JSON.stringify(job.settings) !== command.settings) this.#keepSettings(job.settings);
    if (request?.kind === "quit")
      this.#print(delivery, "A chat file needs no leaving: close it, or delete it.\n");
    if (request?.kind === "open") {
      const path = await openChatFile(file.context.project, request.session);
      this.#print(delivery, `Open ${DESK}/chat/${basename(path)}\n`);
    }
    // The heading shows a short command whole. More than that may be a message that only looked like one.
    if (exitCode === EXIT.usage && command.notice.title !== message.text.trim())
      file.update(withReturned(file.state, message));
    if (
      job.slash?.command.alongside &&
      job.slash.timing === "queued" &&
      (await this.#becameEntry(command.notice.text, command.began))
    )
      file.notices.withdraw(command.notice);
    file.context.emit({ kind: "command", file: file.file, exitCode });
  }

  #keepSettings({ session, ...choices }: ChatFileSettings): void {
    if (typeof session === "string") this.#file.update({ settings: { ...choices, session } });
    else this.#file.update({ head: formatChatHead({ ...choices, session }) });
  }

  /** Whether the transcript now says how the run in this output went. */
  async #becameEntry(output: string, since: string): Promise<boolean> {
    const { session, context } = this.#file;
    const { entries } = session ? await readSession(context.project, session) : { entries: [] };
    return entries.some(
      (entry) => entry.kind === "run" && entry.started >= since && output.includes(entry.run),
    );
  }

  #fail(message: QueuedMessage, error: unknown): void {
    const unsent = this.#isQueued(message);
    if (unsent) this.#file.update(withReturned(this.#file.state, message));
    this.#file.report(error, unsent ? "Not sent" : "Failed");
  }

  #isQueued({ receipt }: QueuedMessage): boolean {
    return this.#file.state.queue.some((item) => item.receipt === receipt);
  }

  #queueWithout({ receipt }: QueuedMessage): QueuedMessage[] {
    return this.#file.state.queue.filter((item) => item.receipt !== receipt);
  }

  #dequeue(message: QueuedMessage, settings?: ChatFileSettings & { session: string }): void {
    this.#file.update({ queue: this.#queueWithout(message), ...(settings && { settings }) });
  }
}
