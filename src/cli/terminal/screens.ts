import { setTimeout as sleep } from "node:timers/promises";
import { oneLine } from "../../model/base/text.js";
import { flow, wrap } from "../../render/terminal/wrap.js";
import { dim, yellow } from "../../render/text/styled.js";
import type { Chat } from "../../runner/chat/chat.js";
import {
  type ChatSettings,
  leaveUnread,
  questionsElsewhere,
  sessionTitle,
} from "../../runner/chat/chat-session.js";
import { parseSlash } from "../../runner/chat/typed-text.js";
import { keepLeftOver } from "../../runner/chat/unsent.js";
import { ChatScreen, type ChatScreenHost } from "./chat-screen.js";

export type ScreensHost = Omit<ChatScreenHost, "onMoved" | "onWaiting">;

const LOOK_MS = 1000;
/** After taking a millisecond, a look at other processes rests for this many. */
const REST = 50;

/** The session in view, and those that the person has left while they were still at work. Each has its own chat. */
export class Screens {
  shown: ChatScreen;
  readonly hidden = new Set<ChatScreen>();
  /** What the turns of other processes are asking, by session. */
  #asked = new Map<string, string>();
  readonly #leaving = new AbortController();
  readonly #project: Chat["project"];
  readonly #host: ScreensHost;
  readonly #closing: Promise<void>[] = [];

  constructor(project: Chat["project"], settings: ChatSettings, host: ScreensHost) {
    this.#project = project;
    this.#host = host;
    this.shown = this.#create(settings);
  }

  get all(): ChatScreen[] {
    return [this.shown, ...this.hidden];
  }

  /** How many sessions out of sight wait for the person, and how many of this chat's are at work. */
  get outOfSight(): { waiting: number; running: number } {
    const asking = [...this.hidden].filter((screen) => screen.asking).length;
    const elsewhere = [...this.#asked.keys()].filter((id) => id !== this.shown.header?.id).length;
    return { waiting: asking + elsewhere, running: this.hidden.size - asking };
  }

  /** Until it closes, tells of the questions that other processes ask, and shows what they do in the session in view. */
  async watchOthers(): Promise<void> {
    const { signal } = this.#leaving;
    while (!signal.aborted) {
      const began = performance.now();
      const before = this.#asked;
      this.#asked = questionsElsewhere(this.#project);
      this.shown.followOtherTurn();
      const rest = Math.max(LOOK_MS, REST * (performance.now() - began));
      if (before.size !== this.#asked.size) this.#host.terminal.redraw();
      for (const [id, question] of this.#asked) {
        if (before.get(id) === question || id === this.shown.header?.id) continue;
        const title = await sessionTitle(this.#project, id).catch(() => id);
        this.#announce(title, `asks: ${oneLine(question, 100)}`, `/resume ${id}`);
      }
      await sleep(rest, undefined, { signal }).catch(() => {});
    }
  }

  /** `/new` and `/resume` go to a new chat while this one is busy, as does all that is typed after them. */
  async submit(text: string, later?: true): Promise<void> {
    const left = this.shown;
    if (later || !/^(new|resume)$/i.test(parseSlash(text)?.name ?? "") || !mayTakeLong(left))
      return void left.chat.submit(text, { later });
    const { speaker, chat } = left;
    const next = this.#create({ ...chat.settings, agent: speaker?.agent.name, model: speaker?.model.ref });
    this.#tell(left, "carries on meanwhile");
    left.scrollback.hidden = true;
    this.hidden.add(left);
    this.shown = next;
    // The new chat starts out in the same session, so that /new can take over its agent and model.
    next.scrollback.skip(left.scrollback);
    const outcome = await next.chat.submit(text);
    if (outcome.kind === "ran" && !outcome.request && this.hidden.has(left)) this.#goBack(left);
  }

  /** Stops all work, and resolves when it has been recorded. */
  async close(): Promise<void> {
    this.#leaving.abort();
    for (const screen of this.all) screen.leaveOtherTurn();
    await Promise.all([...this.all.map(({ chat }) => chat.close()), ...this.#closing]);
  }

  #create(settings: ChatSettings): ChatScreen {
    const host = this.#host;
    const screen: ChatScreen = new ChatScreen(this.#project, settings, {
      ...host,
      onReturned: (messages) => {
        if (screen === this.shown) return host.onReturned(messages);
        for (const message of messages) this.shown.warn(keepLeftOver(message, screen.chat.settings));
      },
      onMoved: (session) => {
        const other = [...this.hidden].find(({ chat }) => chat.settings.session === session);
        if (!other || screen !== this.shown) return false;
        this.#goBack(other);
        return true;
      },
      onWaiting: ({ kind, id, title, message, command }) => {
        if (screen === this.shown) return;
        const next = kind === "run" ? command.replace("skein ", "/") : `/resume ${id}`;
        this.#announce(title, `asks: ${oneLine(message, 100)}`, next);
      },
      onIdle: () => {
        if (this.hidden.delete(screen)) {
          leaveUnread(this.#project, screen.chat.settings);
          // A run has said what it waits for.
          if (screen.ending !== "waiting")
            this.#tell(screen, screen.ending === "completed" ? "is done" : `ended: ${screen.ending}`);
          this.#close(screen);
        }
        host.onIdle();
      },
    });
    return screen;
  }

  /** The chat in view only led here, so it hands over what was typed meanwhile and leaves without a trace. */
  #goBack(screen: ChatScreen): void {
    const { chat, scrollback } = this.shown;
    const typed = chat.takeBack();
    scrollback.hidden = true;
    chat.settings.session = {};
    this.#close(this.shown);
    this.hidden.delete(screen);
    this.shown = screen;
    screen.reveal();
    for (const text of typed) void this.submit(text);
  }

  #close(screen: ChatScreen): void {
    screen.leaveOtherTurn();
    this.#closing.push(screen.chat.close().catch((error) => this.shown.report(error)));
  }

  #tell({ header, chat }: ChatScreen, news: string): void {
    this.#announce(header?.title ?? chat.job?.text ?? "", news, header && `/resume ${header.id}`);
  }

  #announce(title: string, news: string, next: string | undefined): void {
    const { terminal } = this.#host;
    const rows = wrap(yellow(`“${oneLine(title, 30)}” ${news}`), terminal.width);
    const last = flow([...rows.splice(-1), ...(next ? [dim(next)] : [])], dim(" · "), terminal.width);
    this.shown.scrollback.tail();
    terminal.print(["", ...rows, ...last]);
  }
}

/** A turn, a shell command or a run. Any other command is soon over, and what follows may count on it. */
function mayTakeLong({ chat: { job }, scrollback }: ChatScreen): boolean {
  if (!job) return false;
  const name = parseSlash(job.text)?.name.toLowerCase();
  return scrollback.isLive || name === undefined || name === "run";
}
