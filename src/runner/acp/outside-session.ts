import { readTextIfPresent, writeAtomically } from "../../gitstore/files.js";
import { keptById } from "../../gitstore/kept-by-id.js";
import { parseJson } from "../../model/json.js";
import { currentConversation } from "../../model/session/conversations.js";
import type { ActiveTurn } from "../turn/active-turn.js";

/** The agent's own session behind one of skein's. It lives on this machine, so this is not in the record. */
export interface OutsideSession {
  id: string;
  provider: string;
  agent: string;
  cwd: string;
  /** The last turn that it took part in. */
  turn: string;
  /** US dollars so far, as the agent counts them. */
  cost: number;
}

const fileOf = ({ project, session }: ActiveTurn) => keptById(project.repo, "outside", session.header.id);

export function rememberOutsideSession(turn: ActiveTurn, provider: string, id: string, cost: number): void {
  const stored: OutsideSession = {
    id,
    provider,
    agent: turn.agent.name,
    cwd: turn.cwd,
    turn: turn.entry.id,
    cost,
  };
  writeAtomically(fileOf(turn), JSON.stringify(stored));
}

/** Undefined once the agent would remember something that the conversation no longer holds. */
export function resumableSession(turn: ActiveTurn, provider: string): OutsideSession | undefined {
  const stored = parseJson(readTextIfPresent(fileOf(turn)) ?? "") as OutsideSession | undefined;
  if (stored?.provider !== provider || stored.agent !== turn.agent.name || stored.cwd !== turn.cwd)
    return undefined;
  const { entries } = turn.session;
  const since = entries.slice(entries.findIndex(({ id }) => id === stored.turn));
  const intact =
    currentConversation(entries).some(({ id }) => id === stored.turn) &&
    !since.some(({ kind }) => kind === "rewind" || kind === "compaction");
  return intact ? stored : undefined;
}
