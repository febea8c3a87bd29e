import {
  type AgentSwitch,
  type Compaction,
  type Entry,
  type Reset,
  type Rewind,
  turnsOf,
} from "../../model/session/entry.js";

/** The number of each turn, by its id. */
export const numberTurns = (entries: readonly Entry[]) =>
  new Map(turnsOf(entries).map(({ id }, index) => [id, index + 1]));

export function markerText(
  entry: AgentSwitch | Reset | Compaction | Rewind,
  turnNumbers: ReadonlyMap<string, number>,
): string {
  switch (entry.kind) {
    case "switch":
      return `Switched to agent: ${entry.agent} (${entry.model})`;
    case "reset":
      return "Conversation reset";
    case "compaction":
      return "Compacted the context";
    case "rewind": {
      if (entry.to === null) return "Rewound to the start";
      const number = turnNumbers.get(entry.to);
      return number ? `Rewound to turn ${number}` : "Rewound";
    }
  }
}
