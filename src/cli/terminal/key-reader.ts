import { EventEmitter } from "node:events";
import { emitKeypressEvents, type Interface, type Key } from "node:readline";
import { CappedText, capText, LIMITS } from "../../model/base/limits.js";

export type KeyInput =
  /** `name` is such as `enter`, `ctrl+a` or `alt+left`. */
  | { kind: "key"; name: string }
  | { kind: "text"; text: string }
  | { kind: "paste"; text: string; cut: boolean };

const ESC = "\u001b";
const PASTE_START = `${ESC}[200~`;
const PASTE_END = `${ESC}[201~`;
/** Shift-Enter, from terminals that can tell it from Enter. */
const SHIFT_ENTER = [`${ESC}[13;2u`, `${ESC}[27;2;13~`];
const ESCAPE_WAIT_MS = 40;
/** Leaves room for what is typed around a paste. */
const PASTE_LIMIT = LIMITS.message - 20_000;
/** Nobody types this much between two reads, so it is a paste that the terminal did not mark. */
const UNMARKED_PASTE = 1000;
/** The reads of one unmarked paste come closer together than this, and a person's keys further apart. */
const BURST_MS = 20;
/** With extended keys on, tmux spells a pasted line break as the key that would type it. */
const SPELT_BREAK = new RegExp(`${ESC}\\[(?:(?:10[69];5|13)u|27;5;10[69]~)`, "g");
/** No key sends one, but a copied log may hold many. */
const COLOUR = new RegExp(`${ESC}\\[[\\d;]*[mK]`, "g");
const NAMES: Record<string, string> = { return: "enter", enter: "newline" };

export interface KeyReader {
  (data: string): void;
  /** Nothing more is coming for now, so what might have been the start of a paste is passed on. */
  settle(): void;
}

/** Turns what a terminal sends into keys, text and pastes. Feed the returned function as data arrives. */
export function keyReader(onInput: (input: KeyInput) => void): KeyReader {
  const keys = new EventEmitter();
  emitKeypressEvents(
    keys as NodeJS.ReadStream,
    { escapeCodeTimeout: ESCAPE_WAIT_MS } as unknown as Interface,
  );
  let paste: CappedText | undefined;
  let held = "";
  keys.on("keypress", (text: string | undefined, key: Key) => {
    if (key.name === "paste-start") paste = new CappedText(PASTE_LIMIT);
    else if (text && !/\p{Cc}/u.test(text)) onInput({ kind: "text", text });
    else onInput({ kind: "key", name: nameOf(key) });
  });
  const pasted = (text: string, cut: boolean) => onInput({ kind: "paste", text: withNewlines(text), cut });

  const parse = (data: string) => {
    let rest = held + data;
    held = "";
    while (rest) {
      if (paste) {
        // A paste skips the key parser, which would take seconds over a large one.
        const end = rest.indexOf(PASTE_END);
        const kept = end >= 0 ? end : Math.max(0, rest.length - PASTE_END.length);
        paste.append(rest.slice(0, kept));
        if (end < 0) {
          held = rest.slice(kept);
          return;
        }
        pasted(paste.toString(), paste.isCut);
        paste = undefined;
        rest = rest.slice(end + PASTE_END.length);
      } else {
        // Up to each ~, where a marker may end, even one that began in an earlier read.
        const piece = rest.slice(0, rest.indexOf(PASTE_START.slice(-1)) + 1 || undefined);
        rest = rest.slice(piece.length);
        keys.emit(
          "data",
          SHIFT_ENTER.reduce((text, sequence) => text.replaceAll(sequence, "\n"), piece),
        );
      }
    }
  };

  // A terminal that does not mark pastes sends their line breaks as Enter, and only what follows tells them apart.
  let burst = "";
  let readAt = Number.NEGATIVE_INFINITY;
  let timer: NodeJS.Timeout | undefined;
  const settle = () => {
    const text = burst;
    burst = "";
    clearTimeout(timer);
    timer = undefined;
    if (isUnmarkedPaste(text)) pasted(capText(text, PASTE_LIMIT), text.length > PASTE_LIMIT);
    else parse(text);
  };
  const read = (data: string) => {
    const follows = performance.now() - readAt < BURST_MS;
    const hasKeys = /[^\P{Cc}\t\n\r]/u.test(data.replace(COLOUR, ""));
    const mayBePasted =
      burst || data.length > UNMARKED_PASTE || (/[\r\n]/.test(data) && (data.length > 1 || follows));
    if (paste || hasKeys || !mayBePasted) {
      settle();
      parse(data);
    } else {
      burst += data;
      clearTimeout(timer);
      // On a busy machine the timer can fire with the rest waiting to be read, which happens before an immediate.
      const own = setTimeout(() => setImmediate(() => timer === own && settle()), BURST_MS);
      timer = own;
    }
    // What is not plain typing, such as a marked paste, is no part of an unmarked one.
    readAt = paste || hasKeys ? Number.NEGATIVE_INFINITY : performance.now();
  };
  return Object.assign(read, { settle });
}

/** xterm and tmux send CRLF as two CRs. So they do a blank line, so only a text that has both tells them apart. */
function withNewlines(pasted: string): string {
  const runs = new Set(pasted.match(/\r+/g)?.map(({ length }) => length));
  const isDoubled = runs.has(2) && runs.has(4) && [...runs].every((length) => length % 2 === 0);
  return pasted.replace(SPELT_BREAK, "\n").replace(isDoubled ? /\r\r/g : /\r\n?/g, "\n");
}

/** Text and then Enter is typing, however fast it came. */
const isUnmarkedPaste = (text: string) => text.length > UNMARKED_PASTE || /\r[^\r]/.test(text);

function nameOf({ name = "", sequence, ctrl, meta, shift }: Key): string {
  if (sequence === "\u001f") return "ctrl+_";
  if (name === "escape") return name;
  return `${ctrl ? "ctrl+" : ""}${meta ? "alt+" : ""}${shift && name === "tab" ? "shift+" : ""}${NAMES[name] ?? name}`;
}
