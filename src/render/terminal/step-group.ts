import { countEach } from "../../model/group-by.js";
import { plural } from "../../model/plural.js";
import type { ToolCall, ToolResult } from "../../model/session/entry.js";
import { stepLine } from "./step-line.js";
import { dim, italic, type Styled } from "./styled.js";
import { fit, wrap } from "./wrap.js";

const LIVE_STEPS = 5;
const LIVE_REASONING_ROWS = 3;

/** The reasoning and tool calls between two things that the agent says: listed while they run, then one line. */
export class StepGroup {
  readonly #steps: { call: ToolCall; result?: ToolResult }[] = [];
  #reasoning = "";
  #thought = false;

  think(text: string): void {
    this.#thought = true;
    this.#reasoning = (this.#reasoning + text).slice(-2000);
  }

  add(calls: readonly ToolCall[]): void {
    this.#reasoning = "";
    for (const call of calls) this.#steps.push({ call });
  }

  /** Returns the call that this is the result of. */
  finish(result: ToolResult): ToolCall | undefined {
    const step = this.#steps.findLast(({ call }) => call.id === result.call);
    if (step) step.result = result;
    return step?.call;
  }

  live(width: number): Styled[] {
    const hidden = this.#steps.length - LIVE_STEPS;
    const reasoning = wrap(this.#reasoning.trim().replace(/\s+/g, " "), width).slice(-LIVE_REASONING_ROWS);
    return [
      ...(hidden > 0 ? [dim(`… ${plural(hidden, "earlier step")}`)] : []),
      ...this.#steps.slice(-LIVE_STEPS).map(({ call, result }) => fit(stepLine(call, result), width)),
      ...(this.#reasoning.trim() ? reasoning.map((row) => dim(italic(row))) : []),
    ];
  }

  /** `unfold` is the command that shows them again. */
  folded(unfold: string, width: number): Styled[] {
    if (this.#steps.length === 0) return this.#thought ? [dim(`▸ Reasoning · ${unfold}`)] : [];
    const counts = countEach(this.#steps.map(({ call }) => call.name));
    const tools = Array.from(counts, ([name, count]) => (count > 1 ? `${name} ×${count}` : name)).join(", ");
    const failed = this.#steps.filter(({ result }) => result?.status !== "ok").length;
    const note = failed > 0 ? ` (${failed} did not succeed)` : "";
    return [
      fit(dim(`▸ Worked through ${plural(this.#steps.length, "step")}${note}: ${tools} · ${unfold}`), width),
    ];
  }
}
