import type { AgentSwitch, Compaction, Reset, Rewind } from "../../model/session/entry.js";

/** `turnNumbers` maps the ids of the session's turns to their numbers. */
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
      const number = turnNumbers.get(entry.to ?? "");
      return number ? `Rewound to turn ${number}` : "Rewound";
    }
  }
}
