import { EXIT, UserError } from "../../model/base/errors.js";
import type { Notice } from "../../model/base/notice.js";
import { oneLine } from "../../model/base/text.js";
import { trustBanner } from "../../model/extensions/trust.js";
import { type Entry, failedOutright, isPlanning, type SessionHeader } from "../../model/session/entry.js";
import { messageLines } from "../../render/terminal/entry-view.js";
import { wrap, wrapOutput } from "../../render/terminal/wrap.js";
import {
  bold,
  dim,
  joined,
  type Printable,
  Styled,
  styled,
  toAnsi,
  yellow,
} from "../../render/text/styled.js";
import { type Chat, openChat } from "../../runner/chat/chat.js";
import type { ChatEvent, ChatJob, ChatOutcome } from "../../runner/chat/chat-events.js";
import {
  type ChatSettings,
  draftWorktree,
  nextSpeaker,
  readChatSession,
  runsElsewhere,
} from "../../runner/chat/chat-session.js";
import { pendingTrust } from "../../runner/operations/trust.js";
import type { Speaker } from "../../runner/turn/agents/speaker.js";
import { type CommandRunner, capturedIo, lentIo } from "../io/chat-io.js";
import { errorText, type Io } from "../io/io.js";
import { openEditor } from "../io/open-programs.js";
import { OtherTurn } from "./other-turn.js";
import { Scrollback } from "./scrollback.js";
import type { Terminal } from "./terminal.js";

/** What the screen needs from whatever holds the keyboard. */
export interface ChatScreenHost {
  io: Io;
  terminal: Terminal;
  commands: CommandRunner;
  /** These were typed but not sent; they go back to the composer. */
  onReturned(messages: string[]): void;
  onOpened(entries: readonly Entry[]): void;
  /** The chat has moved to this session. True if another screen has it, and has taken this one's place. */
  onMoved(session: string): boolean;
  /** A turn or run of this chat has begun to wait for the person. */
  onWaiting(notice: Notice): void;
  onIdle(): void;
  onQuit(): void;
}

/** The terminal's front to the chat: prints what happens in it, and holds what the live region shows. */
export class ChatScreen {
  readonly chat: Chat;
  readonly scrollback: Scrollback;
  header: SessionHeader | undefined;
  /** Who answers next; undefined while no model is set up. */
  speaker: Speaker | undefined;
  untrusted = false;
  /** How the latest turn or command ended. */
  ending = "completed";
  /** Where the session will work, until it has begun. */
  draftWorktree: string | undefined;
  /** When the chat's job started, and what a slow step of it says that it is doing. */
  activity: { since: number; doing?: string } | undefined;
  otherTurn: OtherTurn | undefined;
  readonly #host: ChatScreenHost;
  /** The unfinished last line of each command that has printed anything, by its signal. */
  readonly #openLines = new WeakMap<AbortSignal, string>();

  constructor(project: Chat["project"], settings: ChatSettings, host: ChatScreenHost) {
    const { io, terminal, commands } = host;
    this.#host = host;
    this.scrollback = new Scrollback(terminal);
    const warn = (message: string) => this.warn(message);
    // The command line's own progress would be drawn across the composer.
    const progress = (doing?: string) => {
      if (this.activity) this.activity.doing = doing;
    };
    const notify = (notice: Notice) => {
      project.notify(notice);
      if (notice.event === "waiting") host.onWaiting(notice);
    };
    this.chat = openChat(
      { ...project, warn, progress, notify },
      {
        ...settings,
        steersOthers: true,
        onEvent: (event) => this.#follow(event),
        columns: () => io.columns,
        attended: true,
        person: {
          edit: (path) => terminal.lend(() => openEditor(path)),
          ask: (question, signal) => terminal.lend(() => io.ask(question, signal)),
        },
        commandLine: {
          ...commands,
          run: (args, call) => {
            if (!call.asks) return commands.execute(args, capturedIo(io, call));
            this.#openLines.set(call.signal, "");
            return terminal.lend(() =>
              commands.execute(
                args,
                lentIo(io, call.signal, (text) => this.#wrapped(text)),
              ),
            );
          },
        },
      },
    );
  }

  /** The turn that waits for an answer here, whichever process runs it. */
  get asking(): Pick<OtherTurn, "question" | "choices"> | undefined {
    const { question, choices } = this.otherTurn ?? this.chat.job ?? {};
    return question ? { question, choices } : undefined;
  }

  /** Shows the session that the settings name, or the start of a new one. */
  async open(): Promise<void> {
    const { project, settings } = this.chat;
    const header = (await readChatSession(project, settings))?.header;
    this.header = undefined;
    this.leaveOtherTurn();
    this.scrollback.forget();
    this.scrollback.print(this.#title(header));
    const problem = await this.#refresh();
    this.#host.onOpened(this.scrollback.entries);
    if (problem) this.report(problem);
    await this.#checkTrust();
    this.followOtherTurn();
  }

  /** Does nothing unless another process has begun a turn in this session. */
  followOtherTurn(): void {
    const { project } = this.chat;
    const session = this.header?.id;
    if (!session || this.otherTurn || this.scrollback.isLive || !runsElsewhere(project, session)) return;
    const turn = new OtherTurn(this.scrollback);
    this.otherTurn = turn;
    const follow = async () => {
      await this.#refresh();
      await turn.follow(project, session);
      if (this.otherTurn === turn) await this.#refresh();
    };
    void follow()
      .catch((error) => this.report(error))
      .finally(() => {
        if (this.otherTurn === turn) this.leaveOtherTurn();
        this.#host.terminal.redraw();
      });
  }

  leaveOtherTurn(): void {
    this.otherTurn?.leave();
    this.otherTurn = undefined;
  }

  /** Comes back to a session whose work went on out of sight. */
  reveal(): void {
    this.scrollback.reveal(this.#title(this.header));
  }

  #title(header: SessionHeader | undefined): Printable[] {
    const title = header
      ? styled`${bold(header.title)} ${dim(header.id)}`
      : styled`${bold("New session")} ${dim("· not saved until you send the first message")}`;
    return ["", ...wrap(title, this.#host.terminal.width)];
  }

  warn(message: string): void {
    this.#say(styled`${yellow("warning:")} ${message}`);
  }

  report(cause: unknown): void {
    const isMerged = cause instanceof UserError && cause.code === "session-merged";
    this.#say(errorText(isMerged ? new UserError(cause.code, cause.message, "type /new") : cause));
  }

  #follow(event: ChatEvent): void | Promise<void> {
    switch (event.kind) {
      case "started":
        return this.#begin(event.job);
      case "output":
        return this.#print(event.job, event.styled);
      case "entry":
        this.leaveOtherTurn();
        if (event.event.kind === "begin") this.header = event.event.header ?? this.header;
        return this.scrollback.apply(event.event, event.entry);
      case "ended":
        return this.#end(event.job, event.outcome).catch((error) => this.report(error));
      case "returned":
        if (event.error instanceof UserError) {
          const { code, message } = event.error;
          this.report(new UserError(code, message, "wait for it, or press Esc to stop it"));
        }
        return this.#host.onReturned(event.texts);
      case "idle":
        this.activity = undefined;
        return this.#host.onIdle();
    }
  }

  async #begin(job: ChatJob): Promise<void> {
    if (job === this.chat.job) {
      this.activity = { since: Date.now() };
      // Another process may have added to the session meanwhile.
      await this.#refresh().catch(() => {});
    }
    if (job.slash) this.scrollback.print(["", ...messageLines(job.text, this.#host.terminal.width)]);
  }

  async #end(job: ChatJob, outcome: ChatOutcome): Promise<void> {
    const aside = job !== this.chat.job;
    if (!aside) this.ending = endingOf(outcome);
    if (outcome.kind === "ran") {
      const { error, request } = outcome;
      if (error) this.#print(job, styled`${errorText(error)}\n`);
      const openLine = this.#openLines.get(job.signal);
      if (openLine) this.#print(job, "\n");
      if (openLine === undefined && !request) this.scrollback.print([dim("Nothing to show.")]);
      if (request?.kind === "quit") return this.#host.onQuit();
      if (request && typeof request.session === "string" && this.#host.onMoved(request.session)) return;
      if (request) return this.open();
      if (aside) return;
      // The command has said what a marker would.
      await this.#refresh((entry) => entry.kind === "turn" || entry.kind === "shell");
      return this.#checkTrust();
    }
    if (outcome.kind === "steered") {
      if (outcome.elsewhere)
        this.#say(dim(`The turn gets “${oneLine(job.text, 30)}” after its current calls.`));
      return;
    }
    if (aside && outcome.kind === "unsent") return this.report(outcome.error);
    if (!this.otherTurn) this.scrollback.end();
    if (outcome.kind !== "sent") this.report(outcome.error);
    else if (outcome.result.error) {
      const again = failedOutright(outcome.result.entry) ? "; /retry sends it again" : "";
      this.scrollback.print(
        wrap(dim(`hint: ${outcome.result.error.hint}${again}`), this.#host.terminal.width),
      );
    }
    await this.#refresh();
    if (
      outcome.kind === "sent" &&
      outcome.result.status === "completed" &&
      isPlanning(this.scrollback.entries)
    )
      this.#say(dim("/accept carries the plan out, and a message revises it."));
  }

  /** A command's output joins the scrollback a whole line at a time. */
  #print({ signal }: ChatJob, text: Printable): void {
    if (toAnsi(text) === "") return;
    const lines = ((this.#openLines.get(signal) ?? "") + toAnsi(text)).split("\n");
    let openLine = lines.pop() ?? "";
    // A style that is closed after the last newline belongs to the line before.
    if (lines.length > 0 && /^(\p{Cc}\[\d+m)+$/u.test(openLine)) {
      lines[lines.length - 1] += openLine;
      openLine = "";
    }
    this.#openLines.set(signal, openLine);
    const { width } = this.#host.terminal;
    this.scrollback.print(lines.flatMap((line) => wrapOutput(new Styled(line), width)));
  }

  #wrapped(text: Printable): Styled {
    const { width } = this.#host.terminal;
    return joined(
      toAnsi(text)
        .split("\n")
        .flatMap((line) => wrapOutput(new Styled(line), width)),
      "\n",
    );
  }

  /** Reads the session again. Returns why nobody can answer, if so. */
  async #refresh(wanted?: (entry: Entry) => boolean): Promise<unknown> {
    const { project, settings } = this.chat;
    const session = await readChatSession({ ...project, warn() {} }, settings);
    this.header = session?.header;
    if (session) await this.scrollback.catchUp(session.entries, wanted);
    try {
      const { session: target } = settings;
      this.draftWorktree = typeof target === "string" ? undefined : draftWorktree(project, target);
      this.speaker = await nextSpeaker(project, settings, session);
      return undefined;
    } catch (problem) {
      this.speaker = undefined;
      return problem;
    }
  }

  async #checkTrust(): Promise<void> {
    const items = await pendingTrust(this.chat.project);
    if (items.length > 0 && !this.untrusted)
      this.#say(styled`${yellow("untrusted:")} ${trustBanner(items)}. Type /trust to read and decide.`);
    this.untrusted = items.length > 0;
  }

  #say(text: Printable): void {
    this.scrollback.print(["", ...wrap(text, this.#host.terminal.width)]);
  }
}

function endingOf(outcome: ChatOutcome): string {
  if (outcome.kind === "sent") return outcome.result.status;
  if (outcome.kind !== "ran") return "failed";
  if (outcome.exitCode === EXIT.waiting) return "waiting";
  return outcome.exitCode === EXIT.done ? "completed" : "failed";
}
