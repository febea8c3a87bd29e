import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../model/base/errors.js";
import type { ProjectStatus, StatusItem } from "../../model/run/overview.js";
import { patchView } from "../../render/terminal/change-view.js";
import { type StatusBlock, type StatusSubject, statusBlocks } from "../../render/terminal/status-view.js";
import { widthOf } from "../../render/terminal/width.js";
import { fit, flow, hang, wrap, wrapOutput } from "../../render/terminal/wrap.js";
import { bold, cyan, dim, red, Styled, styled, toAnsi, yellow } from "../../render/text/styled.js";
import { openProject } from "../../runner/operations/open.js";
import { openWorkspace } from "../../runner/operations/open-workspace.js";
import type { Project } from "../../runner/operations/project.js";
import { StatusFeed } from "../../runner/operations/status/read-status.js";
import type { Io } from "../io/io.js";
import { Composer, layOut, positionOf } from "./composer.js";
import type { KeyInput } from "./key-reader.js";
import { actionsFor, runAction, type StatusAction } from "./status-actions.js";
import { type LiveFrame, Terminal, type TerminalClient } from "./terminal.js";

const JOIN_MS = 2000;

/** Shows the status until the person leaves. Whatever runs goes on. */
export async function watchStatus(io: Io, { all }: { all?: boolean }): Promise<void> {
  const screen = new StatusScreen(all);
  const warn = (message: string) => screen.warn(message);
  const seen = new Set<string>();
  const projects = all
    ? await openWorkspace({ warn }, seen)
    : [await openProject(io.cwd, { onWarning: warn })];
  const following = projects.map((project) => screen.follow(project));
  // While a command has the terminal, Ctrl-C is meant for that one.
  const ignore = () => {};
  process.on("SIGINT", ignore).on("SIGTERM", screen.leave).on("SIGHUP", screen.leave);
  screen.start();
  try {
    // A project joins the workspace when it is first used, which may be while this is open.
    while (await sleep(JOIN_MS, true, { signal: screen.left }).catch(() => false))
      for (const project of all ? await openWorkspace({ warn }, seen) : [])
        following.push(screen.follow(project));
  } finally {
    screen.stop();
    await Promise.all(following);
    process.off("SIGINT", ignore).off("SIGTERM", screen.leave).off("SIGHUP", screen.leave);
  }
}

type Choice = StatusBlock & { subject: StatusSubject };

type Mode =
  | { kind: "list" }
  | { kind: "prompt"; choice: Choice; action: StatusAction; composer: Composer }
  | { kind: "page"; title: string; lines: Styled[]; exact: boolean; top: number };

const LIST: Mode = { kind: "list" };
const NOTE_ROWS = 5;
const MOVES: Record<string, number> = { up: -1, k: -1, "ctrl+p": -1, down: 1, j: 1, "ctrl+n": 1 };
const PAGES: Record<string, number> = { pageup: -1, b: -1, pagedown: 1, " ": 1 };
const ENDS: Record<string, number> = { home: -Infinity, g: -Infinity, end: Infinity, G: Infinity };
const LEAVING = ["q", "escape", "ctrl+c", "ctrl+d"];

const clamp = (value: number, most: number) => Math.max(0, Math.min(value, most));

/** It stays the same as a session moves from list to list, so that the selection follows. */
const ownerOf = ({ path, subject }: Choice) =>
  `${path} ${subject.kind} ${subject.kind === "change" ? subject.name : subject.id}`;

const keyOf = (choice: Choice) => `${ownerOf(choice)} ${"node" in choice.subject && choice.subject.node}`;

class StatusScreen implements TerminalClient {
  readonly #all: boolean | undefined;
  readonly #statuses: (ProjectStatus | undefined)[] = [];
  readonly #leaving = new AbortController();
  readonly #warned = new Set<string>();
  #terminal: Terminal | undefined;
  readonly #feeds: StatusFeed[] = [];
  #blocks: StatusBlock[] = [];
  #selected = 0;
  /** Until a key is pressed the screen stays at its top, where what waits is listed. */
  #isTouched = false;
  #top = 0;
  #mode = LIST;
  #note: Styled | undefined;
  #shown = "";
  /** A command has the terminal. Nothing is read meanwhile, since its Ctrl-C could hit a git that is starting. */
  #lent = false;

  constructor(all: boolean | undefined) {
    this.#all = all;
  }

  readonly leave = () => this.#leaving.abort();

  get left(): AbortSignal {
    return this.#leaving.signal;
  }

  start(): void {
    if (this.#feeds.length === 0) this.#blocks = statusBlocks([], { now: Date.now() });
    this.#terminal = new Terminal();
    this.#terminal.start(this);
  }

  stop(): void {
    this.leave();
    this.#terminal?.stop();
  }

  /** Shows the project until the person leaves, and then closes it. */
  follow(project: Project): Promise<void> {
    const index = this.#feeds.length;
    const feed = new StatusFeed(project, (status) => this.#show(index, status));
    this.#feeds.push(feed);
    return feed.follow(this.left, () => this.#lent).finally(project.close);
  }

  #show(index: number, status: ProjectStatus): void {
    this.#statuses[index] = status;
    const known = this.#statuses.filter((status) => status !== undefined);
    // A run is listed under each open gate, and then under none.
    const keysOf = (choice: Choice) => [keyOf(choice), ownerOf(choice)];
    const fromSelected = this.#choices.slice(this.#selected).flatMap(keysOf);
    this.#blocks = statusBlocks(known, { now: Date.now(), all: this.#all });
    // If the selected one has gone, the next that is still there takes its place.
    const places = new Map(
      this.#choices.flatMap((choice, place) => keysOf(choice).map((key) => [key, place] as const)).reverse(),
    );
    if (this.#isTouched)
      this.#select(places.get(fromSelected.find((key) => places.has(key)) ?? "") ?? this.#selected);
    const shown = JSON.stringify(this.#blocks.map(({ rows }) => rows));
    if (shown !== this.#shown) this.#terminal?.redraw();
    this.#shown = shown;
  }

  /** Each look would find the same problem again. */
  warn(message: string): void {
    if (!this.#warned.has(message)) this.#say(styled`${yellow("warning:")} ${message}`);
    this.#warned.add(message);
  }

  #say(note: Styled | undefined): void {
    this.#note = note;
    this.#terminal?.redraw();
  }

  get #choices(): Choice[] {
    return this.#blocks.filter((block): block is Choice => block.subject !== undefined);
  }

  #actionsFor({ path, subject }: Choice): StatusAction[] {
    return actionsFor(subject, this.#statuses.find((status) => status?.path === path)?.changes ?? []);
  }

  #select(wanted: number): void {
    this.#selected = clamp(wanted, this.#choices.length - 1);
  }

  onInput(input: KeyInput): void {
    this.#isTouched = true;
    const mode = this.#mode;
    if (mode.kind === "prompt") this.#type(mode, input);
    else if (input.kind !== "paste") this.#press(mode, input.kind === "key" ? input.name : input.text);
  }

  #press(mode: Exclude<Mode, { kind: "prompt" }>, key: string): void {
    const height = this.#terminal?.height ?? 0;
    const by = (page: number) => MOVES[key] ?? ENDS[key] ?? (PAGES[key] ?? 0) * page;
    if (mode.kind === "page") {
      mode.top += by(height - 2);
      if (LEAVING.includes(key) || key === "enter") this.#mode = LIST;
      return;
    }
    this.#note = undefined;
    if (LEAVING.includes(key)) this.leave();
    this.#select(this.#selected + by(Math.floor(height / 3)));
    const choice = this.#choices[this.#selected];
    const action = choice && this.#actionsFor(choice).find((action) => action.key === key);
    if (!choice || !action) return;
    if (action.prompt) this.#mode = { kind: "prompt", choice, action, composer: new Composer() };
    else this.#act(choice, action, "");
  }

  #type({ choice, action, composer }: Extract<Mode, { kind: "prompt" }>, input: KeyInput): void {
    if (input.kind === "text") composer.insert(input.text);
    else if (input.kind === "paste") composer.paste(input.text);
    else if (input.name === "escape" || input.name === "ctrl+c") this.#mode = LIST;
    else if (input.name !== "enter") composer.press(input.name);
    else {
      this.#mode = LIST;
      this.#act(choice, action, composer.message.trim());
    }
  }

  #act(choice: Choice, action: StatusAction, typed: string): void {
    this.#perform(choice, action, typed).catch((error) => this.#say(red(messageOf(error))));
  }

  async #perform({ path, subject }: Choice, action: StatusAction, typed: string): Promise<void> {
    const args = action.args(typed);
    const terminal = this.#terminal;
    if (!args || !terminal) return this.#say(dim("Nothing was done."));
    const feed = this.#feeds[this.#statuses.findIndex((status) => status?.path === path)];
    const failed = (text: string) =>
      this.#say(styled`${red(text)}${typed.length > 3 ? `\nYou typed: ${typed}` : ""}`);
    if (subject.kind !== "change" && subject.state === "asks" && ["a", "r"].includes(action.key)) {
      // An answer must not go to a later question than the one that was read.
      const isSame = ({ id, node, detail }: StatusItem) =>
        id === subject.id && node === subject.node && detail === subject.detail;
      if (!(await feed?.refresh())?.waiting.some(isSame)) return failed("That question is no longer open.");
    }
    const title = `skein ${args.join(" ")}`;
    this.#say(dim(`${title} …`));
    const run = () => runAction(path, args, action);
    const lends = action.shows === "takes" || action.shows === "borrows";
    this.#lent ||= lends;
    const { ok, output } = await (lends ? terminal.lend(run) : run()).finally(() => {
      if (lends) this.#lent = false;
    });
    if (ok && (action.shows === "page" || action.shows === "patch")) {
      const exact = action.shows === "patch";
      const lines = toAnsi(exact ? patchView(output || "No changes.") : output)
        .replaceAll("\t", "    ")
        .split("\n")
        .map((line) => new Styled(line));
      // Keys may have gone on to a prompt meanwhile.
      if (this.#mode === LIST) this.#mode = { kind: "page", title, lines, exact, top: 0 };
      this.#say(undefined);
    } else if (!ok && output) failed(output);
    else if (args.includes("--detach")) this.#say(styled`Done: ${title}`);
    // The question that `session answer` repeats would be taken for the next one.
    else if (action.label === "answer") this.#say(styled`${output.split("\n").at(-1) ?? ""}`);
    else this.#say(output ? styled`${output}` : undefined);
    if (!this.left.aborted) await feed?.refresh({ survey: lends });
  }

  frame(): LiveFrame {
    const { width = 79, height = 23 } = this.#terminal ?? {};
    const mode = this.#mode;
    if (mode.kind === "page") return pageFrame(mode, width, height);
    const choice = mode.kind === "prompt" ? mode.choice : this.#choices[this.#selected];
    const footer = mode.kind === "prompt" ? promptFrame(mode, width, height) : this.#footer(choice, width);
    const list = this.#list(choice, width, Math.max(1, height - footer.rows.length - 1));
    const rows = [...list, styled``, ...footer.rows];
    const cut = Math.max(0, rows.length - height);
    return {
      rows: rows.slice(cut),
      cursor: { ...footer.cursor, y: Math.max(0, list.length + 1 + footer.cursor.y - cut) },
    };
  }

  /** As much as fits, scrolled no more than it takes to show the choice. */
  #list(choice: Choice | undefined, width: number, height: number): Styled[] {
    if (this.#blocks.length === 0) return [dim("Reading…")];
    const rows: Styled[] = [];
    let span = { first: 0, last: 0 };
    for (const block of this.#blocks) {
      const isChosen = choice && block.subject && keyOf(block as Choice) === keyOf(choice);
      const first = rows.length;
      // Only the chosen one is wrapped, so that all of it can be read.
      const own = isChosen ? block.rows.flatMap((row) => wrapIndented(row, width - 2)) : block.rows;
      const margin = isChosen ? cyan("▌ ") : "  ";
      rows.push(...(block.subject ? own.map((row) => styled`${margin}${row}`) : own));
      if (isChosen) span = { first: this.#selected === 0 ? 0 : first, last: rows.length };
    }
    const room = rows.length > height ? Math.max(1, height - 1) : height;
    this.#top = clamp(Math.min(Math.max(this.#top, span.last - room), span.first), rows.length - room);
    const shown = rows.slice(this.#top, this.#top + room).map((row) => fit(row, width));
    if (rows.length <= height) return shown;
    return [...shown, dim(`  lines ${this.#top + 1}-${this.#top + shown.length} of ${rows.length}`)];
  }

  #footer(choice: Choice | undefined, width: number): LiveFrame {
    const keys = [
      ...(choice ? this.#actionsFor(choice) : []),
      ...(this.#choices.length > 1 ? [{ key: "↑↓", label: "move" }] : []),
      { key: "q", label: "quit" },
    ].map(({ key, label }) => styled`${bold(key)} ${dim(label)}`);
    const rows = [
      ...(this.#note ? wrap(this.#note, width).slice(0, NOTE_ROWS) : []),
      ...flow(keys, "  ", width),
    ];
    return endingFrame(rows);
  }
}

const wrapIndented = (row: Styled, width: number) =>
  row.ansi.startsWith("  ") ? hang("  ", wrap(new Styled(row.ansi.slice(2)), width - 2)) : wrap(row, width);

const endingFrame = (rows: Styled[]): LiveFrame => ({
  rows,
  cursor: { x: widthOf(rows.at(-1) ?? ""), y: rows.length - 1 },
});

/** A question is shown whole, as far as the screen allows, and says so where it does not. */
function promptFrame(mode: Extract<Mode, { kind: "prompt" }>, width: number, height: number): LiveFrame {
  const { subject } = mode.choice;
  const question = subject.kind !== "change" && subject.state === "asks" ? wrap(subject.detail, width) : [];
  const most = Math.max(1, height - 9);
  const above = [
    ...(question.length > 1 ? question.slice(0, most) : []),
    ...(question.length > most
      ? [yellow(`… and ${question.length - most} more lines: Esc, then Enter, shows them`)]
      : []),
    fit(styled`${bold(mode.action.prompt ?? "")} ${dim("(Esc cancels)")}`, width),
  ];
  const cells = layOut(mode.composer.text, width - 2);
  const { x, y } = positionOf(cells, mode.composer.cursor);
  const first = Math.max(0, y - 2);
  const typed = cells
    .slice(first, first + 3)
    .map((row) => styled`${cyan("❯")} ${row.map(({ shown }) => shown.replace("\n", "")).join("")}`);
  return { rows: [...above, ...typed], cursor: { x: x + 2, y: above.length + y - first } };
}

function pageFrame(page: Extract<Mode, { kind: "page" }>, width: number, height: number): LiveFrame {
  const room = height - 1;
  const rowsOf = (lines: readonly Styled[]) =>
    lines
      .flatMap((line) => (page.exact ? line : wrapOutput(line, width)))
      .flatMap((line) => wrap(line, width, { exact: true }));
  // Lines are wrapped only when shown, so the last page starts where what is left just fits.
  let last = page.lines.length;
  for (let used = 0; last > 0; last--) {
    used += rowsOf(page.lines.slice(last - 1, last)).length;
    if (used > room) break;
  }
  page.top = clamp(page.top, Math.min(last, page.lines.length - 1));
  const rows = rowsOf(page.lines.slice(page.top, page.top + room)).slice(0, room);
  const keys = `line ${page.top + 1} of ${page.lines.length}  ↑↓ space scroll  q back  ${page.title}`;
  return endingFrame([...rows, fit(dim(keys), width)]);
}
