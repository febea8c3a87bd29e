import { existsSync } from "node:fs";
import { join } from "node:path";
import { digestOf } from "../../gitstore/config/trust-store.js";
import { keptById } from "../../gitstore/live/local-state.js";
import { writeAtomically } from "../../gitstore/system/files.js";
import { alreadyRedacted } from "../../model/secrets/redacted.js";
import { withControlsShown } from "../../render/text/styled.js";
import { type ActiveTurn, topTurnOf } from "./active-turn.js";
import { waitForAnswer } from "./ask-person.js";
import { runningHooks } from "./hooks/occasions.js";

const PERMISSION_ANSWERS = {
  allow: "Allowed",
  block: "Blocked",
  session: "Allowed for the session",
} as const;
export type PermissionAnswer = keyof typeof PERMISSION_ANSWERS;

export const isPermissionAnswer = (text: string): text is PermissionAnswer =>
  Object.hasOwn(PERMISSION_ANSWERS, text);

/** What a person is told once their answer has been passed on. */
export const answeredText = ({ question, answer }: { question: string; answer: string }) =>
  `${question}\n${isPermissionAnswer(answer) ? PERMISSION_ANSWERS[answer] : "Answered"}.\n`;

export interface PermissionRequest {
  question: string;
  /** After "Allow for session", later requests with the same rule are not asked. */
  rule: string;
}

/**
 * Asks about one of the turn's own calls, unless a PermissionRequest hook answers first. Says why it must not run.
 * With `onlyPerson`, a hook can refuse the call but not allow it.
 */
export async function refusalOnAsking(
  turn: ActiveTurn,
  call: { name: string; input: Record<string, unknown> },
  { onlyPerson, ...request }: PermissionRequest & { onlyPerson?: boolean },
): Promise<string | undefined> {
  const answer = await runningHooks.get(turn.session.header.id)?.permissionRequest(call);
  if (answer?.refusal) return answer.refusal;
  if (answer && !onlyPerson) return undefined;
  return (await askPermission(turn, request)) === "block"
    ? "Blocked by the user. Do not try it another way."
    : undefined;
}

/** Blocks the session until a person answers, one question at a time. Throws if the turn is stopped first. */
export function askPermission(
  turn: ActiveTurn,
  { question, rule }: PermissionRequest,
): Promise<PermissionAnswer> {
  // The person is watching the session that they started, not its subagents.
  const top = topTurnOf(turn);
  const asker = top === turn ? "" : `Subagent ${turn.session.header.id}: `;
  // Never cut, since the person allows all of it.
  const shown = alreadyRedacted(withControlsShown(turn.redactor.redact(asker + question)));
  // Not in the record, where another clone could grant it.
  const standing = join(keptById(turn.project.repo, "allowed", top.session.header.id), digestOf(rule));
  const { family } = turn;
  const answered = family.lastAnswer.then(async () => {
    if (existsSync(standing)) return "session";
    const { answer: given, by } = await waitForAnswer(turn, shown);
    const answer = isPermissionAnswer(given) ? given : "block";
    const text = turn.redactor.redact(`${shown}\n\n${PERMISSION_ANSWERS[answer]} by ${by}.`);
    for (const noted of new Set([top, turn]))
      noted.emit({ kind: "step", step: { kind: "note", source: "permission", text } });
    if (answer === "session") writeAtomically(standing, "");
    return answer;
  });
  family.lastAnswer = answered.catch(() => {});
  return answered;
}
