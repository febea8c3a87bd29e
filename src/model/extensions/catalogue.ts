import { fairShare } from "../base/limits.js";
import { oneLine } from "../base/text.js";

const BUDGET = 16_000;
const SHORTEST = 60;

/** Lines for a tool's description. Every request carries them, so the more there are, the shorter the longest get. */
export function catalogue(items: readonly { name: string; description?: string }[]): string {
  const lengths = items.map(({ description = "" }) => description.length);
  const width = Math.max(SHORTEST, fairShare(lengths, BUDGET));
  return items
    .map(({ name, description }) => `\n- ${name}${description ? `: ${oneLine(description, width)}` : ""}`)
    .join("");
}

/** The item with this name. One from a plugin or folder, `group:name`, also answers to `name`. */
export function pickNamed<Item extends { name: string }>(
  items: readonly Item[],
  name: string,
): Item | undefined {
  return items.find((item) => item.name === name) ?? items.find((item) => item.name.endsWith(`:${name}`));
}
