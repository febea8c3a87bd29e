import { existsSync } from "node:fs";
import { join } from "node:path";
import { brokenHooksWarning, readHookSettings } from "../../gitstore/extensions/read-hooks.js";
import { writeAtomically } from "../../gitstore/files.js";
import { digestOf } from "../../gitstore/trust/trust-store.js";
import { warnOnce } from "../../gitstore/warn-once.js";
import type { TrustItem } from "../../model/trust-item.js";
import { UserError } from "../../model/user-error.js";
import type { ActiveTurn } from "../turn/active-turn.js";
import { TurnHooks } from "./turn-hooks.js";

/** Read once a turn. Throws rather than go on without a gate that a typing error took away. */
export function loadHooks(turn: ActiveTurn): { hooks?: TurnHooks; inert: TrustItem[] } {
  const { project } = turn;
  const { hooks, inert, notices, broken } = readHookSettings(project);
  for (const { error, mayGate } of broken) {
    if (mayGate)
      throw new UserError(
        error.code,
        `${error.message}; no turn runs without its hooks`,
        error.hint,
        error.kind,
      );
    warnOnce(project, brokenHooksWarning(error));
  }
  for (const notice of notices) {
    const told = join(project.repo.localDir, "notices", digestOf(notice));
    if (existsSync(told)) continue;
    project.warn(turn.redactor.redact(notice));
    writeAtomically(told, "");
  }
  return { hooks: hooks.length > 0 ? new TurnHooks(turn, hooks) : undefined, inert };
}
