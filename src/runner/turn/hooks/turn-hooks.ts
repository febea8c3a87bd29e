import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { DeclaredHooks, HookSettings } from "../../../gitstore/config/hook-files.js";
import { keptById } from "../../../gitstore/live/local-state.js";
import { expandHome } from "../../../gitstore/system/files.js";
import { codeOf, messageOf, UserError } from "../../../model/base/errors.js";
import {
  claudeInputs,
  claudeResponse,
  ownInput,
  stopFailure,
  textOfResponse,
} from "../../../model/extensions/hook-calls.js";
import type { HookVerdict } from "../../../model/extensions/hook-protocol.js";
import { describeHook, type Hook, type HookEvent } from "../../../model/extensions/hook-settings.js";
import { aliasesOf } from "../../../model/extensions/tools.js";
import { answerOf, type Usage } from "../../../model/session/entry.js";
import type { Subagents } from "../../tools/delegate.js";
import type { LoadedSkill } from "../../tools/skills.js";
import type { ToolOutput } from "../../tools/tool.js";
import { type ActiveTurn, addNote, addNoteOnce, type TurnEnding, topTurnOf } from "../active-turn.js";
import { refusalOnAsking } from "../ask-permission.js";
import { backgroundVerdicts, pendingRewakes } from "./background.js";
import { HookRunner, identityOf, loadHookSettings, removeTranscripts } from "./hook-runner.js";
import { rewakes, runningHooks } from "./occasions.js";
import { envFileOf, type HookSite, inspecting } from "./run-action.js";
import { startSource, takeTitle } from "./session-start.js";
import { assertNoneUnheeded, checkChangedSettings } from "./settings-gates.js";
import { callTest, SkillGates } from "./skill-gates.js";

export function noteAsking(turn: ActiveTurn, whom: string, usage: Usage | undefined): void {
  const text = turn.redactor.redact(`A hook asked ${whom}.`);
  turn.emit({ kind: "step", step: { kind: "note", source: "hook", text, usage } });
}

export const declaredBy = ({ agent: { origin, hooks } }: ActiveTurn): DeclaredHooks[] =>
  origin && hooks !== undefined ? [{ ...origin, hooks }] : [];

const MOST_STOP_BLOCKS = 8;
const WITHHELD = "[The call ran, but its result is withheld.]";

export interface HookedCall {
  id: string;
  name: string;
  input: Record<string, unknown>;
  /** For an MCP tool. */
  server?: { name: string; source: string };
}

export interface ToolClearance {
  /** Why the call must not run. */
  refusal?: string;
  updatedInput?: Record<string, unknown>;
  /** For the model, with the result. */
  remarks: string[];
}

/** The hooks of one turn. */
export class TurnHooks {
  readonly #turn: ActiveTurn;
  readonly #site: HookSite;
  readonly #runner: HookRunner;
  readonly #skills: SkillGates;
  #settings: HookSettings;
  #batch: object[] = [];
  #stopBlocks = 0;
  /** Set once a hook has asked for the turn to end. */
  halted: TurnEnding | undefined;

  constructor(
    turn: ActiveTurn,
    settings: HookSettings,
    gated: readonly LoadedSkill[],
    subagents?: Subagents,
  ) {
    const { project, cwd, env, redactor, signal, model, session } = turn;
    const inspect: HookSite["inspect"] =
      subagents &&
      (async (prompt, model, signal) =>
        (await subagents.run([{ prompt, agent: "reviewer" }], { model, signal })).text);
    this.#turn = turn;
    this.#settings = settings;
    const fits = callTest(turn);
    this.#skills = new SkillGates(turn, gated, fits);
    this.#site = {
      project,
      id: topTurnOf(turn).session.header.id,
      cwd,
      env,
      redactor,
      signal,
      model,
      inspect,
      fits,
      onAsked: (whom, usage) => noteAsking(turn, whom, usage),
    };
    const folder = keptById(project.repo, "hook-transcripts", session.header.id);
    this.#runner = new HookRunner(this.#site, folder, () => [...session.entries, turn.entry]);
  }

  /** SubagentStart for a subagent. SessionStart and UserPromptSubmit are for the messages of people and workflows. */
  async beforeTurn(): Promise<void> {
    const turn = this.#turn;
    const { parent, entry, agent, session } = turn;
    runningHooks.set(session.header.id, this);
    if (parent) {
      for (const { context } of await this.fire("SubagentStart", {}, [agent.name]))
        if (context) addNote(turn, "SubagentStart", context);
      return;
    }
    assertNoneUnheeded(turn, this.#hooks());
    await checkChangedSettings(turn, this.#settings, this.#runner);
    const source = startSource(turn);
    const started = source ? await this.fire("SessionStart", { source }, [source]) : [];
    for (const { decision, reason, failure } of started)
      if (decision === "block" && !failure) this.#runner.report({ message: reason });
    const submitted = await this.fire("UserPromptSubmit", { prompt: entry.user });
    const refusal = submitted.find(({ decision }) => decision === "block");
    if (refusal) this.#halt(refusal.hook, `refused the message: ${refusal.reason || "it gave no reason"}`);
    if (this.halted) return;
    for (const { hook, context } of started) if (context) addNoteOnce(turn, hook.event, context);
    for (const { hook, context } of submitted) if (context) addNote(turn, hook.event, context);
    this.#hearBackground();
    await takeTitle(turn, [...started, ...submitted]);
  }

  /** UserPromptSubmit for a message in the middle of the turn. Says why it is refused, if it is. */
  async beforeSteering(prompt: string): Promise<string | undefined> {
    const verdicts = await this.fire("UserPromptSubmit", { prompt });
    const refusal = verdicts.find(({ decision, halt }) => decision === "block" || halt);
    if (refusal) return `a hook refused it: ${refusal.reason || refusal.halt || "it gave no reason"}`;
    for (const { hook, context } of verdicts) if (context) addNote(this.#turn, hook.event, context);
    return undefined;
  }

  /** The files for the agent's shell to read before each command. */
  envFiles(): string[] {
    const starters = this.#settings.hooks.filter(({ event }) => event === "SessionStart");
    const files = starters.map((hook) => envFileOf(this.#site, identityOf(hook)));
    return [...new Set(files)].filter((path) => existsSync(path));
  }

  async beforeTool(call: HookedCall): Promise<ToolClearance> {
    const inputs = this.#inputsOf(call);
    const denial = await this.#skills.refusalOf(aliasesOf(call.name), inputs);
    if (denial) return { refusal: denial, remarks: [] };
    const byInput = await this.#fireForTool("PreToolUse", call);
    const verdicts = byInput.flat();
    const remarks = verdicts.flatMap(({ context }) => context ?? []);
    const refusals = verdicts.flatMap(({ decision, reason, failure, halt }) => {
      if (decision !== "block" && !halt) return [];
      return failure
        ? `Blocked, because ${failure}`
        : `Blocked by a hook: ${reason || halt || "it gave no reason"}`;
    });
    if (refusals.length > 0) return { refusal: refusals.join("\n"), remarks };
    const updatedInput = this.#updatedInput(call, byInput);
    const input = updatedInput ?? call.input;
    const subject =
      [input.command, input.file_path].find((value) => typeof value === "string") ?? JSON.stringify(input);
    for (const { hook, reason } of verdicts.filter(({ decision }) => decision === "ask")) {
      const refusal = await refusalOnAsking(
        this.#turn,
        { ...call, input },
        {
          question: `A hook asks for permission${reason ? `: ${reason}` : ""}\n${call.name} ${subject}`,
          rule: JSON.stringify([hook.action, call.name, reason]),
        },
      );
      if (refusal) return { refusal, remarks };
    }
    return { updatedInput, remarks };
  }

  /** Lets a hook answer in the person's place. Undefined when none does. */
  async permissionRequest(call: Omit<HookedCall, "id">): Promise<{ refusal?: string } | undefined> {
    const byInput = await this.#fireForTool("PermissionRequest", call);
    const verdicts = byInput.flat();
    const denial = verdicts.find(({ decision, halt }) => decision === "block" || halt);
    if (denial)
      return { refusal: `Blocked by a hook: ${denial.reason || denial.halt || "it gave no reason"}` };
    // What a hook allows with other arguments is not this call, so the person decides.
    const allows = ({ decision, updatedInput }: HookVerdict) => decision === "allow" && !updatedInput;
    return byInput.every((given) => given.some(allows)) ? {} : undefined;
  }

  /** What hooks have to tell the model about the result, and the text to give it instead, if any. */
  async afterTool(
    call: HookedCall,
    { text, failed }: ToolOutput,
    ms: number,
  ): Promise<{ remarks: string[]; text?: string }> {
    const [input = {}] = this.#inputsOf(call);
    const fields = failed
      ? { error: text, is_interrupt: false }
      : { tool_response: claudeResponse(call.name, input, text) };
    const event = failed ? "PostToolUseFailure" : "PostToolUse";
    const fired = await this.#fireForTool(event, call, { ...fields, duration_ms: ms }).catch((error) => {
      // A stop must not let through what a gate had not yet seen.
      if (!this.#settings.hooks.some((hook) => hook.event === event && hook.failsShut)) throw error;
    });
    if (!fired) return { remarks: [], text: WITHHELD };
    const verdicts = fired.flat();
    const remarks = verdicts.flatMap(({ decision, reason, context }) =>
      [decision === "block" && reason, context].flatMap((said) => said || []),
    );
    // Hooks run side by side, so one that hands back what it got must not undo another's masking.
    const rewritten = verdicts
      .flatMap(({ updatedOutput }) => (updatedOutput === undefined ? [] : textOfResponse(updatedOutput)))
      .findLast((updated) => updated !== text);
    const isWithheld = verdicts.some(({ failure, decision }) => failure && decision === "block");
    const shown = isWithheld ? WITHHELD : rewritten;
    this.addToBatch(call, shown ?? text);
    return { remarks: [...new Set(remarks)], text: shown };
  }

  /** `result` is what the model gets, be that a refusal. */
  addToBatch(call: HookedCall, result: string): void {
    const [[tool_name], [tool_input]] = [aliasesOf(call.name), this.#inputsOf(call)];
    this.#batch.push({ tool_name, tool_input, tool_use_id: call.id, tool_response: result });
  }

  /** After all the calls of one reply. */
  async afterCalls(): Promise<void> {
    if (this.halted || this.#turn.signal.aborted) return;
    for (const { hook, decision, reason, context } of await this.fire("PostToolBatch", {
      tool_calls: this.#batch.splice(0),
    })) {
      if (decision === "block") this.#halt(hook, `ended the turn: ${reason || "it gave no reason"}`);
      if (context) addNote(this.#turn, hook.event, context);
    }
    this.#hearBackground();
  }

  /** False when a hook has told the agent to go on. */
  async mayStop(): Promise<boolean> {
    const { parent, entry, agent } = this.#turn;
    const event = parent ? "SubagentStop" : "Stop";
    const fields = {
      stop_hook_active: this.#stopBlocks > 0,
      last_assistant_message: answerOf(entry),
      background_tasks: [],
      session_crons: [],
      ...(parent && { agent_transcript_path: this.#runner.transcript }),
    };
    const verdicts = await this.fire(event, fields, parent && [agent.name]);
    const objections = verdicts.flatMap(({ decision, reason, context }) =>
      [decision === "block" && `A hook says that you are not done yet. ${reason}`, context].flatMap(
        (said) => said || [],
      ),
    );
    const isWoken = this.#hearBackground();
    if ((objections.length === 0 && !isWoken) || this.halted) return true;
    if (++this.#stopBlocks > MOST_STOP_BLOCKS) {
      this.#runner.report({
        message: `a ${event} hook still objects after ${MOST_STOP_BLOCKS} more tries, and is overruled`,
      });
      return true;
    }
    for (const objection of objections) addNote(this.#turn, event, objection);
    return false;
  }

  /** Tells hooks of a turn that was stopped or has failed. They cannot change that. */
  async afterFailure(error: unknown): Promise<void> {
    const { parent, signal, redactor } = this.#turn;
    if (parent) return;
    const [event, fields, names] = signal.aborted
      ? (["Interrupt", { source: "user", reason: "stop" }] as const)
      : stopFailure(codeOf(error), redactor.redact(messageOf(error)));
    await this.#runner.fire(
      this.#settings.hooks,
      event,
      fields,
      names,
      undefined,
      new AbortController().signal,
    );
  }

  /** Removes this turn's transcript, and any that a crash left. */
  close(): void {
    const { project, session, parent } = this.#turn;
    runningHooks.delete(session.header.id);
    if (!parent && rewakes.listenerCount("wake") === 0)
      for (const hook of pendingRewakes(session.header.id))
        this.#runner.report({ message: `the turn has ended before ${describeHook(hook)} answered` });
    removeTranscripts(project, session.header.id);
  }

  async fire(
    event: HookEvent,
    fields: object,
    names?: string[],
    input?: HookedCall["input"],
  ): Promise<HookVerdict[]> {
    const { parent, session, agent, entry, model } = this.#turn;
    const common = {
      permission_mode: entry.mode === "plan" ? "plan" : "default",
      prompt_id: topTurnOf(this.#turn).entry.id,
      agent_id: parent && session.header.id,
      agent_type: agent.name,
      model: model.ref,
      effort: entry.reasoning && { level: entry.reasoning },
      context_window: model.contextWindow && { context_window_size: model.contextWindow },
    };
    const hooks = this.#hooks();
    if (hooks.some((hook) => hook.event === event)) await this.#turn.beforeHook();
    const verdicts = await this.#runner.fire(hooks, event, { ...common, ...fields }, names, input);
    for (const { hook, halt } of verdicts) if (halt) this.#halt(hook, `ended the turn: ${halt}`);
    return verdicts;
  }

  #hooks(): Hook[] {
    const turn = this.#turn;
    const declared = this.#skills.hooksIfMore();
    if (declared) this.#settings = loadHookSettings(turn, [...declaredBy(turn), ...declared]);
    const { hooks } = this.#settings;
    if (inspecting.getStore())
      return hooks.filter(({ action, event }) => action.type !== "agent" && event.includes("Tool"));
    // A subagent's own Stop hooks are meant for its end.
    const isOwnStop = ({ event, source }: Hook) =>
      turn.parent && event === "Stop" && source === turn.agent.origin?.source;
    return hooks.map((hook) => (isOwnStop(hook) ? { ...hook, event: "SubagentStop" } : hook));
  }

  /** Passes on what hooks in the background have said meanwhile. True if one objects. */
  #hearBackground(): boolean {
    if (this.#turn.parent) return false;
    const verdicts = backgroundVerdicts(this.#turn.project, this.#site.id);
    for (const { hook, decision, reason, context, ...told } of verdicts) {
      this.#runner.report(told);
      if (decision === "block")
        addNote(this.#turn, hook.event, `A hook in the background objects. ${reason}`);
      if (context) addNote(this.#turn, hook.event, context);
    }
    return verdicts.some(({ decision }) => decision === "block");
  }

  /** Hooks expect an absolute path, and guard files by it. */
  #inputsOf({ name, input }: Pick<HookedCall, "name" | "input">): Record<string, unknown>[] {
    const { cwd, agent } = this.#turn;
    const placed =
      typeof input.file_path === "string" && !name.startsWith("mcp__")
        ? { ...input, file_path: resolve(cwd, expandHome(input.file_path)) }
        : input;
    return claudeInputs(name, placed, agent.name);
  }

  #updatedInput(call: HookedCall, byInput: readonly HookVerdict[][]): HookedCall["input"] | undefined {
    const updates = byInput.map(
      (verdicts) => verdicts.findLast(({ updatedInput }) => updatedInput)?.updatedInput,
    );
    if (!updates.some(Boolean)) return undefined;
    return ownInput(
      call.name,
      this.#inputsOf(call).map((input, index) => updates[index] ?? input),
    );
  }

  #fireForTool(
    event: HookEvent,
    call: Omit<HookedCall, "id"> & { id?: string },
    fields?: object,
  ): Promise<HookVerdict[][]> {
    const names = aliasesOf(call.name);
    const about = { tool_name: names[0], tool_use_id: call.id, mcp_server: call.server, ...fields };
    return Promise.all(
      this.#inputsOf(call).map((input) => this.fire(event, { ...about, tool_input: input }, names, input)),
    );
  }

  #halt({ event, source }: Hook, what: string): void {
    const error = new UserError(
      "hook-blocked",
      `a ${event} hook ${what}`,
      `see to that and send a message, or change the hook in ${source}`,
    );
    this.halted ??= { status: "blocked", error };
  }
}
