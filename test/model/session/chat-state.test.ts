import fc from "fast-check";
import { expect, test } from "vitest";
import { newChatState, readSave, withReturned } from "../../../src/model/session/chat-state.js";
import { asDraft, joinChatText, messageIn, splitChatText } from "../../../src/model/session/chat-text.js";
import { chatView } from "../../../src/render/markdown/chat-file.js";

const state = newChatState("");
const VIEW = "\n# Title\n\n## You\n\nEarlier\n/send\n\n";
const save = (text, draft = "") => readSave(state, splitChatText(text, state.token), { view: VIEW, draft });
const file = (draft, token = state.token) => joinChatText({ head: "", view: VIEW, token, draft });

test.each([
  ["hi\n/send", "hi"],
  ["\n\n    code\n\n /Send\u00a0\n\n", "    code"],
  ["one\n/send\ntwo\n/send\n", "one\n/send\ntwo"],
  ["/send\n", ""],
  ["hi /send\n", undefined],
  ["hi\n/send\nmore", undefined],
  ["hi\n/sending", undefined],
])("the message in %j is %j", (draft, message) => {
  expect(messageIn(draft)).toBe(message);
});

test("whatever a view and a draft hold, the file splits back into them", () => {
  const text = fc
    .array(
      fc.oneof(
        fc.string(),
        fc.constantFrom("\n", "---\n", "/send", "```", "\u001b[1m", "<!-- skein:", "compose ", file("")),
      ),
    )
    .map((parts) => parts.join(""));
  const roundTrips = (shown, draft) => {
    const view = chatView({ queued: [shown], notices: [{ title: shown, text: shown }] });
    const parts = { head: "", view, token: state.token, draft };
    expect(splitChatText(joinChatText(parts), state.token)).toEqual(parts);
  };
  fc.assert(fc.property(text, text, roundTrips), { seed: 3, numRuns: 500 });
});

test("a token sends once", () => {
  const first = save(file("hi\n/send\n"));
  expect(first.accepted.text).toBe("hi");
  const again = readSave(first.state, splitChatText(file("hi\n/send\n")), { view: VIEW, draft: "" });
  expect(again).toEqual({ state: first.state, draft: "", refused: undefined });
});

test("with its composer line deleted, a file sends nothing and keeps what follows the view", () => {
  expect(save(`${VIEW}new text\n/send\n`)).toEqual({ state, draft: "new text\n", refused: "overwritten" });
  expect(save(VIEW).accepted).toBeUndefined();
});

test("a stale buffer does not discard the draft that it overwrites", () => {
  expect(save(file("older\n", "k".repeat(12)), "newer\n").draft).toBe("newer\n\nolder\n");
  expect(save("", "newer\n").draft).toBe("newer\n");
});

test("what is appended before the file has its next token is the next message", () => {
  const spent = splitChatText("one\n/send");
  const first = readSave(undefined, spent, { view: "", draft: "" });
  const next = (text) => readSave(first.state, splitChatText(text), { view: "", draft: "", spent });
  expect(next("one\n/send\ntwo\n/send\n").state.queue.map(({ text }) => text)).toEqual(["one", "two"]);
  expect(next("one\n/send\n").accepted).toBeUndefined();
  expect(next("other\n/send\n")).toMatchObject({ draft: "other\n", refused: "overwritten" });
});

test("text typed just above the composer line moves below it, unsent", () => {
  const above = (text, draft) =>
    save(joinChatText({ head: "", view: VIEW + text, token: state.token, draft }));
  expect(above("hi\n/send\n", "")).toEqual({ state, draft: "hi\n", refused: "misplaced" });
  expect(above("hi\n", "/send\n")).toEqual({ state, draft: "hi\n", refused: "misplaced" });
  expect(above("hi\n", "more")).toEqual({ state, draft: "hi\n\nmore", refused: undefined });
});

test.each([
  ["hi\n/send\n\n /SEND\n", "hi\n"],
  ["/send\n/send", ""],
  ["hi\n/send\nmore", "hi\n/send\nmore"],
])("%j is put back as %j", (text, draft) => {
  expect(asDraft(text)).toBe(draft);
});

test("a message that comes back is kept, though its letters stand inside another", () => {
  const back = (...texts) =>
    texts.reduce((now, text) => withReturned(now, { text, token: "", receipt: text }), state).returned;
  expect(back("no", "I do not know")).toBe("no\n\nI do not know\n");
  expect(back("run the tests", "test")).toBe("run the tests\n\ntest\n");
  expect(back("same", "same")).toBe("same\n");
});
