import { UserError } from "../../model/base/errors.js";
import { mayUse } from "../../model/extensions/agent.js";
import { pickNamed } from "../../model/extensions/catalogue.js";
import type { Subagents } from "../tools/delegate.js";
import type { LoadedSkill } from "../tools/skills.js";
import type { ToolContext, ToolOutput } from "../tools/tool.js";
import type { ActiveTurn } from "./active-turn.js";

/** Claude Code's own agents. The turn's agent stands in for them, and for the first two it can only look. */
const LOOKING = /^(explore|plan)$/i;
const GENERAL = /^general-purpose$/i;

/** Gives a skill's text to a subagent as its task. Throws rather than run it with another agent or model than it names. */
export async function forkSkill(
  turn: ActiveTurn,
  subagents: Subagents | undefined,
  { name, source, fork: { agent: written, model } = {} }: LoadedSkill,
  text: () => Promise<string>,
  showOutput?: ToolContext["showOutput"],
): Promise<ToolOutput> {
  const refused = (why: string, hint = `see to that, or change ${source}`) =>
    new UserError("skill-refused", `${name} runs in a subagent, but ${why}`, hint);
  if (!subagents || !mayUse(turn.agent, "delegate"))
    throw refused(`${turn.agent.name} cannot start one here`, "use it with an agent that has `delegate`");
  const agent = written && pickNamed(await subagents.agents(), written)?.name;
  const onlyLooks = !agent && LOOKING.test(written ?? "");
  if (written && !agent && !onlyLooks && !GENERAL.test(written))
    throw refused(`its agent, ${written}, is not ready`, "see `skein agent list`");
  const denial = await (await turn.permissions()).refusalOf("delegate", {
    tasks: [{ agent: agent ?? written }],
  });
  if (denial) throw refused(`that is not allowed. ${denial}`);
  await turn.beforeChange();
  const output = await subagents.run([{ prompt: await text(), agent }], { model, onlyLooks, showOutput });
  if (!output.sessions) throw refused(`that did not start: ${output.text.replace(/^.*\n/, "")}`);
  return output;
}
