import { UserError } from "../../model/base/errors.js";
import type { Message } from "../../model/session/context.js";
import { estimateMessages, estimateTokens } from "../../model/session/context-size.js";
import type { ServedModel } from "../providers/model.js";
import type { Equipment } from "./equip-turn.js";

/** With less than this beside the fixed prompt, no call and its result would fit. */
const LEAST_FREE_TOKENS = 300;
const STATED_WINDOW = /(?:context (?:length|size|window)|n_ctx|> )\D{0,12}(\d{4,})/i;

/** How much of the model's window a turn has for its messages. */
export class ContextRoom {
  readonly #model: ServedModel;
  readonly #equipment: Pick<Equipment, "system" | "tools">;
  #learnt = Infinity;

  constructor(model: ServedModel, equipment: Pick<Equipment, "system" | "tools">) {
    this.#model = model;
    this.#equipment = equipment;
  }

  /** Infinity while it is unknown. */
  get window(): number {
    return Math.min(this.#model.contextWindow ?? Infinity, this.#learnt);
  }

  /** In tokens, beside the system prompt and the tools. */
  get free(): number {
    if (this.window === Infinity) return Infinity;
    const { prompt, tools } = this.#fixed();
    return this.window - prompt - tools;
  }

  /** The provider refused these messages, so its window is smaller than they are, whatever the settings say. */
  learn(refusal: string, messages: readonly Message[]): void {
    const { prompt, tools } = this.#fixed();
    const sent = estimateMessages(messages);
    const stated = Number(STATED_WINDOW.exec(refusal)?.[1]);
    // A provider may count more tokens than the estimate does, or keep some of the window for the reply.
    this.#learnt = Math.min(
      this.#learnt,
      stated < prompt + tools + sent ? stated : prompt + tools + Math.floor(0.75 * sent),
    );
  }

  assertPromptFits(): void {
    if (this.free >= LEAST_FREE_TOKENS) return;
    const { prompt, tools } = this.#fixed();
    const size = this.window === this.#model.contextWindow ? `${this.window}-token ` : "";
    throw new UserError(
      "prompt-too-large",
      `the system prompt (about ${prompt} tokens) and ${this.#equipment.tools.length} tools (about ${tools}) leave no room in the ${size}window of ${this.#model.ref}`,
      "shorten AGENTS.md, give the agent fewer tools, skills or MCP servers, or use a larger window",
    );
  }

  #fixed() {
    const { system, tools } = this.#equipment;
    const sent = tools.map(({ name, description, parameters }) => ({ name, description, parameters }));
    return { prompt: estimateTokens(system), tools: estimateTokens(JSON.stringify(sent)) };
  }
}
