import type { ToolCall } from "../model/session/entry.js";
import type { EntryEvent } from "../model/session/live-entry.js";
import { stepLine } from "../render/terminal/step-line.js";
import { dim, type Printable, styled, yellow } from "../render/terminal/styled.js";
import type { Io } from "./io.js";

/** Prints a turn as it happens: the agent's words on stdout, its reasoning and steps on stderr. */
export function entryPrinter(io: Io): (event: EntryEvent) => void {
  const calls = new Map<string, ToolCall>();
  let openLine: "out" | "err" | undefined;
  const endLine = () => {
    if (openLine) io[openLine]("\n");
    openLine = undefined;
  };
  const stream = (channel: "out" | "err", text: string, shown: Printable) => {
    if (openLine !== channel) endLine();
    io[channel](shown);
    openLine = text.endsWith("\n") ? undefined : channel;
  };
  const line = (text: Printable) => {
    endLine();
    io.err(styled`${text}\n`);
  };
  return (event) => {
    if (event.kind === "text" || event.kind === "output") stream("out", event.text, event.text);
    else if (event.kind === "reasoning") stream("err", event.text, dim(event.text));
    else if (event.kind === "question" && event.question) line(yellow(event.question));
    else endLine();
    if (event.kind === "begin" && event.entry.kind === "shell" && event.entry.private)
      line(dim("Not sent to AI"));
    const started = event.kind === "tool-start" && calls.get(event.call);
    // Only a command can take long enough to be worth a line of its own before it ends.
    if (started && !["read", "write", "edit"].includes(started.name)) line(stepLine(started));
    if (event.kind !== "step") return;
    const { step } = event;
    if (step.kind === "reply") for (const call of step.calls) calls.set(call.id, call);
    else if (step.kind === "summary") line(dim("Compacted the context; the record keeps every step."));
    else if (step.kind === "note" && step.source === "permission")
      line(dim(step.text.split("\n").at(-1) ?? ""));
    else if (step.kind === "result") {
      const call = calls.get(step.call);
      if (call) line(stepLine(call, step));
    }
  };
}
