import { worktreeRelative } from "../../gitstore/changes/choose-paths.js";
import { filesBySession } from "../../gitstore/changes/files-by-session.js";
import { type LineOrigin, lineOrigins, readLines } from "../../gitstore/changes/line-origins.js";
import { refreshChangeSets } from "../../gitstore/changes/refresh-change-sets.js";
import type { Project } from "../../gitstore/project.js";
import { readSession } from "../../gitstore/sessions/read-session.js";
import { currentWorktree } from "../../gitstore/worktrees/worktree.js";
import { wasCapped } from "../../model/capped-text.js";
import { type Authorship, attributeLines } from "../../model/changes/attribute-lines.js";
import type { BlamedLine } from "../../model/changes/change-status.js";
import { memoized } from "../../model/memoized.js";
import { type FileChange, parsePatch } from "../../model/parse-patch.js";
import { effectiveEntries } from "../../model/session/conversations.js";
import { answerOf, turnsOf } from "../../model/session/entry.js";
import type { LiveEntry } from "../../model/session/live-entry.js";
import type { Session } from "../../model/session/session.js";
import { usageError } from "../../model/user-error.js";
import { relatedSessions } from "./related-sessions.js";

/** An entry that changed files. */
interface Author {
  session: Session;
  entry: LiveEntry;
  changes: FileChange[];
}

/** Commit times are whole seconds, and clocks differ between machines. */
const CLOCK_SLACK_MS = 1000;

/**
 * Which turn wrote each line of a file in this checkout. Git says which commit brought a line in, and the
 * recorded patches say which turn wrote it, so the answer survives a squash, a deleted branch and a sync.
 */
export async function blame(
  project: Project,
  file: string,
  range?: { first: number; last: number },
): Promise<BlamedLine[]> {
  const { repo, record } = project;
  const path = worktreeRelative(repo, repo.root, file);
  const lines = readLines(repo, path);
  const { first = 1, last = lines.length } = range ?? {};
  if (range && (first < 1 || first > last || first > lines.length))
    throw usageError(
      "unknown-line",
      `${file} has lines 1 to ${lines.length}`,
      "name a line, or a range such as 10-20",
    );
  const read = async (name: string) => (await record.objects.read(name))?.content.toString() ?? "";
  const [origins, sessions, redactor] = await Promise.all([
    lineOrigins(repo, read, path, lines),
    refreshChangeSets(project).then(() => filesBySession(project)),
    project.redactor(),
  ]);
  const authorsOf = memoized((id) => readSession(project, id).then(authorsIn));
  const relatedTo = relatedSessions(
    sessions.map(({ header }) => header),
    currentWorktree(repo).id,
  );
  const writersOf = memoized((path) =>
    sessions.flatMap(({ header, files }) => (files.includes(path) ? header.id : [])),
  );
  const blamed: BlamedLine[] = [];
  for (const origin of origins) {
    const shown = [...origin.positions].filter(([, now]) => now + 1 >= first && now + 1 <= last);
    if (shown.length === 0) continue;
    const related = relatedTo(origin);
    const ids =
      origin.sessions.length > 0 ? [...related] : writersOf(origin.path).filter((id) => related.has(id));
    const candidates = (await Promise.all(ids.map(authorsOf)))
      .flat()
      .filter(
        ({ entry }) =>
          Date.parse(entry.started) <= origin.time + CLOCK_SLACK_MS || origin.sessions.length > 0,
      );
    const previous = origins.reduce(
      (latest, { authored }) => (authored < origin.authored ? Math.max(latest, authored) : latest),
      0,
    );
    const patches = patchesOf(origin, candidates).map((patch) => {
      const { session, entry } = patch.author;
      return { ...patch, stale: !session.header.worktree.branch && Date.parse(entry.started) < previous };
    });
    // Patches are redacted, so the lines must be too. A key block would change their number.
    const redacted = patches.length > 0 ? redactor.redact(origin.lines.join("\n")).split("\n") : [];
    const authors = attributeLines(
      redacted.length === origin.lines.length ? redacted : origin.lines,
      [...origin.positions.keys()].sort((a, b) => a - b),
      patches,
    );
    const fallback = unpatchedAuthor(origin, candidates);
    for (const [then, now] of shown)
      blamed.push({
        line: now + 1,
        text: lines[now] ?? "",
        commit: origin.commit,
        author: origin.author,
        ...describe(authors.get(then) ?? fallback),
      });
  }
  return blamed.sort((a, b) => a.line - b.line);
}

function authorsIn(session: Session): Author[] {
  return effectiveEntries(session.entries).flatMap((entry) =>
    (entry.kind === "turn" || entry.kind === "shell") && entry.patch
      ? { session, entry, changes: parsePatch(entry.patch) }
      : [],
  );
}

/** Newest first, following the file back through renames. A fork's copy of a turn gives way to the original. */
function patchesOf({ path, entries }: LineOrigin, candidates: readonly Author[]): Authorship<Author>[] {
  const distance = ({ session: { header } }: Author) =>
    Number(header.origin?.kind === "fork") * Date.parse(header.created);
  const unique = new Map(
    candidates.toSorted((a, b) => distance(b) - distance(a)).map((author) => [author.entry.id, author]),
  );
  const rank = ({ entry }: Author) => Number(entries.length === 1 && entries[0] === entry.id);
  const names = new Set([path]);
  return [...unique.values()]
    .sort((a, b) => rank(b) - rank(a) || b.entry.started.localeCompare(a.entry.started))
    .flatMap((author) => {
      const changes = author.changes.filter((change) => names.has(change.path));
      for (const note of changes.flatMap(({ notes }) => notes))
        if (note.startsWith("renamed from ")) names.add(note.slice(13));
      return changes.map(({ hunks }) => ({ author, hunks }));
    });
}

/** A patch that was too long to keep whole proves nothing, so the one such entry that touched the file is taken. */
function unpatchedAuthor({ path, sessions }: LineOrigin, candidates: readonly Author[]): Author | undefined {
  const cut = candidates.filter(
    ({ entry }) => wasCapped(entry.patch ?? "") && entry.files?.some((file) => file === path),
  );
  return sessions.length > 0 && cut.length === 1 ? cut[0] : undefined;
}

function describe(author: Author | undefined): Omit<BlamedLine, "line" | "text" | "commit" | "author"> {
  if (!author) return { session: null };
  const {
    session: { header, entries },
    entry,
  } = author;
  const common = { session: header.id, title: header.title, entry: entry.id, at: entry.started };
  if (entry.kind === "shell")
    return { ...common, asked: entry.private ? "(a private command)" : `!${entry.command}` };
  const { agent, model, user } = entry;
  return {
    ...common,
    turn: turnsOf(entries).indexOf(entry) + 1,
    asked: user,
    answer: answerOf(entry),
    agent,
    model,
  };
}
