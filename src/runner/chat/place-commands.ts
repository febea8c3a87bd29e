import { unreadSessions } from "../../gitstore/live/local-state.js";
import type { Project } from "../../gitstore/record/project.js";
import { lastActivity, latestSession, listSessions } from "../../gitstore/sessions/list-sessions.js";
import { readLiveSessions, readSession } from "../../gitstore/sessions/read-session.js";
import { currentWorktree, findWorktreeByName, listWorktrees } from "../../gitstore/worktrees/worktree.js";
import { usageError } from "../../model/base/errors.js";
import { isStartedByPerson } from "../../model/session/session.js";
import { formatAge } from "../../render/text/quantities.js";
import { dim } from "../../render/text/styled.js";
import { draftWorktree } from "./chat-session.js";
import { badArguments, type SlashCall, type SlashChoice, type SlashCommand } from "./slash-command.js";

/** The commands that choose the chat's session, and where a new one works. */
export const PLACE_COMMANDS: SlashCommand[] = [
  { name: "new", summary: "Start a new session", run: async () => ({ kind: "open", session: {} }) },
  {
    name: "resume",
    usage: "[ID]",
    summary: "Carry on another session, by default the latest",
    choices: (project, { session }) => sessionChoices(project, session),
    async run({ text, project }) {
      const { header } = await readSession(project, text || (await latestSession(project)));
      return { kind: "open", session: header.id };
    },
  },
  {
    name: "in",
    usage: "new|WORKTREE",
    summary: "Choose the worktree of a session that has not begun",
    choices({ repo }) {
      const here = currentWorktree(repo).id;
      const worktrees = listWorktrees(repo).map(({ id, name, branch = "your checkout" }) => ({
        value: name,
        note: id === here ? `${branch}, where you are` : branch,
      }));
      return [{ value: "new", note: "a new worktree, on a branch of its own" }, ...worktrees];
    },
    run: chooseWorktree,
  },
];

const STATES = { blocked: "? waiting", running: "▶ running" };

/** Those that wait for the person come first, then those that run, then the unread. */
async function sessionChoices(project: Project, current: unknown): Promise<SlashChoice[]> {
  const sessions = (await listSessions(project)).filter(
    ({ header }) => isStartedByPerson(header) && header.status !== "archived" && header.id !== current,
  );
  const live = readLiveSessions(project.repo);
  const unread = unreadSessions(project.repo);
  const order = [STATES.blocked, STATES.running, "● unread", undefined];
  const rows = sessions.map((session) => {
    const { id, title } = session.header;
    const liveness = live.get(id)?.liveness ?? "idle";
    const busy = liveness === "idle" ? undefined : STATES[liveness];
    const state = busy ?? (unread.has(id) ? "● unread" : undefined);
    const label = state ?? formatAge(lastActivity(session), Date.now());
    return { value: id, state: label, note: title, rank: order.indexOf(state) };
  });
  return rows.sort((a, b) => a.rank - b.rank);
}

async function chooseWorktree({ text, project, settings, person, out }: SlashCall): Promise<undefined> {
  const { session } = settings;
  if (typeof session === "string")
    throw usageError(
      "bad-arguments",
      "a session stays in the worktree where it began",
      "type /new first, or /fork",
    );
  if (!person) {
    const hint = "pass --isolate or --worktree, or set it in the chat file's front matter";
    throw usageError("bad-arguments", "/in is for the terminal chat", hint);
  }
  if (!text) throw badArguments("no worktree is named", "/in new, or /in WORKTREE");
  settings.session =
    text === "new"
      ? { ...session, worktree: undefined, isolate: true }
      : {
          ...session,
          worktree: findWorktreeByName(project.repo, text).name,
          isolate: undefined,
          from: undefined,
        };
  out(dim(`The session will start in ${draftWorktree(project, settings.session)}.\n`));
}
