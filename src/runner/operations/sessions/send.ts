import type { Project } from "../../../gitstore/record/project.js";
import { usageError } from "../../../model/base/errors.js";
import type { Mode } from "../../../model/session/entry.js";
import { addMessage, type MessageOptions, readMessage, type SendResult } from "../../turn/add-message.js";
import { runTurn } from "../../turn/run-turn.js";

export type { SendResult };

export interface SendOptions extends MessageOptions {
  /**
   * Default: chat, or plan if the last turn was. Feature and refactor run a workflow as a conversation of its own, in a
   * new session isolated by default.
   */
  mode?: Mode;
}

/**
 * Sends a message, or runs the command that follows a `!`. Once the message is journalled a failure is
 * returned, and recorded; before that it is thrown, and keeping the message is the caller's job.
 */
export async function sendMessage(
  project: Project,
  message: string,
  options: SendOptions = {},
): Promise<SendResult> {
  const { mode, session: target = {} } = options;
  if ((mode !== "feature" && mode !== "refactor") || readMessage(message, options).kind === "shell") {
    const plan = mode && mode === "plan";
    const workflowTools = () => import("../../workflow/authoring-tools.js");
    return addMessage(project, message, options, (session, text) =>
      runTurn(session, text, { ...options, plan, workflowTools }),
    );
  }
  const { gatedSkillIn } = await import("../../../model/extensions/skill.js");
  if (gatedSkillIn(message))
    throw usageError(
      "skill-refused",
      `${gatedSkillIn(message)} has hooks, denied tools or a subagent, which ${mode} mode would pass over`,
      "send it with `--mode chat`",
    );
  const { loadMode, runMode } = await import("../../workflow/modes/run-mode.js");
  const loaded = await loadMode(project, mode);
  const isolated =
    typeof target === "string"
      ? target
      : { ...target, isolate: target.isolate ?? target.worktree === undefined };
  return addMessage(project, message, { ...options, session: isolated }, (session, text) => {
    if (!session.header.readOnly) return runMode(session, loaded, text, options);
    const { id } = session.header;
    throw usageError(
      "read-only-fork",
      `session ${id} is a read-only fork, and ${mode} mode changes files`,
      `go on from it with \`skein session fork ${id}\``,
    );
  });
}
