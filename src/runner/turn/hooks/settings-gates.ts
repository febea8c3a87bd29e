// Gates that are checked before a turn, and stop it.
import { isManaged } from "../../../gitstore/config/claude-settings.js";
import { shortPath } from "../../../gitstore/config/extension-text.js";
import type { HookSettings } from "../../../gitstore/config/hook-files.js";
import { UserError } from "../../../model/base/errors.js";
import { describeHook, type Hook } from "../../../model/extensions/hook-settings.js";
import type { ActiveTurn } from "../active-turn.js";
import type { HookRunner } from "./hook-runner.js";
import { watchedSettings } from "./occasions.js";

/** Throws if the turn would pass over a hook that skein cannot run and that might have hidden or refused something. */
export function assertNoneUnheeded({ worktree }: ActiveTurn, hooks: readonly Hook[]): void {
  const isOwnWorktree = worktree.branch?.startsWith("skein/");
  const hook = hooks.find(
    ({ event, background }) =>
      !background && (event === "MessageDisplay" || (event === "WorktreeCreate" && isOwnWorktree)),
  );
  if (hook)
    throw new UserError(
      "hook-blocked",
      `skein cannot run ${describeHook(hook)}, which may hide or refuse something`,
      `to go on without it, put "ignoreEvents": ["${hook.event}"] in ~/.config/skein/hooks.json`,
    );
}

/** Puts each settings file that has changed since the last turn to the ConfigChange hooks of that turn. */
export async function checkChangedSettings(
  { project, session }: ActiveTurn,
  now: HookSettings,
  runner: HookRunner,
): Promise<void> {
  const before = watchedSettings.get(session.header.id);
  for (const path of new Set(before ? [...before.texts.keys(), ...now.texts.keys()] : [])) {
    if (!before || before.texts.get(path) === now.texts.get(path)) continue;
    const file = shortPath(project.repo.root, path);
    const source = isManaged(path) ? "policy_settings" : (SOURCES.get(file) ?? "user_settings");
    const verdicts = await runner.fire(before.hooks, "ConfigChange", { source, file_path: path }, [source]);
    const refusal = verdicts.find(({ decision, halt }) => decision === "block" || halt);
    if (refusal && !isManaged(path))
      throw new UserError(
        "hook-blocked",
        `a ConfigChange hook refused the change to ${file}: ${refusal.reason || "it gave no reason"}`,
        "put the file back, or start skein again to accept it",
      );
  }
  if (now.hooks.some(({ event }) => event === "ConfigChange")) watchedSettings.set(session.header.id, now);
  else watchedSettings.delete(session.header.id);
}

const SOURCES = new Map([
  [".claude/settings.json", "project_settings"],
  [".claude/settings.local.json", "local_settings"],
]);
