import { CappedText } from "../../model/capped-text.js";
import type { Hook } from "../../model/hooks/hook-settings.js";
import { type Verdict, verdictOf } from "../../model/hooks/hook-verdict.js";
import { LIMITS } from "../../model/limits.js";
import { runCommand } from "../shell/run-command.js";
import type { ActiveTurn } from "../turn/active-turn.js";

/** Throws if the turn is stopped meanwhile. */
export async function runHook(turn: ActiveTurn, hook: Hook, stdin: string): Promise<Verdict> {
  // `updatedInput` may hold a whole file.
  const stdout = new CappedText(LIMITS.reply);
  const stderr = new CappedText(LIMITS.toolOutput);
  const { root } = turn.project.repo;
  const end = await runCommand({
    command: hook.background
      ? `input=$(cat); (printf %s "$input" | eval "$SKEIN_HOOK") >/dev/null 2>&1 &`
      : hook.command,
    cwd: turn.cwd,
    env: {
      ...turn.env,
      CLAUDE_PROJECT_DIR: root,
      SKEIN_HOOK: hook.command,
      SKEIN_AGENT_SESSION: turn.session.header.id,
    },
    stdin,
    timeoutMs: hook.seconds * 1000,
    signal: turn.signal,
    onStdout: (text) => stdout.append(text),
    onStderr: (text) => stderr.append(text),
  });
  turn.signal.throwIfAborted();
  const exitCode = end.kind === "exited" ? end.exitCode : undefined;
  return verdictOf(hook, { exitCode, stdout: stdout.toString(), stderr: stderr.toString() });
}
