import { readFileSync, statSync } from "node:fs";
import { resolve } from "node:path";
import type { SessionUpdate, ToolCallContent, ToolCallUpdate, ToolKind } from "@agentclientprotocol/sdk";
import { fence } from "../../model/base/text.js";
import { describeCall, parseArguments } from "../../model/session/describe-call.js";
import { COMPACTED, markerText, steerLabel } from "../../model/session/describe-entries.js";
import type { Entry, Step, ToolCall, ToolResult } from "../../model/session/entry.js";
import { hunksOf } from "../../model/session/hunks.js";
import type { EntryEvent, LiveEntry } from "../../model/session/live-entry.js";
import { todosIn } from "../../model/session/todos.js";

const KINDS: Record<string, ToolKind> = {
  read: "read",
  write: "edit",
  edit: "edit",
  bash: "execute",
  grep: "search",
  glob: "search",
  todo: "think",
};

const LARGEST_PREVIEW = 1_000_000;

type Chunk = "user_message_chunk" | "agent_message_chunk" | "agent_thought_chunk";

export const chunk = (sessionUpdate: Chunk, text: string): SessionUpdate[] =>
  text ? [{ sessionUpdate, content: { type: "text", text } }] : [];

export const remark = (text: string) => chunk("agent_message_chunk", `\n\n${text}\n\n`);

export const verbatim = (text: string): ToolCallContent[] =>
  text ? [{ type: "content", content: { type: "text", text: fence(text) } }] : [];

interface OpenCall {
  call: ToolCall;
  toolCallId: string;
  path?: string;
  diff?: ToolCallContent;
}

/** Tells an editor what happens in one turn or command, as it runs or from the record. */
export class EntryUpdates {
  readonly #entry: LiveEntry;
  readonly #cwd: string;
  readonly #open = new Map<string, OpenCall>();
  #calls = 0;
  #hasEnded = false;

  constructor(entry: LiveEntry, cwd: string) {
    this.#entry = entry;
    this.#cwd = cwd;
  }

  /** Each entry ends in words of the agent's, or an editor would join two messages of the person's. */
  static replay(entry: Entry, cwd: string): SessionUpdate[] {
    if (entry.kind === "run")
      return [...chunk("user_message_chunk", entry.user), ...remark(fence(entry.text))];
    if (entry.kind !== "turn" && entry.kind !== "shell") return remark(markerText(entry));
    const updates = new EntryUpdates(entry, cwd);
    if (entry.kind === "shell") {
      const typed = `${entry.private ? "!!" : "!"}${entry.command}`;
      return [
        ...chunk("user_message_chunk", typed),
        ...updates.#commandBegan(),
        ...updates.#commandStands(),
        ...remark(entry.exitCode === undefined ? "It was stopped." : `Exited with ${entry.exitCode}.`),
      ];
    }
    return [
      ...chunk("user_message_chunk", entry.user),
      ...entry.steps.flatMap((step) => [...wordsOf(step), ...updates.#step(step)]),
      ...(entry.status === "completed"
        ? []
        : remark(entry.error ? `The turn failed: ${entry.error}` : "The turn was stopped.")),
    ];
  }

  /** The call that a question is about: calls that can ask run in order. */
  get waitingCall(): ToolCallUpdate {
    const [open] = this.#open.values();
    if (!open) return { toolCallId: this.#entry.id };
    // Some editors show only the title, and nobody should allow a command of which they saw a part.
    const title = describeCall(open.call, Infinity);
    return { toolCallId: open.toolCallId, title, content: open.diff ? [open.diff] : toBeWritten(open) };
  }

  follow(event: EntryEvent): SessionUpdate[] {
    if (this.#entry.kind === "shell")
      return event.kind === "begin" ? this.#commandBegan() : this.#commandStands();
    if (event.kind === "text") return chunk("agent_message_chunk", event.text);
    if (event.kind === "reasoning") return chunk("agent_thought_chunk", event.text);
    if (event.kind === "step") return this.#step(event.step);
    const open = "call" in event && this.#open.get(event.call);
    if (!open) return [];
    const content = event.kind === "tool-output" ? verbatim(event.text) : undefined;
    return [
      { sessionUpdate: "tool_call_update", toolCallId: open.toolCallId, status: "in_progress", content },
    ];
  }

  /** For the calls that a stopped turn never finished. */
  abandon(): SessionUpdate[] {
    return Array.from(this.#open.values(), ({ toolCallId }) => ({
      sessionUpdate: "tool_call_update",
      toolCallId,
      status: "failed",
    }));
  }

  #step(step: Step): SessionUpdate[] {
    if (step.kind === "reply") return step.calls.map((call) => this.#announce(call));
    if (step.kind === "result") return this.#finish(step);
    return step.kind === "summary" ? remark(`${COMPACTED}.`) : [];
  }

  #announce(call: ToolCall): SessionUpdate {
    const input = parseArguments(call.input) ?? {};
    const { file_path: file, old_string: oldText, new_string: newText } = input;
    const path = typeof file === "string" ? resolve(this.#cwd, file) : undefined;
    const isEdit = path && call.name === "edit" && typeof oldText === "string" && typeof newText === "string";
    const diff: ToolCallContent | undefined = isEdit ? { type: "diff", path, oldText, newText } : undefined;
    // Models reuse their ids.
    const toolCallId = `${this.#entry.id}-${++this.#calls}`;
    this.#open.set(call.id, { call, toolCallId, path, diff });
    return {
      sessionUpdate: "tool_call",
      toolCallId,
      title: describeCall(call),
      kind: KINDS[call.name] ?? "other",
      status: "pending",
      rawInput: input,
      locations: path ? [{ path }] : [],
      content: diff ? [diff] : [],
    };
  }

  #finish(result: ToolResult): SessionUpdate[] {
    const { call, status, output } = result;
    const open = this.#open.get(call);
    if (!open) return [];
    this.#open.delete(call);
    const { toolCallId, diff } = open;
    if (status !== "ok")
      return [{ sessionUpdate: "tool_call_update", toolCallId, status: "failed", content: verbatim(output) }];
    const diffs = diff ? [diff] : writtenBy(open, result);
    const content = diffs.length > 0 ? diffs : verbatim(output);
    const done: SessionUpdate = {
      sessionUpdate: "tool_call_update",
      toolCallId,
      status: "completed",
      content,
    };
    const entries = todosIn(open.call)?.map((todo) => ({ ...todo, priority: "medium" as const }));
    return entries ? [done, { sessionUpdate: "plan", entries }] : [done];
  }

  #commandBegan(): SessionUpdate[] {
    const entry = this.#entry;
    const title = entry.kind === "shell" ? entry.command : "";
    return [
      { sessionUpdate: "tool_call", toolCallId: entry.id, title, kind: "execute", status: "in_progress" },
    ];
  }

  #commandStands(): SessionUpdate[] {
    const entry = this.#entry;
    if (entry.kind !== "shell" || this.#hasEnded) return [];
    this.#hasEnded = Boolean(entry.ended);
    const ending = entry.exitCode === 0 ? "completed" : "failed";
    const status = entry.ended ? ending : "in_progress";
    return [
      { sessionUpdate: "tool_call_update", toolCallId: entry.id, status, content: verbatim(entry.output) },
    ];
  }
}

/** What a running turn has streamed or been typed already. */
function wordsOf(step: Step): SessionUpdate[] {
  if (step.kind === "steer") return chunk("user_message_chunk", `${step.text} (${steerLabel(step)})`);
  if (step.kind !== "reply" || step.cut === "retried") return [];
  return [...chunk("agent_thought_chunk", step.reasoning), ...chunk("agent_message_chunk", step.text)];
}

/** What a `write` would do to the file as it is. */
function toBeWritten({ call, path }: OpenCall): ToolCallContent[] {
  const newText = parseArguments(call.input)?.content;
  if (call.name !== "write" || !path || typeof newText !== "string") return [];
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats && (!stats.isFile() || stats.size > LARGEST_PREVIEW)) return [];
    return [{ type: "diff", path, oldText: stats ? readFileSync(path, "utf8") : null, newText }];
  } catch {
    return [];
  }
}

/** What a `write` did: a diff for each hunk of an overwrite, or the new file. */
function writtenBy({ call, path }: OpenCall, { diff, output }: ToolResult): ToolCallContent[] {
  const newText = parseArguments(call.input)?.content;
  if (call.name !== "write" || !path || typeof newText !== "string") return [];
  // An older record has no diff for an overwrite, which must not pass for a new file.
  if (diff === undefined)
    return output.startsWith("Created") ? [{ type: "diff", path, oldText: null, newText }] : [];
  const side = (lines: string[], other: string) =>
    lines.flatMap((line) => (line.startsWith(other) ? [] : `${line.slice(1)}\n`)).join("");
  return hunksOf(diff).map((lines) => ({
    type: "diff",
    path,
    oldText: side(lines, "+"),
    newText: side(lines, "-"),
  }));
}
