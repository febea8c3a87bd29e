import { UserError } from "../../model/user-error.js";

/** Guards against accident only: an agent that means to can unset the variable. `what` is such as "granting trust". */
export function refuseInsideAgentShell(what: string): void {
  if (!process.env.SKEIN_AGENT_SESSION) return;
  throw new UserError(
    "agent-shell",
    `${what} is for a person, and this is an agent's shell`,
    "ask the person to do it in their own terminal",
  );
}
