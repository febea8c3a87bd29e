// Hooks for what happens outside the agent's loop. Without a settings file, nothing more than this is loaded.
import { EventEmitter } from "node:events";
import { placesOf } from "../../../gitstore/config/extension-files.js";
import type { HookSettings } from "../../../gitstore/config/hook-files.js";
import type { Project } from "../../../gitstore/record/project.js";
import { messageOf, UserError } from "../../../model/base/errors.js";
import { newId } from "../../../model/base/ids.js";
import type { HookVerdict } from "../../../model/extensions/hook-protocol.js";
import type { HookEvent } from "../../../model/extensions/hook-settings.js";
import type { Entry } from "../../../model/session/entry.js";

export interface Occasion {
  /** Of the session or run; empty before there is one. */
  id: string;
  /** What matchers are compared with. */
  names?: string[];
  cwd?: string;
  entries?: readonly Entry[];
  signal?: AbortSignal;
}

/** The hooks of each turn that this process is running, by its session. They include its agent's and skills' own. */
export const runningHooks = new Map<
  string,
  {
    fire(event: HookEvent, fields: object, names?: string[]): Promise<HookVerdict[]>;
    permissionRequest(call: {
      name: string;
      input: Record<string, unknown>;
    }): Promise<{ refusal?: string } | undefined>;
  }
>();

/** What each session's latest turn in this process ran with, if that held a ConfigChange hook. */
export const watchedSettings = new Map<string, HookSettings>();

/** The sessions for which this process has run SessionStart. */
export const startedSessions = new Set<string>();

/** Emits `wake` with a session's id when a background hook has an objection for it. */
export const rewakes = new EventEmitter<{ wake: [session: string, isUnheard: () => boolean] }>();

async function runHooks(
  project: Project,
  event: HookEvent,
  fields: object,
  occasion: Occasion,
): Promise<HookVerdict[]> {
  const ofTurn = runningHooks.get(occasion.id);
  if (ofTurn) return ofTurn.fire(event, fields, occasion.names);
  if (placesOf(project, "hooks").length === 0) return [];
  const { fireOnce } = await import("./hook-runner.js");
  return fireOnce(project, event, fields, occasion);
}

/** For a gate at which nobody can be asked. Throws if a hook refuses; `what` is such as "the compaction". */
export async function passHooks(
  project: Project,
  event: HookEvent,
  what: string,
  fields: object,
  occasion: Occasion,
): Promise<HookVerdict[]> {
  const verdicts = await runHooks(project, event, fields, occasion);
  const refusal = verdicts.find(
    ({ decision, halt, updatedInput }) => decision === "block" || decision === "ask" || halt || updatedInput,
  );
  if (!refusal) return verdicts;
  const reason = (await project.redactor()).redact(refusal.reason || refusal.halt || "it gave no reason");
  throw new UserError(
    "hook-blocked",
    `a ${event} hook refused ${what}: ${reason}`,
    `see to that, or change the hook in ${refusal.hook.source}`,
  );
}

/** For an event that only informs, so that a failure is a warning. */
export async function tellHooks(
  project: Project,
  event: HookEvent,
  fields: object,
  occasion: Occasion,
): Promise<void> {
  await runHooks(project, event, fields, occasion).catch((error) => {
    if (!occasion.signal?.aborted) project.warn(`the ${event} hooks were not run: ${messageOf(error)}`);
  });
}

export interface HookNotification {
  /** Of the session or run. */
  id: string;
  /** `permission_prompt` when it waits for a person, `idle_prompt` when it has ended. */
  type: "permission_prompt" | "idle_prompt";
  title: string;
  message: string;
}

/** Never throws. */
export function runNotificationHooks(
  project: Project,
  { id, type, title, message }: HookNotification,
): Promise<void> {
  return tellHooks(
    project,
    "Notification",
    { notification_type: type, title, message },
    { id, names: [type] },
  );
}

export async function runSessionEndHooks(
  project: Project,
  id: string,
  reason: "clear" | "other",
): Promise<void> {
  if (startedSessions.delete(id) || reason === "clear")
    await tellHooks(project, "SessionEnd", { reason }, { id, names: [reason] });
}

/** Gives the function that a skill's !`command` must pass before it runs. */
export function skillCommandGate(
  project: Project,
  invoked_by: "user" | "claude" | "other",
  occasion: Occasion,
) {
  return async (command_name: string, command: string): Promise<void> => {
    const fields = {
      tool_name: "Bash",
      tool_input: { command },
      tool_use_id: newId(),
      command_name,
      invoked_by,
    };
    const names = ["Bash", command_name];
    await passHooks(project, "PreSkillShellCommand", `a command of ${command_name}`, fields, {
      ...occasion,
      names,
    });
  };
}
