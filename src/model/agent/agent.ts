import type { ReasoningLevel } from "../session/entry.js";

export interface Agent {
  name: string;
  description?: string;
  prompt: string;
  model?: string;
  thinking?: ReasoningLevel;
  /** The tools it may use; without a list, the default ones. */
  tools?: readonly string[];
  /** Taken away from those. */
  deniedTools?: readonly string[];
  disabled?: boolean;
}

/** The built-in agent that answers unless a workspace names another. */
export const USUAL_AGENT = "coder";
