import { oneLine } from "../../model/base/text.js";
import { currentConversation, turnsOf } from "../../model/session/entry.js";
import { shellSignOf } from "../../model/session/message.js";
import { formatClock, meterItems } from "../../render/terminal/session-view.js";
import { widthOf } from "../../render/terminal/width.js";
import { fit, flow, hang, padded, wrap } from "../../render/terminal/wrap.js";
import {
  bold,
  cyan,
  dim,
  joined,
  magenta,
  type Printable,
  type Styled,
  styled,
  yellow,
} from "../../render/text/styled.js";
import { ANSWER_KEYS, canSteer } from "../../runner/chat/typed-text.js";
import type { ChatScreen } from "./chat-screen.js";
import { layOut, positionOf } from "./composer.js";
import type { Prompt } from "./prompt.js";
import type { LiveFrame } from "./terminal.js";

export const PROMPT_WIDTH = 2;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const SPIN_MS = 125;
const MENU_ROWS = 8;
const QUEUE_ROWS = 3;

export interface FrameInput {
  screen: ChatScreen;
  /** How many other sessions there are of each kind. */
  outOfSight: { waiting: number; running: number };
  prompt: Prompt;
  /** A passing hint, shown in place of the status. */
  notice?: string;
  width: number;
  height: number;
  now: number;
}

/** The live region from top to bottom: the running entry's tail, activity, queue, composer, and menu or status. */
export function frameOf(input: FrameInput): LiveFrame {
  const { screen, width, height } = input;
  const tail = screen.scrollback.tail();
  const composer = composerBox(input);
  const below = (menuRows(input) ?? statusRows(input)).slice(0, Math.max(0, height - composer.rows.length));
  const room = Math.max(0, height - composer.rows.length - below.length);
  const live = tail.slice(-height).flatMap((line) => wrap(line, width, { exact: true }));
  const everything = [...live, styled``, ...draftRows(input), ...activityRows(input)];
  const above = everything.slice(Math.max(0, everything.length - room));
  return {
    rows: [...above, ...composer.rows, ...below],
    cursor: { x: composer.cursor.x, y: above.length + composer.cursor.y },
    staleInMs: staleInMs(input),
  };
}

/** A spinner turns while work runs, and otherwise the cache's countdown ticks. */
function staleInMs({ screen: { chat, scrollback }, now }: FrameInput): number | undefined {
  if (chat.job) return chat.job.question ? undefined : SPIN_MS;
  const left = (scrollback.meter.cacheExpires ?? 0) - now;
  return left > 0 ? left % 1000 || 1000 : undefined;
}

/** What the first message will settle, and how to change it. */
function draftRows({ screen: { chat, speaker, draftWorktree }, width }: FrameInput): Styled[] {
  if (chat.job || typeof chat.settings.session === "string") return [];
  const rows = [
    ["Agent", speaker?.agent.name, "/agent"],
    ["Model", speaker?.model.ref, "/model"],
    ["Works in", draftWorktree, "/in"],
  ] as const;
  const column = Math.max(...rows.map(([, value]) => widthOf(value ?? "none")));
  return rows.map(([name, value = "none", command]) =>
    fit(styled`  ${dim(name.padEnd(8))}  ${padded(value, column)}  ${cyan(command)}`, width),
  );
}

function activityRows({ screen, width, now }: FrameInput): Styled[] {
  const { job, queued: queue, steers } = screen.chat;
  const { asking, otherTurn } = screen;
  const keys = ANSWER_KEYS.map(({ key, meaning }) => styled`${bold(key)} ${meaning}`);
  if (asking && !asking.choices && otherTurn) return flow(keys, dim(" · "), width);
  if (otherTurn) return [fit(dim("Another process is running this turn · /stop stops it"), width)];
  if (!job) return [];
  const elapsed = now - (screen.activity?.since ?? now);
  const spinner = cyan(SPINNER.charAt(Math.floor(elapsed / SPIN_MS) % SPINNER.length));
  const doing = job.signal.aborted ? "Stopping…" : (screen.activity?.doing ?? "Working…");
  const activity = job.question
    ? flow(job.choices ? [dim("Esc stops")] : keys, dim(" · "), width)
    : [
        fit(
          styled`${spinner} ${doing} ${dim(`· ${formatClock(Math.floor(elapsed / 1000))} · Esc stops`)}`,
          width,
        ),
      ];
  const queued = queue
    .slice(0, QUEUE_ROWS)
    .map((message, index) => `${steers[index] ? "Steering" : "Queued"}: ${oneLine(message, 200)}`);
  if (queue.length > QUEUE_ROWS) queued.push(`… and ${queue.length - QUEUE_ROWS} more`);
  return [...activity, ...queued.map((line) => fit(dim(line), width))];
}

/** The frame around the composer says what Enter will do. */
function lookOf({ screen: { chat, asking, otherTurn }, prompt }: FrameInput): {
  colour(text: Printable): Styled;
  sign: string;
  label?: string;
} {
  const bangs = shellSignOf(prompt.composer.text);
  if (prompt.menu?.kind === "history") return { colour: cyan, sign: "❯", label: "Search earlier messages" };
  if (bangs === "!!") return { colour: magenta, sign: "$", label: "Run (private) · not sent to AI" };
  if (bangs) return { colour: yellow, sign: "$", label: "Run · the agent sees the output" };
  if (asking?.choices) return { colour: yellow, sign: "?", label: "The agent asks · type your answer" };
  if (asking) return { colour: yellow, sign: "?", label: "Blocked · type a letter, then Enter" };
  if (chat.job && canSteer({ text: prompt.composer.text }))
    return { colour: dim, sign: "❯", label: "Enter steers · Ctrl-Q queues for afterwards" };
  if (otherTurn) return { colour: dim, sign: "❯", label: "Enter steers" };
  return { colour: dim, sign: "❯" };
}

function composerBox(input: FrameInput): Pick<LiveFrame, "rows" | "cursor"> {
  const { screen, prompt, width, height } = input;
  const { text, cursor } = prompt.composer;
  const { colour, sign, label } = lookOf(input);
  const rule = (title?: string) => {
    const start = title ? fit(`── ${title} `, width) : "";
    return colour(styled`${start}${"─".repeat(Math.max(0, width - widthOf(start)))}`);
  };
  const rows = layOut(text, width - PROMPT_WIDTH);
  const { x, y } = positionOf(rows, cursor);
  const most = Math.max(1, Math.floor(height / 2) - 2);
  const first = Math.max(0, y - most + 1);
  const hidden = rows.length - first - most;
  const lines = rows.slice(first, first + most).map((row) =>
    row
      .map(({ shown }) => shown)
      .join("")
      .trimEnd(),
  );
  const invitation =
    screen.chat.job || screen.otherTurn
      ? ""
      : fit(dim("Message, / commands, @ files, ! shell, ? keys"), width - PROMPT_WIDTH);
  return {
    rows: [
      rule([label, first > 0 && `↑ ${first} more`].filter(Boolean).join(" · ")),
      ...hang(styled`${(label ? colour : cyan)(sign)} `, text ? lines : [invitation]),
      rule(hidden > 0 ? `↓ ${hidden} more` : undefined),
    ],
    cursor: { x: x + PROMPT_WIDTH, y: y - first + 1 },
  };
}

function menuRows({ prompt: { menu }, width, height }: FrameInput): Styled[] | undefined {
  if (!menu) return undefined;
  const most = Math.max(1, Math.min(MENU_ROWS, Math.floor(height / 2) - 1));
  const first = Math.max(0, menu.selected - most + 1);
  const items = menu.items.slice(first, first + most);
  const column = Math.min(Math.max(...items.map(({ label }) => widthOf(label))), Math.floor(width / 2));
  const states = Math.max(...items.map(({ state = "" }) => widthOf(state)));
  const rows = items.map(({ label, state, note }, index) => {
    // The end of a path tells more than its start.
    const cut = menu.kind === "file" && label.length > width - 2 ? `…${label.slice(3 - width)}` : label;
    const name = note ? padded(cut, column) : cut;
    const row = first + index === menu.selected ? cyan(styled`❯ ${bold(name)}`) : styled`  ${name}`;
    const notes = [state && padded(state, states), note && dim(oneLine(note, 200))];
    return fit(joined([row, ...notes.filter((text) => text !== undefined && text !== "")], "  "), width);
  });
  const rest = menu.items.length - first - items.length;
  if (menu.items.length === 0) return [dim("  No match")];
  return rest > 0 ? [...rows, dim(`  ↓ ${rest} more`)] : rows;
}

function statusRows({ screen, outOfSight, notice, width, now }: FrameInput): Styled[] {
  if (notice) return wrap(yellow(notice), width);
  const { chat, speaker, header, scrollback } = screen;
  const { settings } = chat;
  // A running turn is drawn many times a second, which must not take longer as the session grows.
  const last =
    chat.job || screen.otherTurn ? undefined : turnsOf(currentConversation(scrollback.entries)).at(-1);
  const { waiting, running } = outOfSight;
  const mode = settings.mode ?? (last?.mode === "plan" ? "plan" : undefined);
  const reasoning = settings.reasoning ?? speaker?.agent.reasoning;
  const { context, cacheExpires, ...rest } = scrollback.meter;
  // A running turn keeps the cache warm, and another model or conversation has none.
  const warm = last !== undefined && last.model === speaker?.model.ref;
  const window = speaker ? speaker.model.contextWindow : context.window;
  const meter = { ...rest, context: { ...context, window }, cacheExpires: warm ? cacheExpires : undefined };
  const facts = [
    speaker?.agent.name,
    speaker?.model.ref,
    reasoning && `reasoning ${reasoning}`,
    mode && mode !== "chat" && `${mode} mode`,
    worktreeLabel(screen),
    header?.merged && "merged",
    header?.status === "archived" && "archived",
  ];
  const items = [
    ...(speaker ? [] : [yellow("no model")]),
    ...facts.flatMap((fact) => (fact ? [dim(fact)] : [])),
    ...(waiting > 0 ? [yellow(`${waiting} waiting for you`)] : []),
    ...(running > 0 ? [cyan(`${running} more running`)] : []),
    ...(screen.untrusted ? [yellow("untrusted")] : []),
    ...(typeof settings.session === "string" ? meterItems(meter, now) : []),
  ];
  return flow(items, dim(" · "), width);
}

/** Nothing for the repository's first checkout, where most work happens. */
function worktreeLabel({ header, chat }: ChatScreen): string | undefined {
  const { session } = chat.settings;
  if (header) return header.worktree.id === "main" ? undefined : `in ${header.worktree.name}`;
  if (typeof session === "string") return undefined;
  if (session.isolate || session.from !== undefined) return "in a new worktree";
  return session.worktree && `in ${session.worktree}`;
}
