import { type Entry, effectiveEntries, type Turn, turnsOf } from "./entry.js";

/** How the message that ends plan mode begins. The person's remarks follow it. */
export const PLAN_ACCEPTED = "I accept the plan. Carry it out.";

/** What people say to agree, a line for each language. */
const AGREEMENT = `y|yes|yep|yeah|ok|okay|sure|great|good|fine|lgtm|please|thanks|go(?: ahead| on| for it)?|do (?:it|that|so)
  continue|proceed|carry on|try again|(?:sounds|looks) good
  ja|gerne?|bitte|danke|genau|gut|passt|weiter|mach(?: das| es| weiter)?(?: so)?
  oui|d['’]accord|vas-y|allez-y|fais-le|merci|parfait|s['’]il te pla[iî]t
  s[iíì]|vale|dale|claro|hazlo|adelante|gracias|por favor|de acuerdo|contin[uú]a
  sim|pode(?: fazer)?|fa[çc]a isso|obrigad[oa]|continuar
  va bene|vai|fallo|procedi|grazie|per favore
  graag|doe (?:maar|dat)|ga door|tack|takk|gör det|gjør det
  tak|zrób to|proszę|dalej
  да|давай|хорошо|ок|сделай(?: это)?|продолжай|пожалуйста|спасибо
  好的?|是的?|可以|行|继续|繼續|请|请继续|做吧|谢谢
  はい|うん|それで|お願いします|お願い|続けて|やって|進めて|ください
  네|응|좋아요?|그렇게|해\\s?줘|해\\s?주세요|계속`;
const ASSENT = new RegExp(`^(?:(?:${AGREEMENT.replace(/\n\s*/g, "|")})[\\s,.!¡，。、！]*){1,5}$`, "i");

/**
 * What each turn was asked to do, steering included. A message that only agrees, and one that revises or accepts a
 * plan, make sense only with those before them, and so follow them.
 */
export function requestsByTurn(entries: readonly Entry[]): Map<Turn, string[]> {
  const requests = new Map<Turn, string[]>();
  let previous: Turn | undefined;
  for (const turn of turnsOf(effectiveEntries(entries))) {
    const own = turn.user.slice(turn.user.startsWith(PLAN_ACCEPTED) ? PLAN_ACCEPTED.length : 0).trim();
    const agrees = !own || ASSENT.test(own);
    const follows =
      agrees || turn.user.startsWith(PLAN_ACCEPTED) || (previous?.mode === "plan" && turn.mode === "plan");
    const earlier = (follows && previous && requests.get(previous)) || [];
    const steers = turn.steps.flatMap((step) => (step.kind === "steer" && !step.withheld ? step.text : []));
    requests.set(turn, [...earlier, ...(agrees && previous ? [] : [own]), ...steers]);
    previous = turn;
  }
  return requests;
}
