import { ON_MAC } from "../../shell/sandbox/layers.js";
import { checkSandbox as selfCheck } from "../../shell/sandbox/open-sandbox.js";
import { chooseSandbox, type SandboxChoice } from "../../tools/sandbox-choice.js";
import { type Finding, ok, problem, warning } from "./finding.js";

export async function checkSandbox(): Promise<Finding[]> {
  let choice: SandboxChoice;
  try {
    choice = chooseSandbox({});
  } catch {
    // The check of the configuration says what is wrong with it.
    return [];
  }
  const { level, demandedBy } = choice;
  if (level === "off") return [ok("sandbox", "off, as config.yaml says")];
  const lack = await selfCheck();
  if (!lack)
    return [ok("sandbox", `${level}, by ${ON_MAC ? "Seatbelt" : "bubblewrap"}; it passed its self-check`)];
  return demandedBy
    ? [problem("sandbox", `${lack.reason}, so turns at the level ${level} are refused`, lack.hint)]
    : [warning("sandbox", `${lack.reason}, so an agent's commands run with all your rights`, lack.hint)];
}
