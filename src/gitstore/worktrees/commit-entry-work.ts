import type { Entry } from "../../model/session/entry.js";
import type { Session } from "../../model/session/session.js";
import { messageOf } from "../../model/user-error.js";
import type { Project } from "../project.js";
import { describeEntries, sessionTrailer } from "../sessions/write-session.js";
import { type CommitChoices, commitWorktree } from "./commit-worktree.js";
import type { Worktree } from "./worktree.js";

/** Commits what an entry left in a skein worktree, with trailers that lead back to it. A failure only warns. */
export async function commitEntryWork(
  project: Project,
  session: Session,
  worktree: Worktree,
  entry: Entry,
  choices?: CommitChoices,
): Promise<string | undefined> {
  const { id, origin } = session.header;
  const trailers = {
    ...sessionTrailer(id),
    "Skein-Entry": entry.id,
    ...(origin?.run && { "Skein-Run": origin.run }),
  };
  try {
    return await commitWorktree(
      project,
      worktree,
      { subject: describeEntries(session, [entry]), trailers },
      choices,
    );
  } catch (error) {
    project.warn(`the work in ${worktree.name} is not committed: ${messageOf(error)}`);
    return undefined;
  }
}
