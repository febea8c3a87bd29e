import { expect, test, vi } from "vitest";
import { Completions } from "../../../src/cli/terminal/completions.js";
import { layOut, positionOf } from "../../../src/cli/terminal/composer.js";
import { keyReader } from "../../../src/cli/terminal/key-reader.js";
import { Prompt } from "../../../src/cli/terminal/prompt.js";
import { LIMITS } from "../../../src/model/base/limits.js";

const [UP, DOWN, RIGHT, LEFT] = [..."ABCD"].map((letter) => `\u001b[${letter}`);
const ctrl = (letter) => String.fromCharCode(letter.toUpperCase().charCodeAt(0) - 64);
const pasted = (text) => `\u001b[200~${text}\u001b[201~`;

/** A prompt fed with what a terminal would send. */
function keyboard() {
  const commands = [
    { name: "model", summary: "", choices: () => ["a/one", "a/one-large", "b/two"] },
    { name: "mode", summary: "" },
    { name: "delete", summary: "", minor: true },
    { name: "diff", summary: "" },
  ];
  const prompt = new Prompt(
    new Completions({
      commands: async () => commands,
      choices: async (command) => command.choices?.() ?? [],
      files: async () => ["src/", "src/login.ts", "src/login.tsx", "docs/my notes.md"],
      onLoaded() {},
    }),
  );
  const sent = [];
  const feed = keyReader((input) => {
    if (input.kind !== "key")
      return prompt.edit((composer) => composer[input.kind === "text" ? "insert" : "paste"](input.text));
    const message = prompt.press(input.name, 20);
    if (message === undefined) return;
    sent.push(message);
    prompt.history.add(message);
    prompt.show("");
  });
  const read = (...reads) => {
    for (const data of reads) feed(data);
    feed.settle();
  };
  const menu = (labels) =>
    vi.waitFor(() => expect(prompt.menu?.items.map(({ label }) => label)).toEqual(labels), { interval: 1 });
  return { prompt, sent, read, menu };
}

test.each([
  [
    "Ctrl-J, Alt-Enter, Shift-Enter and a backslash start a line",
    "a\nb\u001b\rc\u001b[13;2ud\u001b[27;2;13~e\\\rf",
    "a\nb\nc\nd\ne\nf",
  ],
  ["Backspace takes a whole emoji", "a👩‍👩‍👧e\u0301\u007f\u007f", "a"],
  ["Delete takes the next character", `abc${LEFT}${LEFT}\u001b[3~`, "ac"],
  ["words are killed and yanked", `one two${ctrl("w")}${ctrl("a")}${ctrl("y")}${RIGHT}${ctrl("k")}`, "twoo"],
  ["Alt moves by words", "one two.three\u001bb\u001bb!\u001bf?", "one !two?.three"],
  ["Ctrl-_ undoes", `keep this${ctrl("u")}\u001f`, "keep this"],
  ["Up keeps the column across wide characters", `日本語\nabcd${UP}!`, "日本!語\nabcd"],
  ["Up moves within a wrapped line", `${"word ".repeat(5)}${UP}!`, "word !word word word word "],
  ["a pasted newline or escape sequence is only text", pasted("a\r\nb\rc\u001b[A"), "a\nb\nc\u001b[A"],
  [
    "a dropped image becomes an attachment",
    `${pasted("/tmp/my\\ shot.png")}what?`,
    '@"/tmp/my shot.png" what?',
  ],
  ["a folded paste is deleted whole", `a${pasted("x\n".repeat(50))}\u007f`, "a"],
  ["Tab is text where there is nothing to complete", "a\tb", "a\tb"],
  ["an unknown key types nothing", "a\u001b[15~\u001b[1;5H", "a"],
])("%s", (_rule, keys, message) => {
  const { read, sent } = keyboard();
  read(`${keys}\r`);
  expect(sent).toEqual([message]);
});

test("a long paste is a label until it is sent, wherever the reads fall", () => {
  const text = "$& line\n".repeat(50);
  for (const size of [1, 3, 7, 200]) {
    const { read, sent, prompt } = keyboard();
    const keys = `see ${pasted(text)}!`;
    for (let at = 0; at < keys.length; at += size) read(keys.slice(at, at + size));
    expect(prompt.composer.text).toBe("see [Pasted #1: 50 lines]!");
    read("\r");
    expect(sent).toEqual([`see ${text}!`]);
  }
});

test.each([
  ["in one read", ["one\rtwo\rthree"], "one\ntwo\nthree"],
  ["a line at a time", ["one\r", "\ttwo\r", "three\r"], "one\n\ttwo\nthree\n"],
  ["with colours", ["\u001b[31mone\u001b[0m\rtwo\r"], "\u001b[31mone\u001b[0m\ntwo\n"],
  ["from a CRLF file, as xterm sends it", [pasted("a\r\rb\r\r\r\rc")], "a\nb\n\nc"],
  ["as paragraphs", [pasted("a\r\rb\r\rc")], "a\n\nb\n\nc"],
  ["with CRLF cut in two", ["one\r", "\ntwo"], "one\ntwo"],
  ["with tmux's extended keys", [pasted("one\u001b[106;5utwo\u001b[27;5;106~three")], "one\ntwo\nthree"],
])("lines pasted %s are one message, and wait for Enter", (_how, reads, message) => {
  const { read, sent } = keyboard();
  read(...reads);
  expect(sent).toEqual([]);
  read("\r");
  expect(sent).toEqual([message]);
});

test("a 10 MB paste keeps its head and tail, with a note", () => {
  const { read, sent } = keyboard();
  read("\u001b[200~head ");
  for (let piece = 0; piece < 2500; piece++) read("abc ".repeat(1000));
  read("tail\u001b[201~\r");
  expect(sent[0]).toMatch(/^head [abc ]+\n\[… 9,6\d\d,\d+ characters left out …\]\n[abc ]+tail$/);
  expect(sent[0].length).toBeLessThan(LIMITS.message);
});

test("an empty message or command is not sent", () => {
  const { read, sent } = keyboard();
  read(`\r  \r${ctrl("u")}!!\r`);
  expect(sent).toEqual([]);
});

test("history goes back and forth, and gives the draft back", () => {
  const { read, prompt } = keyboard();
  prompt.history.learn([
    { kind: "turn", user: "!not a command", steps: [] },
    { kind: "shell", command: "ls", private: true },
  ]);
  read("new\r");
  const texts = ["draft", UP, UP, UP, UP, DOWN, DOWN, DOWN].map((keys) => {
    read(keys);
    return prompt.composer.text;
  });
  expect(texts).toEqual([
    "draft",
    "new",
    "!!ls",
    "\\!not a command",
    "\\!not a command",
    "!!ls",
    "new",
    "draft",
  ]);
});

test("Ctrl-R finds an earlier message without sending it", () => {
  const { read, prompt, sent } = keyboard();
  read(`fix the login\rrun tests\r${ctrl("r")}LOGIN fix\r`);
  expect([prompt.composer.text, sent.length]).toEqual(["fix the login", 2]);
});

test("@ picks a file by a few of its letters", async () => {
  const { read, sent, menu } = keyboard();
  read("read @mynot");
  await menu(["docs/my notes.md"]);
  read("\r");
  read("and @src/login.ts");
  await menu(["src/login.ts", "src/login.tsx"]);
  read("\r");
  expect(sent).toEqual(['read @"docs/my notes.md" and @src/login.ts']);
});

test("Enter completes a half-typed command but does not run it", async () => {
  const { read, sent, menu, prompt } = keyboard();
  read("/d");
  await menu(["/diff", "/delete", "/mode", "/model"]);
  read("el\r");
  expect([prompt.composer.text, sent]).toEqual(["/delete ", []]);
});

test("/model opens a list to choose from, and a name typed in full is not changed", async () => {
  const { read, sent, menu } = keyboard();
  read("/mode");
  await menu(["/mode", "/model"]);
  read("l\r");
  await menu(["a/one", "a/one-large", "b/two"]);
  read(`${UP}\r/model a/one\r/model a/large\r`);
  expect(sent).toEqual(["/model b/two ", "/model a/one", "/model a/large"]);
});

test("closing a list takes its command away", async () => {
  const { read, prompt, menu } = keyboard();
  read("/model ");
  await menu(["a/one", "a/one-large", "b/two"]);
  prompt.dismiss();
  expect(prompt.composer.text).toBe("");
});

test("the cursor has a place after a full row", () => {
  expect(positionOf(layOut("abcd", 4), 4)).toEqual({ x: 0, y: 1 });
  expect(positionOf(layOut("a\n", 4), 2)).toEqual({ x: 0, y: 1 });
});
