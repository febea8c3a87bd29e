import type { OwnedSession } from "../../gitstore/sessions/owned-session.js";
import type { Worktree } from "../../gitstore/worktrees/worktree.js";
import { messageWithHint } from "../../model/base/errors.js";
import { newId } from "../../model/base/ids.js";
import { nameSome, oneLine } from "../../model/base/text.js";
import { LOOKING_TOOLS } from "../../model/extensions/tools.js";
import { alreadyRedacted } from "../../model/secrets/redacted.js";
import { describeCall, taskLine } from "../../model/session/describe-call.js";
import { type DelegatedTask, turnsOf } from "../../model/session/entry.js";
import type { Subagents, SubagentTask } from "../tools/delegate.js";
import type { ToolContext, ToolOutput } from "../tools/tool.js";
import { type ActiveTurn, lineageOf, type TurnSetup } from "./active-turn.js";
import { addMessage } from "./add-message.js";
import { agentsIn, loadAgent } from "./agents/load-agent.js";
import { chooseSpeaker } from "./agents/speaker.js";
import type { EntryOutcome } from "./record-entry.js";

const DEEPEST = 2;
const MOST_PER_TURN = 24;

type RunTurn = (session: OwnedSession, message: string, setup: TurnSetup) => Promise<EntryOutcome>;

interface SubagentReport {
  session?: string;
  heading: string;
  text: string;
  state: DelegatedTask["state"];
}

/** The subagents of such a turn are in plan mode. */
const onlyLooks = ({ entry, session }: ActiveTurn) =>
  entry.mode === "plan" || session.header.readOnly === true;

/** Undefined for a subagent that is as deep as they go. */
export function subagentsOf(turn: ActiveTurn, runTurn: RunTurn): Subagents | undefined {
  if (lineageOf(turn.parent).length >= DEEPEST) return undefined;
  const { project } = turn;
  return {
    async agents() {
      const agents = await agentsIn(project, { view: await project.record.view(), problems: [] });
      return agents.filter(({ state }) => state === "ready");
    },
    run: (tasks, instead) =>
      runSubagents(turn, tasks, instead?.showOutput, (session, message, setup) =>
        runTurn(session, message, {
          ...setup,
          model: instead?.model ?? setup.model,
          signal: instead?.signal ?? setup.signal,
          ...(instead?.onlyLooks && { tools: LOOKING_TOOLS, readOnly: true }),
        }),
      ),
  };
}

/** Each task is a turn of a new session, in this process and under this turn's signal, so they stop with it. */
async function runSubagents(
  turn: ActiveTurn,
  tasks: readonly SubagentTask[],
  showOutput: ToolContext["showOutput"] | undefined,
  runTurn: RunTurn,
): Promise<ToolOutput> {
  if (turn.family.subagents + tasks.length > MOST_PER_TURN)
    throw new Error(
      `One turn may start ${MOST_PER_TURN} subagents in all, so none was started. Do the rest yourself.`,
    );
  if (onlyLooks(turn) && tasks.some(({ isolate }) => isolate))
    throw new Error("Plan mode makes no branch, so no subagent was started. Leave out isolate.");
  turn.family.subagents += tasks.length;
  const lines: string[] = [];
  const reports = await Promise.all(
    tasks.map(async (given, index) => {
      const task = alreadyRedacted(oneLine(turn.redactor.redact(given.prompt), 200));
      const show = (progress: Omit<DelegatedTask, "task">, doing?: string) => {
        lines[index] = taskLine({ task, ...progress }, doing);
        showOutput?.(alreadyRedacted(lines.join("\n")));
      };
      const report = await runSubagent(turn, given, runTurn, (session, doing) =>
        show({ state: "running", session }, doing),
      );
      show(report);
      return { ...report, task };
    }),
  );
  const sessions = reports.flatMap(({ session }) => session ?? []);
  const parts = reports.map(({ heading, text }, index) => `## Task ${index + 1}: ${heading}\n${text}`);
  const failed = reports.filter(({ state }) => state !== "completed").length;
  if (failed > 0 && failed < reports.length)
    parts.push(`[${failed} of ${reports.length} tasks did not complete.]`);
  return {
    text: parts.join("\n\n"),
    failed: failed > 0,
    tasks: reports.map(({ task, state, session }) => ({ task, state, session })),
    interrupted: turn.signal.aborted,
    sessions: sessions.length > 0 ? sessions : undefined,
  };
}

async function runSubagent(
  turn: ActiveTurn,
  task: SubagentTask,
  runTurn: RunTurn,
  onProgress: (session: string, doing?: string) => void,
): Promise<SubagentReport> {
  const { project, session: parent } = turn;
  const id = newId();
  onProgress(id);
  try {
    const agent = await loadAgent(project, task.agent || turn.agent.name);
    // Hooks and rules have judged the call by the name that it gave.
    if (task.agent && task.agent !== agent.name)
      throw new Error(`Call that agent by its full name, ${agent.name}.`);
    const choice = {
      agent: agent.name,
      model: (agent.name !== turn.agent.name && agent.model) || turn.model.ref,
    };
    // A missing key must be found before a worktree is made for nothing.
    await chooseSpeaker({ project, entries: [] }, choice);
    const isolate = task.isolate || (agent.isolated && !onlyLooks(turn));
    const worktree = isolate ? await isolatedWorktree(turn, task) : turn.worktree;
    const origin = {
      kind: "subagent",
      session: parent.header.id,
      turn: turnsOf(parent.entries).length + 1,
    } as const;
    const setup: TurnSetup = {
      ...choice,
      parent: turn,
      plan: onlyLooks(turn),
      workflowTools: turn.workflowTools,
      reasoning: agent.reasoning ?? turn.entry.reasoning,
      env: turn.env,
      signal: turn.signal,
      onEvent(event) {
        turn.family.onSubagentEvent?.(event);
        const call = event.kind === "step" && event.step.kind === "reply" && event.step.calls[0];
        if (call) onProgress(id, describeCall(call));
      },
    };
    const target = { id, worktree: worktree.id, folder: parent.header.folder, origin };
    const { status, text, error, entry } = await addMessage(
      project,
      task.prompt,
      { ...setup, session: target, literal: true },
      (session, prompt) => runTurn(session, prompt, setup),
    );
    const changed = "files" in entry && entry.files?.length && `[It changed ${nameSome(entry.files)}.]`;
    const branch = isolate ? `; its work is on the branch ${worktree.branch}` : "";
    return {
      session: id,
      heading: `${status} (${agent.name}, session ${id}${branch})`,
      text: [text, error?.message, changed].filter(Boolean).join("\n") || "[It gave no answer.]",
      state: status,
    };
  } catch (error) {
    return { heading: "not started", text: messageWithHint(error), state: "not started" };
  }
}

/** It starts with the parent's files as they are now, and its work is meant for the parent's branch. */
async function isolatedWorktree(
  { project, worktree, redactor, signal }: ActiveTurn,
  task: SubagentTask,
): Promise<Worktree> {
  const { forkWorktree } = await import("./new-worktree.js");
  return forkWorktree(project, worktree, {
    label: oneLine(redactor.redact(task.prompt)),
    base: worktree.branch,
    signal,
  });
}
