import type { TrustItem } from "../../../model/extensions/trust.js";
import type { Subagents } from "../../tools/delegate.js";
import type { LoadedSkill } from "../../tools/skills.js";
import type { ActiveTurn } from "../active-turn.js";
import { loadHookSettings } from "./hook-runner.js";
import { watchedSettings } from "./occasions.js";
import { declaredBy, noteAsking, TurnHooks } from "./turn-hooks.js";
import { takeUnbilled } from "./unbilled.js";

/** Read once a turn, and again when a skill brings more. `gated` are the skills that can. */
export function loadHooks(
  turn: ActiveTurn,
  gated: readonly LoadedSkill[],
  subagents: Subagents | undefined,
): { hooks?: TurnHooks; inert: TrustItem[] } {
  const settings = loadHookSettings(turn, declaredBy(turn));
  if (!turn.parent)
    for (const { whom, usage } of takeUnbilled(turn.project, turn.session.header.id))
      noteAsking(turn, whom, usage);
  const isNeeded =
    settings.hooks.some(({ event }) => event !== "Notification") ||
    gated.length > 0 ||
    watchedSettings.has(turn.session.header.id);
  return {
    hooks: isNeeded ? new TurnHooks(turn, settings, gated, subagents) : undefined,
    inert: settings.inert,
  };
}
