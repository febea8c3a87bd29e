import { existsSync } from "node:fs";
import { join } from "node:path";
import { keptById } from "../../gitstore/kept-by-id.js";
import { digestOf } from "../../gitstore/trust/trust-store.js";
import type { Hook } from "../../model/hooks/hook-settings.js";
import { topTurnOf } from "../agents/parent-turns.js";
import type { ActiveTurn } from "../turn/active-turn.js";

/** A SessionStart hook's CLAUDE_ENV_FILE. Each has its own, so that running it again replaces only what it set. */
export function envFileOf(turn: ActiveTurn, hook: Hook): string {
  const { session } = topTurnOf(turn);
  return join(keptById(turn.project.repo, "hook-env", session.header.id), digestOf(hook.command));
}

/** The files for the agent's shell to read before each command. */
export function envFilesOf(turn: ActiveTurn, hooks: readonly Hook[]): string[] {
  const starters = hooks.filter(({ event }) => event === "SessionStart");
  return [...new Set(starters.map((hook) => envFileOf(turn, hook)))].filter((path) => existsSync(path));
}
