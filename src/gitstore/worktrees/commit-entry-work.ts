import { describeEntries } from "../../model/session/describe-entries.js";
import type { Entry } from "../../model/session/entry.js";
import type { Session } from "../../model/session/session.js";
import { runTrailer, sessionTrailer, TRAILERS } from "../../model/trailers.js";
import { messageOf } from "../../model/user-error.js";
import type { Project } from "../project.js";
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
    [TRAILERS.entries]: entry.id,
    ...(origin?.run && runTrailer(origin.run)),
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
