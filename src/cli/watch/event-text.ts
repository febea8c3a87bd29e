import type { Finding } from "../../model/chat-file/finding.js";
import { dim, green, joined, red, type Styled, styled, yellow } from "../../render/terminal/styled.js";
import type { WatchEvent } from "../../runner/watch/watch-context.js";

function findingText({ severity, message, hint }: Finding): Styled {
  const label = (severity === "error" ? red : yellow)(`${severity}:`);
  return styled`${label} ${message}\n${hint ? styled`${dim("hint:")} ${hint}\n` : ""}`;
}

export function eventText(event: WatchEvent): Styled {
  switch (event.kind) {
    case "ready":
      return styled`Watching ${event.desk}: ready. ${dim("Save a file in chat/ that ends in /send; Ctrl-C stops.")}\n`;
    case "definition": {
      const invalid = event.findings.some(({ severity }) => severity === "error");
      const verdict = event.committed ? `committed, ${invalid ? "with errors" : "valid"}` : "not committed";
      const sign = invalid ? red("✗") : green("✓");
      return styled`${sign} ${event.file}: ${verdict}\n${joined(event.findings.map(findingText))}`;
    }
    case "sent":
      return styled`› ${event.file}: ${event.summary}\n`;
    case "answered":
      return styled`${event.status === "completed" ? green("✓") : red("✗")} ${event.file}: ${event.status} ${dim(`(session ${event.session})`)}\n`;
    case "command":
      return event.exitCode === 0
        ? styled`${green("✓")} ${event.file}: done\n`
        : styled`${red("✗")} ${event.file}: exited with ${event.exitCode} ${dim("(the file says why)")}\n`;
    case "run":
      return styled`Run ${event.run} "${event.title}": ${event.status}\n`;
    case "problem": {
      const { file = "", message, hint } = event;
      const placed = message.startsWith(file) ? message : `${file}: ${message}`;
      return findingText({ severity: "error", message: placed, hint });
    }
  }
}
