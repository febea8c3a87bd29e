import type { Mode, ReasoningLevel } from "./entry.js";

export const REASONING_LEVELS = ["off", "low", "medium", "high"] as const satisfies ReasoningLevel[];
export const MODES = ["chat", "feature", "refactor"] as const satisfies Mode[];
