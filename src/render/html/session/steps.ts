import { countEach } from "../../../model/base/collections.js";
import { fieldsOf } from "../../../model/base/json.js";
import { oneLine, plural } from "../../../model/base/text.js";
import { resultsOf } from "../../../model/session/context.js";
import { describeCall, parseArguments } from "../../../model/session/describe-call.js";
import { clearingText, steerLabel } from "../../../model/session/describe-entries.js";
import type { Reply, Steer, ToolCall, ToolResult, Turn } from "../../../model/session/entry.js";
import { shownOutput } from "../../../model/session/passages.js";
import { todoLine, todoProgress, todosOf } from "../../../model/session/todos.js";
import { formatDuration, signedLines } from "../../text/quantities.js";
import { diffLines } from "../parts/diff.js";
import { type Content, type Html, html, type Links, link, separated } from "../parts/html.js";
import { badge, chip, commandLine, image, stateSign, verbatim } from "../parts/labels.js";
import { markdown } from "../parts/markdown.js";

export interface StepContext {
  links: Links;
  /** The turn's element id. */
  id: string;
  running: boolean;
  /** The results that the page's script takes from the search text, each with its number there. */
  packed: ReadonlyMap<ToolResult, number>;
  titleOf(session: string): string;
}

const CUTS = {
  length: "Cut off at the model's output limit",
  filtered: "Cut off by the provider's filter",

  error: "Cut off by an error",
  retried: "Failed, and asked again",
};

const duration = (ms: number | undefined) =>
  ms !== undefined && html`<span class="took">${formatDuration(ms)}</span>`;

/** The reply that ends the turn without calling a tool, which is shown outside the fold. */
export function closingReply(turn: Turn): Reply | undefined {
  const last = turn.steps.findLast((step) => step.kind === "reply");
  return last?.calls.length === 0 ? last : undefined;
}

export function replyBody(reply: Reply): Content {
  return [
    reply.reasoning.trim() &&
      html`<details class="reasoning"><summary>Reasoning</summary>${markdown(reply.reasoning)}</details>`,
    reply.text.trim() && markdown(reply.text),
    // An interruption is shown once, at the end of its turn.
    reply.cut && reply.cut !== "interrupted" && html`<p>${badge("warning", CUTS[reply.cut])}</p>`,
  ];
}

/** The plan as this turn left it, if it set one. */
export function plan(turn: Turn): Content {
  const todos = todosOf([turn]);
  if (todos.length === 0) return false;
  const items = todos.map((todo) => html`<li class="${todo.status}">${todoLine(todo)}</li>`);
  return html`<div class="todos"><b>Plan</b> <span class="meta">${todoProgress(todos)}</span><ul>${items}</ul></div>`;
}

/** Everything before the closing reply, folded unless the turn is still at work or a person spoke in it. */
export function steps(turn: Turn, context: StepContext): Content {
  const closing = closingReply(turn);
  const items: Content[] = [];
  const results: ToolResult[] = [];
  const recorded = new Set(turn.steps);
  turn.steps.forEach((step, index) => {
    if (step.kind === "note") {
      items.push(
        html`<li class="said"><details class="reasoning"><summary>Added to the context by ${step.source}</summary>${verbatim(step.text)}</details></li>`,
      );
    }
    if (step.kind === "clearing")
      items.push(html`<li class="said"><span class="meta">${clearingText(step)}</span></li>`);
    if (step.kind === "steer") items.push(html`<li class="said">${steerMessage(step)}</li>`);
    if (step.kind !== "reply" || step === closing) return;
    if (step.text.trim() || step.reasoning.trim() || step.cut) {
      items.push(html`<li class="said"><div>${replyBody(step)}</div>${duration(step.ms)}</li>`);
    }
    resultsOf(turn, index).forEach((result, position) => {
      const call = step.calls[position];
      const pending = context.running && !recorded.has(result);
      if (call)
        items.push(
          toolStep(call, pending ? undefined : result, `${context.id}-step-${results.push(result)}`, context),
        );
    });
  });
  if (items.length === 0) return false;
  const stepless = turn.run ? "Progress of the run" : "Before the reply";
  const title = results.length === 0 ? stepless : `Worked through ${plural(results.length, "step")}`;
  return html`<details class="steps" id="${context.id}-steps"${(context.running || turn.steps.some(({ kind }) => kind === "steer")) && html` open`}>
    <summary><b>${context.running ? "Working…" : title}</b>${overview(turn, results)}</summary>
    <ol>${items}</ol>
  </details>`;
}

/** What a person wrote, and what they attached to it. */
export function messageBody(text: string, attachments: Turn["attachments"]): Content {
  const items = attachments?.map((item) =>
    item.image ? image(item.image, item.path) : chip(`@${item.path}`),
  );
  return [markdown(text), items && html`<div class="attachments">${items}</div>`];
}

function steerMessage(step: Steer): Html {
  return html`<div class="user">
    <div class="byline"><b>${step.author ?? "User"}</b>${chip(steerLabel(step))}</div>
    ${messageBody(step.text, step.attachments)}
  </div>`;
}

function overview(turn: Turn, results: readonly ToolResult[]): Html {
  const counts = countEach(results.map(({ name }) => name));
  const failed = results.filter(({ status }) => status === "error").length;
  const spent = (kind: "reply" | "result", label: string) => {
    const ms = turn.steps.reduce((sum, step) => sum + (step.kind === kind ? (step.ms ?? 0) : 0), 0);
    return ms > 0 && `${label} ${formatDuration(ms)}`;
  };
  const tools = [...counts].slice(0, 5).map(([name, count]) => `${count} ${oneLine(name, 24)}`);
  return html`<span class="meta">${separated([...tools, failed > 0 && html`<span class="minus">${failed} failed</span>`])}</span>
    <span class="took wide">${separated([spent("reply", "model"), spent("result", "tools")])}</span>`;
}

function toolStep(call: ToolCall, result: ToolResult | undefined, id: string, context: StepContext): Html {
  const subject = describeCall(call, 200).slice(call.name.length);
  const subagents = result?.sessions?.map(
    (session) =>
      html`<p>${chip("subagent")} ${link(context.links.to("sessions", session), context.titleOf(session))}</p>`,
  );
  return html`<li><details class="step" id="${id}">
    <summary>${stateSign(result?.status ?? "running")}<b>${call.name}</b><code>${subject}</code>${duration(result?.ms)}</summary>
    <div class="step-body">
      ${result?.diff === undefined ? callInput(call) : overwrite(result.diff)}${result?.output && output(result, context)}${result?.images?.map((item) => image(item, "An image that the tool returned"))}
      ${subagents}<a class="meta" href="#${id}">Link to this step</a>
    </div>
  </details></li>`;
}

const OUTPUT_START = 160;

function output(result: ToolResult, { packed }: StepContext): Html {
  const [text, number] = [shownOutput(result), packed.get(result)];
  if (number === undefined) return verbatim(text);
  const start = text.slice(0, OUTPUT_START).toWellFormed();
  return html`<pre class="output" tabindex="0" data-output="${number}">${"\n"}${start}${"\n"}… The rest needs scripts, or skein report ID.</pre>`;
}

/** The call's own arguments would show an overwrite as a pure addition. */
function overwrite(diff: string): Content {
  const hunks = diff.split(/^@@\n/m).filter(Boolean);
  return hunks.map(
    (hunk) => html`<div class="diff bare">${diffLines({ lines: hunk.replace(/\n$/, "").split("\n") })}</div>`,
  );
}

/** What skein, Claude Code, pi and opencode call the arguments of their file tools. */
const NAMES = {
  path: ["file_path", "filePath", "path"],
  before: ["old_string", "oldString", "oldText"],
  after: ["new_string", "newString", "newText", "content"],
};

/** The usual tools' arguments as a person reads them, and any others as JSON. */
function callInput(call: ToolCall): Content {
  const input = parseArguments(call.input);
  if (!input) return verbatim(call.input, "code");
  const take = (from: Record<string, unknown>, names: readonly string[]) =>
    names.flatMap((name) => {
      const value = from[name];
      if (typeof value !== "string") return [];
      delete from[name];
      return [value];
    });
  const tool = call.name.toLowerCase();
  const isFileTool = ["read", "write", "edit", "multiedit"].includes(tool);
  const listed = isFileTool && Array.isArray(input.edits) ? input.edits.map(fieldsOf) : [];
  const diffs = (isFileTool ? [input, ...listed] : []).map((edit) => {
    const lines = [
      ...take(edit, NAMES.before).flatMap((text) => signedLines("-", text)),
      ...take(edit, NAMES.after).flatMap((text) => signedLines("+", text)),
    ];
    return lines.length > 0 && html`<div class="diff bare">${diffLines({ lines })}</div>`;
  });
  if (diffs.some(Boolean) && listed.every((edit) => Object.keys(edit).length === 0)) delete input.edits;
  return [
    tool === "bash" && take(input, ["command"]).map(commandLine),
    isFileTool &&
      take(input, NAMES.path).map((path) => !describeCall(call, 200).includes(path) && verbatim(path)),
    diffs,
    Object.keys(input).length > 0 && verbatim(JSON.stringify(input, null, 2), "code"),
  ];
}
