import type { Problem } from "../../model/workflow/workflow.js";
import { dim, joined, red, type Styled, styled, yellow } from "./styled.js";

/** Errors and then warnings, in the form that editors jump to. */
export function problemLines(problems: readonly Problem[]): Styled {
  const lines = problems
    .toSorted((a, b) => a.severity.localeCompare(b.severity))
    .map(({ severity, at, message, hint }) => {
      const label = (severity === "error" ? red : yellow)(`${severity}:`);
      return styled`${at}: ${label} ${message}\n${hint ? styled`  ${dim("hint:")} ${hint}\n` : ""}`;
    });
  return joined(lines);
}
