import { nameSome, oneLine, plural } from "../../model/base/text.js";
import { alreadyRedacted } from "../../model/secrets/redacted.js";
import { parseArguments } from "../../model/session/describe-call.js";
import { clearingText, markerText, steerLabel } from "../../model/session/describe-entries.js";
import { type Entry, isForPeople, type Step } from "../../model/session/entry.js";
import type { EntryEvent, LiveEntry } from "../../model/session/live-entry.js";
import { formatDuration } from "../text/quantities.js";
import { COMPACTED_LINE, planLines, stepLine } from "../text/step-line.js";
import {
  bold,
  cyan,
  dim,
  magenta,
  type Printable,
  red,
  type Styled,
  styled,
  yellow,
} from "../text/styled.js";
import { MarkdownStream } from "./markdown.js";
import { abridgedLines, StepGroup, stepDetails } from "./steps.js";
import { fit, hang, wrap, wrapOutput } from "./wrap.js";

const MESSAGE_LINES = 24;
const LONGEST_MESSAGE_LINE = 2000;
const REPLAYED_OUTPUT_LINES = 40;
const NAMED_FILES = 6;
const SLOW_MS = 5000;

/** What a person typed, as the transcript shows it. */
export function messageLines(message: string, width: number): Styled[] {
  const lines = abridgedLines(message, MESSAGE_LINES).map((line) =>
    line.length > LONGEST_MESSAGE_LINE ? `${line.slice(0, LONGEST_MESSAGE_LINE)}…` : line,
  );
  return hang(cyan("❯ "), lines.flatMap((line) => wrap(line, width - 2)).map(bold));
}

/** A progress bar redraws its line after a carriage return; only the last drawing counts. */
const lastDrawing = (line: string) => line.split("\r").findLast(Boolean) ?? "";

/** A turn or shell run as it happens: lines that are final go to the scrollback, and a short tail is redrawn. */
export class EntryView {
  readonly #number: number;
  readonly #width: () => number;
  #settled: Styled[][] = [];
  #reply: MarkdownStream | undefined;
  #steps = new StepGroup();
  #openLine = "";
  #hasAsked = false;

  /** `number` is the turn's. */
  constructor(entry: LiveEntry, number: number, width: () => number) {
    this.#number = number;
    this.#width = width;
    if (entry.kind === "shell") {
      const badge = entry.private ? magenta("  [Not sent to AI]") : "";
      this.#block([styled`${(entry.private ? magenta : yellow)("$")} ${bold(entry.command)}${badge}`]);
      return;
    }
    const attached = (entry.attachments ?? []).map(({ path, image }) =>
      fit(dim(`  + ${path}${image ? " (image)" : ""}`), width()),
    );
    this.#block([...messageLines(entry.user, width()), ...attached]);
    const facts = [
      entry.model,
      entry.mode && `${entry.mode} mode`,
      entry.reasoning && `reasoning ${entry.reasoning}`,
      `turn ${number}`,
    ];
    this.#block(
      wrap(styled`${cyan(`● ${entry.agent}`)}${dim(` · ${facts.filter(Boolean).join(" · ")}`)}`, width()),
    );
  }

  apply(event: EntryEvent): void {
    if (event.kind === "reasoning") this.#steps.think(event.text);
    else if (event.kind === "text") this.#say(event.text);
    else if (event.kind === "step") this.#step(event.step);
    else if (event.kind === "tool-output") this.#steps.showOutput(event.call, event.text);
    else if (event.kind === "output") {
      const lines = (this.#openLine + event.text).split("\n");
      this.#openLine = lines.pop() ?? "";
      this.#settled.push(lines.map((line) => styled`${lastDrawing(line)}`));
    } else if (event.kind === "question" && event.question) {
      this.#endReply();
      this.#hasAsked = true;
      this.#ask(event.question, !event.choices);
    }
  }

  /** The lines that have become final since the last call. */
  take(): Styled[] {
    return [...this.#settled.splice(0).flat(), ...(this.#reply?.take(this.#width()) ?? [])];
  }

  tail(): Styled[] {
    if (this.#openLine) return [styled`${lastDrawing(this.#openLine).slice(-LONGEST_MESSAGE_LINE)}`];
    const steps = this.#steps.live(this.#width());
    return [...(this.#reply?.tail(this.#width()) ?? []), ...(steps.length > 0 ? [styled``, ...steps] : [])];
  }

  end(entry: LiveEntry): void {
    this.#endReply();
    this.#fold();
    if (this.#openLine) this.#settled.push([styled`${lastDrawing(this.#openLine)}`]);
    this.#openLine = "";
    const lines = endingOf(entry).flatMap((line) => wrap(line, this.#width()));
    if (entry.kind === "shell") this.#settled.push(lines);
    else this.#block(lines);
  }

  #block(lines: readonly Styled[]): void {
    if (lines.length > 0) this.#settled.push([styled``, ...lines]);
  }

  /** A command to be allowed is shown `exact`, with every space. */
  #ask(question: string, exact = false): void {
    this.#block(hang(yellow("? "), wrap(question, this.#width() - 2, { exact }).map(yellow)));
  }

  #say(text: string): void {
    // Some models put a bare newline between tool calls.
    if (!this.#reply && !text.trim()) return;
    if (!this.#reply) this.#fold();
    this.#reply ??= new MarkdownStream();
    this.#reply.push(text);
  }

  #endReply(): void {
    if (this.#reply) this.#settled.push(this.#reply.take(this.#width()), this.#reply.tail(this.#width()));
    this.#reply = undefined;
  }

  #fold(): void {
    this.#block(this.#steps.folded(`/steps ${this.#number}`, this.#width()));
    this.#steps = new StepGroup();
  }

  #step(step: Step): void {
    this.#endReply();
    const width = this.#width();
    if (step.kind === "reply") this.#steps.add(step.calls);
    else if (step.kind === "summary") this.#block(wrap(COMPACTED_LINE, width));
    else if (step.kind === "clearing") this.#block(wrap(dim(clearingText(step)), width));
    else if (step.kind === "steer") {
      this.#fold();
      const label = step.withheld ? wrap(yellow(`  ${steerLabel(step)}`), width) : [];
      this.#block([...messageLines(step.text, width), ...label]);
    } else if (step.kind === "note") {
      if (isForPeople(step)) this.#block(wrap(dim(step.text.split("\n").at(-1) ?? ""), width));
      else if (step.source.endsWith("Stop"))
        this.#block(wrap(dim(`A hook sent the agent back: ${oneLine(step.text, 200)}`), width));
    } else {
      const call = this.#steps.finish(step);
      this.#block((call && planLines(call, step))?.flatMap((line) => wrapOutput(line, width)) ?? []);
      if (call?.name === "ask" && step.status === "ok") {
        // The record holds no event for the question, only the call.
        if (!this.#hasAsked) this.#ask(String(parseArguments(call.input)?.question ?? ""));
        this.#block(wrap(dim(step.output), width));
      }
      const shown = call && stepDetails(call, step, { width });
      if (!call || !(shown || step.job || step.status === "blocked")) return;
      this.#block([...wrap(stepLine(call, { ...step, ms: undefined }), width), ...(shown ?? [])]);
      this.#steps.markPrinted(call);
    }
  }
}

function endingOf(entry: LiveEntry): Printable[] {
  const { files = [], status, started, ended = started } = entry;
  const ms = Date.parse(ended) - Date.parse(started);
  return [
    files.length > 0 && dim(`Changed ${plural(files.length, "file")}: ${nameSome(files, NAMED_FILES)}`),
    entry.kind === "shell" && Boolean(entry.exitCode) && red(`Exit code ${entry.exitCode}`),
    status === "interrupted" && yellow("Interrupted"),
    entry.error !== undefined && styled`${red(`${status}:`)} ${entry.error}`,
    status === "completed" && ms >= SLOW_MS && dim(`Took ${formatDuration(ms)}`),
  ].filter((line) => line !== false);
}

/** The events that would have shown a recorded entry. */
function eventsOf(entry: LiveEntry): EntryEvent[] {
  if (entry.kind === "shell")
    return [
      {
        kind: "output",
        text: alreadyRedacted(abridgedLines(entry.output, REPLAYED_OUTPUT_LINES).join("\n")),
      },
    ];
  return entry.steps.flatMap((step): EntryEvent[] => {
    const streamed =
      step.kind === "reply"
        ? (["reasoning", "text"] as const).map((kind) => ({ kind, text: step[kind] }))
        : [];
    return [...streamed.filter(({ text }) => text), { kind: "step", step }];
  });
}

/** A recorded entry, looking as it did when it happened. */
export function entryLines(entry: Entry, turnNumbers: ReadonlyMap<string, number>, width: number): Styled[] {
  const marker = (text: string) => [styled``, ...wrap(dim(`— ${text} —`), width)];
  switch (entry.kind) {
    case "turn":
    case "shell": {
      const view = new EntryView(entry, turnNumbers.get(entry.id) ?? 0, () => width);
      for (const event of eventsOf(entry)) view.apply(event);
      view.end(entry);
      return view.take();
    }
    case "run":
      return [
        styled``,
        ...messageLines(entry.user, width),
        ...marker(`Run ${entry.run} of ${entry.workflow}`),
        ...wrap(entry.text, width),
      ];
    default:
      return marker(markerText(entry, turnNumbers));
  }
}
