import type { OwnedSession } from "../../gitstore/sessions/owned-session.js";
import { usageError } from "../../model/base/errors.js";
import { mayUse } from "../../model/extensions/agent.js";
import { gatedSkillIn } from "../../model/extensions/skill.js";
import { alreadyRedacted } from "../../model/secrets/redacted.js";
import { briefingFor } from "../../model/session/briefing.js";
import { ContextFold } from "../../model/session/context.js";
import { isPlanning, nextLink, type Turn } from "../../model/session/entry.js";
import { changedSurroundings } from "../../model/session/surroundings.js";
import type { Confinement } from "../tools/confinement.js";
import { chooseSandbox } from "../tools/sandbox-choice.js";
import type { ActiveTurn, PermissionCheck, TurnSetup } from "./active-turn.js";
import { agentLoop } from "./agent-loop.js";
import { lastSpeaker, readySpeaker, switchSpeaker } from "./agents/speaker.js";
import { assertCanOnlyRead, assertCanPlan, planNotes, planningAgent, READ_ONLY_NOTE } from "./plan-mode.js";
import { type EntryOutcome, recordEntry, workplaceOf } from "./record-entry.js";
import { Steering } from "./steering.js";
import { subagentsOf } from "./subagents.js";
import { survey } from "./survey.js";

/** One message to the agent and all that it does in reply. `message` is sent as it is, whatever it starts with. */
export async function runTurn(
  session: OwnedSession,
  message: string,
  options: TurnSetup,
): Promise<EntryOutcome> {
  const { project } = session;
  const [speaker, workplace] = await Promise.all([readySpeaker(session, options), workplaceOf(session)]);
  const onlyReads = session.header.readOnly;
  const plan = !onlyReads && (options.plan ?? isPlanning(session.entries));
  if (onlyReads) assertCanOnlyRead(speaker.model);
  if (plan) assertCanPlan(speaker.model);
  if (speaker.model.kind === "outside" && gatedSkillIn(message))
    throw usageError(
      "outside-agent",
      `${gatedSkillIn(message)} has hooks, denied tools or a subagent, which ${speaker.model.provider.name} would pass over`,
      "choose a model with --model",
    );
  if (lastSpeaker(session)) await switchSpeaker(session, speaker);
  const { model } = speaker;
  const narrowed = options.tools?.filter((tool) => speaker.agent.tools?.includes(tool) ?? true);
  const chosen = { ...speaker.agent, tools: narrowed ?? speaker.agent.tools };
  const agent = plan || onlyReads ? planningAgent(chosen) : chosen;
  const readOnly = agent.readOnly || options.readOnly || options.parent?.sandbox.readOnly;
  const sandbox = {
    ...(options.parent?.sandbox ?? chooseSandbox(options, project)),
    readOnly: Boolean(readOnly),
  };
  // A sandbox that is demanded and missing is found before the model is paid.
  const checksSandbox = sandbox.demandedBy && !sandbox.readOnly && mayUse(agent, "bash");
  // The client loads during the longest wait: for the sandbox, or else for git.
  const [facts] =
    model.kind === "served"
      ? await Promise.all([
          survey(session, workplace.worktree),
          checksSandbox ? import("../tools/confinement.js") : model.loadClient(),
        ])
      : [];
  const surroundings = facts === undefined ? undefined : workplace.redactor.redact(facts);
  const changes = surroundings && changedSurroundings(session.entries, surroundings);
  const briefing = briefingFor(session) ?? (changes && alreadyRedacted(changes));
  const draft: Turn = {
    kind: "turn",
    ...nextLink(session.entries),
    // What the entry says if this process dies.
    status: "interrupted",
    author: workplace.redactor.redact(project.record.identity.name),
    agent: agent.name,
    model: model.ref,
    reasoning: options.reasoning ?? agent.reasoning,
    mode: plan ? "plan" : undefined,
    contextWindow: model.contextWindow,
    cacheSeconds: model.cacheSeconds,
    surroundings,
    annotates: options.annotates,
    receipt: options.receipt,
    user: workplace.redactor.redact(message),
    attachments: options.attachments?.length
      ? await (await import("./fit-image.js")).fitAttachments(options.attachments)
      : undefined,
    steps: briefing ? [{ kind: "note", source: "briefing", text: briefing }] : [],
  };
  draft.steps.push(...(onlyReads ? [READ_ONLY_NOTE] : planNotes(session.entries, plan)));
  return recordEntry(session, workplace, draft, options, async (work) => {
    let confinement: Promise<Confinement> | undefined;
    let permissions: Promise<PermissionCheck> | undefined;
    const begun: Omit<ActiveTurn, "steering"> = {
      ...workplace,
      ...work,
      entry: work.entry as Turn,
      context: new ContextFold([...session.entries, work.entry]),
      project,
      session,
      agent,
      model,
      env: options.env ?? {},
      attended: options.attended,
      sandbox,
      confinement: () => (confinement ??= confine(begun)),
      permissions: () =>
        (permissions ??= import("./check-permission.js").then(
          ({ TurnPermissions }) => new TurnPermissions(turn),
        )),
      parent: options.parent,
      workflowTools: options.workflowTools,
      family: options.parent?.family ?? {
        subagents: 0,
        questions: 0,
        lastAnswer: Promise.resolve(),
        onSubagentEvent: options.onSubagentEvent,
      },
    };
    const turn: ActiveTurn = { ...begun, steering: new Steering(begun, options.steering) };
    try {
      if (checksSandbox && model.kind === "served") await (await turn.confinement()).open(model.loadClient);
      if (model.kind === "served") return await agentLoop({ ...turn, model }, subagentsOf(turn, runTurn));
      const { outsideTurn } = await import("./outside/outside-turn.js");
      return await outsideTurn(turn, model);
    } finally {
      turn.steering.close();
      await (await confinement)?.finish();
    }
  });
}

async function confine(turn: Omit<ActiveTurn, "steering">): Promise<Confinement> {
  const { Confinement } = await import("../tools/confinement.js");
  return new Confinement({
    ...turn,
    began: turn.session.header.created,
    onShell(sandbox) {
      if (turn.entry.sandbox !== sandbox) turn.emit({ kind: "update", fields: { sandbox } });
    },
    wayOut: turn.sandbox.readOnly
      ? "Do without."
      : "If that is in the way, send the command again with unsandboxed: true.",
  });
}
