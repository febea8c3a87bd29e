import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf } from "../../model/base/errors.js";
import { plural } from "../../model/base/text.js";
import { REASONING_LEVELS } from "../../model/session/session.js";
import { definitionRows } from "../../render/terminal/wrap.js";
import { cyan, dim, type Styled } from "../../render/text/styled.js";
import type { Chat } from "../../runner/chat/chat.js";
import { type ChatSettings, findChatSession, latestEntries } from "../../runner/chat/chat-session.js";
import { mentionablePaths } from "../../runner/chat/mentions.js";
import { answerTo } from "../../runner/chat/typed-text.js";
import { keepLeftOver } from "../../runner/chat/unsent.js";
import { keepMcpConnections } from "../../runner/turn/mcp/connection.js";
import type { CommandRunner } from "../io/chat-io.js";
import { EXIT, type Io } from "../io/io.js";
import { openEditor } from "../io/open-programs.js";
import type { ChatScreen, ChatScreenHost } from "./chat-screen.js";
import { Completions } from "./completions.js";
import { frameOf, PROMPT_WIDTH } from "./frame.js";
import type { KeyInput } from "./key-reader.js";
import { Prompt } from "./prompt.js";
import { Screens } from "./screens.js";
import { type LiveFrame, Terminal, type TerminalClient } from "./terminal.js";

/** Runs the terminal chat until the person leaves it. */
export async function openTerminalChat(given: ChatSettings, io: Io, commands: CommandRunner): Promise<void> {
  const project = await io.project();
  const session = await findChatSession(project, given.session);

  const terminal = new Terminal();
  let quit = () => {};
  const left = new Promise<void>((resolve) => {
    quit = resolve;
  });
  let leaving = false;
  // Asked to leave again while a turn is slow to stop, it goes at once; the journal has everything.
  const onQuit = () => (leaving ? process.exit(EXIT.stopped) : quit());
  const window = new ChatWindow(project, { ...given, session }, { io, terminal, commands, onQuit });
  const { screens, prompt } = window;
  // Ctrl-C is a signal only while the terminal is lent out.
  const stop = () => window.chat.stop();
  const end = () => {
    io.exitCode = EXIT.stopped;
    quit();
  };
  process.on("SIGINT", stop).on("SIGTERM", end).on("SIGHUP", end);
  process.stdin.on("error", end);
  const releaseServers = keepMcpConnections();
  try {
    await screens.shown.open();
    terminal.start(window);
    screens.watchOthers().catch((error) => screens.shown.report(error));
    if (typeof session !== "string") prompt.history.learn(await latestEntries(project));
    await left;
    leaving = true;
    // Kept first, because a terminal that has closed may not wait for the turn to stop.
    const chats = screens.all.map(({ chat }) => chat);
    const notes = chats.flatMap((chat) =>
      [...chat.takeBack(), chat === window.chat ? prompt.composer.message : ""]
        .filter((message) => message.trim())
        .map((message) => keepLeftOver(message, chat.settings)),
    );
    prompt.show("");
    await screens.close();
    terminal.stop();
    for (const note of notes) io.err(dim(`${note}\n`));
    for (const { settings } of chats)
      if (typeof settings.session === "string")
        io.err(dim(`\nContinue with: skein chat -s ${settings.session}\n`));
  } finally {
    releaseServers();
    terminal.stop();
    process.off("SIGINT", stop).off("SIGTERM", end).off("SIGHUP", end);
  }
}

const LEAVE_NOTICE = "Press Ctrl-C again to leave";

/** Joins the keyboard, the prompt and the chat. */
class ChatWindow implements TerminalClient {
  readonly screens: Screens;
  readonly prompt: Prompt;
  readonly #terminal: Terminal;
  readonly #leave: () => void;
  /** The work out of sight that the person knows leaving would stop. */
  readonly #warnedOf = new WeakSet<ChatScreen>();
  #notice: string | undefined;

  constructor(
    project: Chat["project"],
    settings: ChatSettings,
    host: Pick<ChatScreenHost, "io" | "terminal" | "commands" | "onQuit">,
  ) {
    const { terminal } = host;
    this.#terminal = terminal;
    this.#leave = host.onQuit;
    const completions = new Completions({
      commands: () => this.chat.commands(),
      choices: async (command) => (await command.choices?.(this.chat.project, this.chat.settings)) ?? [],
      files: () => mentionablePaths(this.chat.project, this.chat.settings.session),
      onLoaded: () => terminal.redraw(),
    });
    const prompt = new Prompt(completions);
    this.prompt = prompt;
    this.screens = new Screens(project, settings, {
      ...host,
      onQuit: () => this.#quit(),
      onReturned: (messages) => this.#takeBack(messages),
      onOpened: (entries) => prompt.history.learn(entries),
      onIdle() {
        completions.forget();
        terminal.redraw();
      },
    });
  }

  get screen(): ChatScreen {
    return this.screens.shown;
  }

  get chat(): Chat {
    return this.screen.chat;
  }

  frame(): LiveFrame {
    const { width, height } = this.#terminal;
    return frameOf({
      screen: this.screen,
      outOfSight: this.screens.outOfSight,
      prompt: this.prompt,
      notice: this.#notice,
      width,
      height,
      now: Date.now(),
    });
  }

  onInput(input: KeyInput): void {
    const warned = this.#notice === LEAVE_NOTICE;
    this.#notice = undefined;
    if (input.kind === "key") this.#press(input.name, warned);
    else if (input.kind === "text") this.prompt.edit((composer) => composer.insert(input.text));
    else {
      this.prompt.edit((composer) => composer.paste(input.text));
      if (input.cut) this.screen.warn("the paste is too long for one message; its middle is left out");
    }
  }

  #press(key: string, warned: boolean): void {
    const { chat, prompt } = this;
    const empty = prompt.composer.text === "";
    if (key === "escape") {
      if (!prompt.dismiss()) chat.stop();
    } else if (key === "ctrl+c") this.#interrupt(warned);
    else if (key === "ctrl+d" && empty) this.#quit();
    else if (key === "up" && empty && chat.queued.length > 0) this.#takeBack(chat.takeBack(1));
    else if (key === "shift+tab") {
      const { reasoning } = chat.settings;
      chat.settings.reasoning = REASONING_LEVELS[reasoning ? REASONING_LEVELS.indexOf(reasoning) + 1 : 0];
    } else if (key === "ctrl+o") void chat.submit("/steps");
    else if (key === "ctrl+q") this.#submit(empty ? undefined : prompt.composer.message, true);
    else if (key === "ctrl+l") this.#terminal.clear();
    else if (key === "ctrl+g") this.#edit();
    else if (key === "ctrl+z") this.#suspend();
    else this.#submit(prompt.press(key, this.#terminal.width - PROMPT_WIDTH));
  }

  #submit(message: string | undefined, later?: true): void {
    if (message === undefined) return;
    this.prompt.show("");
    if (message === "?") this.screen.scrollback.print(["", ...keyHelp(this.#terminal.width)]);
    else {
      const answer = answerTo(this.screen.asking, message);
      if (answer) this.chat.answer(answer).catch((error) => this.screen.report(error));
      else void this.screens.submit(message, later);
      if (!this.screen.asking) this.prompt.history.add(message);
    }
  }

  #quit(): void {
    const hidden = [...this.screens.hidden];
    const sessions = plural(hidden.length, "other session");
    if (hidden.every((screen) => this.#warnedOf.has(screen))) this.#leave();
    else this.screen.warn(`leaving stops the work in ${sessions}; ask again to leave`);
    for (const screen of hidden) this.#warnedOf.add(screen);
  }

  #interrupt(warned: boolean): void {
    const { chat, prompt } = this;
    if (chat.job && !chat.job.signal.aborted) chat.stop();
    else if (warned) this.#quit();
    else if (prompt.composer.text) {
      prompt.history.add(prompt.composer.message);
      prompt.show("");
    } else if (!prompt.dismiss()) this.#notice = LEAVE_NOTICE;
  }

  /** Several messages become one text, in which a command would be read as a message or worse, so they stay apart. */
  #takeBack(messages: readonly string[]): void {
    if (messages.length === 0) return;
    const { composer, history } = this.prompt;
    const all = [...messages, composer.message].filter(Boolean);
    const joinable = all.every((message) => !/^\s*[!/]/.test(message));
    const [first = "", ...others] = joinable ? [all.join("\n\n")] : all;
    for (const message of others) history.add(message);
    this.prompt.show(first);
    if (others.length > 0) this.#notice = "What else you had typed was not sent; Up brings it back";
    this.#terminal.redraw();
  }

  #edit(): void {
    const { prompt } = this;
    this.#terminal
      .lend(async () => prompt.show(await editInEditor(prompt.composer.message)))
      .catch((error) => this.screen.warn(messageOf(error)));
  }

  #suspend(): void {
    // The signal stops the whole job here, as the terminal's own Ctrl-Z would, and `fg` carries on from here.
    void this.#terminal.lend(async () => process.kill(0, "SIGTSTP"));
  }
}

const KEYS = {
  Enter: "Send; during a turn, steer it after the current calls",
  "Ctrl-Q": "Queue the message for after the turn",
  "Ctrl-J": "New line (also Alt-Enter, or \\ then Enter)",
  Esc: "Stop the turn or command; close a menu",
  "Ctrl-C": "Stop, or clear the message; twice to leave",
  Tab: "Complete a /command or @file",
  "Up, Down": "Earlier messages; take back a queued one",
  "Ctrl-R": "Search earlier messages",
  "Shift-Tab": "Change the reasoning level",
  "Ctrl-O": "Unfold the steps of the running or last turn",
  "Ctrl-G": "Write the message in $EDITOR",
  "Ctrl-_": "Undo; Ctrl-A, E, K, U, W and Y edit as in a shell",
  "Ctrl-D": "Leave",
};

function keyHelp(width: number): Styled[] {
  const rows = definitionRows(
    Object.entries(KEYS).map(([key, meaning]) => [cyan(key), meaning]),
    width,
  );
  return [...rows, dim("/help lists the commands.")];
}

/** The message as the person's editor left it. If the editor fails, the file stays and the error names it. */
async function editInEditor(message: string): Promise<string> {
  const folder = mkdtempSync(join(tmpdir(), "skein-message-"));
  const path = join(folder, "message.md");
  writeFileSync(path, message);
  await openEditor(path);
  const edited = existsSync(path) ? readFileSync(path, "utf8") : message;
  rmSync(folder, { recursive: true, force: true });
  return edited.replaceAll("\r\n", "\n").trimEnd();
}
