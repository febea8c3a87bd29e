import { lstatSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { worktreeRelative } from "../../../gitstore/changes/choose-paths.js";
import { refreshChangeSets } from "../../../gitstore/changes/refresh-change-sets.js";
import { wholeHunks } from "../../../gitstore/changes/whole-hunks.js";
import { gitFailure, tryGit } from "../../../gitstore/git/git.js";
import type { Repository } from "../../../gitstore/git/repository.js";
import { ObjectCache } from "../../../gitstore/record/cache.js";
import { inBatches, type Project } from "../../../gitstore/record/project.js";
import { listSessions } from "../../../gitstore/sessions/list-sessions.js";
import { readSession, readStoredSession } from "../../../gitstore/sessions/read-session.js";
import { ifPresent } from "../../../gitstore/system/files.js";
import { FILE_LIMITS } from "../../../gitstore/worktrees/file-limits.js";
import { currentWorktree } from "../../../gitstore/worktrees/worktree.js";
import { groupBy, memoized, reachable } from "../../../model/base/collections.js";
import { usageError } from "../../../model/base/errors.js";
import { wasCapped } from "../../../model/base/limits.js";
import { type Authorship, attributeLines } from "../../../model/changes/attribute-lines.js";
import { type BlamedLine, idsInTrailers, type MissingSource } from "../../../model/changes/change-status.js";
import { type FileChange, type Hunk, parsePatch } from "../../../model/changes/patch.js";
import {
  answerOf,
  type Entry,
  effectiveEntries,
  type SessionHeader,
  turnsOf,
} from "../../../model/session/entry.js";
import type { LiveEntry } from "../../../model/session/live-entry.js";
import { requestsByTurn } from "../../../model/session/requests.js";
import type { Session, SessionSummary } from "../../../model/session/session.js";
import { folderOf, kindOf, type RecordUnit, tombstonePath } from "../../../model/sync/unit.js";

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
    const missing = await missingSources(project, origin);
    // Where all that made the commit is elsewhere, the same words in a session here are a coincidence.
    const isForeign =
      origin.sessions.length > 0 &&
      origin.sessions.every((id) => missing.some((one) => one.id === id && one.state !== "behind"));
    const candidates = (await Promise.all(ids.map(authorsOf)))
      .flat()
      .filter(
        ({ session, entry }) =>
          !isForeign ||
          origin.entries.includes(entry.id) ||
          origin.sessions.includes(session.header.origin?.session ?? ""),
      )
      .filter(
        ({ entry }) =>
          Date.parse(entry.started) <= origin.time + CLOCK_SLACK_MS || origin.sessions.length > 0,
      );
    const previous = origins.reduce(
      (latest, { authored }) => (authored < origin.authored ? Math.max(latest, authored) : latest),
      0,
    );
    const patches: Authorship<Author>[] = [];
    for (const { author, change } of changesTo(origin, candidates)) {
      const { session, entry } = author;
      if (change.hunks.some(isCut))
        change.hunks =
          (await wholeHunks(project, entry, change)) ?? change.hunks.filter((hunk) => !isCut(hunk));
      const stale = !session.header.worktree.branch && Date.parse(entry.started) < previous;
      patches.push({ author, hunks: change.hunks, stale });
    }
    // Patches are redacted, so the lines must be too. A key block would change their number.
    const redacted = patches.length > 0 ? redactor.redact(origin.lines.join("\n")).split("\n") : [];
    const wanted = [...origin.positions.keys()].sort((a, b) => a - b);
    const masked = redacted.length === origin.lines.length ? redacted : origin.lines;
    // A patch holds a value as it is, if that was not taken for a secret then.
    const bare = wanted.filter((index) => masked[index] !== origin.lines[index]);
    const authors = new Map([
      ...attributeLines(masked, wanted, patches),
      ...(bare.length > 0 ? attributeLines(origin.lines, bare, patches) : []),
    ]);
    for (const [then, now] of shown) {
      const author = authors.get(then);
      blamed.push({
        line: now + 1,
        text: lines[now] ?? "",
        commit: origin.commit,
        author: origin.author,
        ...describe(author),
        ...(!author && missing.length > 0 && { missing }),
      });
    }
  }
  return blamed.sort((a, b) => a.line - b.line);
}

/** What a commit's message names and this clone cannot read. A run counts only if no session is named. */
async function missingSources(
  project: Project,
  { sessions, runs, entries }: LineOrigin,
): Promise<MissingSource[]> {
  const view = await project.record.view();
  const collection = sessions.length > 0 ? "sessions" : "runs";
  const units = [...new Set(sessions.length > 0 ? sessions : runs)].map(
    (id): RecordUnit => ({ collection, id }),
  );
  const found = units.map(async (unit): Promise<MissingSource[]> => {
    const source = { kind: kindOf(unit), id: unit.id } as const;
    if (await view.find(tombstonePath(unit))) return [{ ...source, state: "deleted" }];
    if (!(await view.find(folderOf(unit)))) return [{ ...source, state: "absent" }];
    if (units.length > 1 || collection === "runs") return [];
    const names = (await view.list(`${folderOf(unit)}/turns`)).map(({ name }) => name).join();
    return entries.every((id) => names.includes(id)) ? [] : [{ ...source, state: "behind" }];
  });
  return (await Promise.all(found)).flat();
}

function authorsIn(session: Session): Author[] {
  // Another tool may leave a branch of its conversation and keep the edits.
  const imported = turnsOf(session.entries).filter((turn) => turn.imported);
  return [...new Set([...effectiveEntries(session.entries), ...imported])].flatMap((entry) =>
    (entry.kind === "turn" || entry.kind === "shell") && entry.patch
      ? { session, entry, changes: changesIn(entry.patch, entry.files) }
      : [],
  );
}

const isCut = ({ heading }: Hunk) => wasCapped(heading);

/** A file that was cut out of the patch altogether is one cut hunk. */
function changesIn(patch: string, files: readonly string[] = []): FileChange[] {
  const changes = parsePatch(patch);
  const cut = changes.flatMap(({ hunks }) => hunks).find(isCut);
  if (!cut) return changes;
  const named = new Set(changes.map(({ path }) => path));
  const unnamed = files.filter((path) => !named.has(path));
  return [...changes, ...unnamed.map((path) => ({ path, notes: [], hunks: [cut], added: 0, removed: 0 }))];
}

/** Newest first, following the file back through renames. A fork's copy of a turn gives way to the original. */
function changesTo(
  { path, entries }: LineOrigin,
  candidates: readonly Author[],
): { author: Author; change: FileChange }[] {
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
      return changes.map((change) => ({ author, change }));
    });
}

/** Every line of a file may ask about the same session. */
const requests = new WeakMap<readonly Entry[], Map<Entry, string[]>>();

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
  if (!requests.has(entries)) requests.set(entries, requestsByTurn(entries));
  return {
    ...common,
    turn: turnsOf(entries).indexOf(entry) + 1,
    asked: requests.get(entries)?.get(entry)?.join("\n\n") ?? user,
    answer: answerOf(entry),
    agent,
    model,
  };
}

/**
 * For any commit, the sessions that may have written its lines: those that it names or merged, else those
 * that worked in a checkout of the user's; and their parents. `here` is the id of this worktree.
 */
function relatedSessions(
  all: readonly SessionHeader[],
  here: string,
): (origin: Pick<LineOrigin, "commit" | "sessions">) => Set<string> {
  const byId = new Map(all.map((header) => [header.id, header]));
  const byMerge = groupBy(all, ({ merged }) => merged?.commit);
  const byWorktree = groupBy(all, ({ worktree }) => (worktree.branch ? worktree.id : undefined));
  const byRun = groupBy(all, ({ origin }) => origin?.run);
  const subagents = groupBy(all, ({ origin }) => (origin?.kind === "subagent" ? origin.session : undefined));
  const byBase = groupBy(all, ({ origin, worktree }) =>
    origin?.kind === "subagent" ? undefined : worktree.base,
  );

  /** Slices and subagents bring their work in through their parent's branch. */
  const helpersOf = ({ id, origin, worktree }: SessionHeader) =>
    [subagents.get(id), byBase.get(worktree.branch ?? ""), byRun.get(origin?.run ?? "")].flatMap(
      (found) => found ?? [],
    );

  function withParents(
    first: readonly SessionHeader[],
    others: (header: SessionHeader) => SessionHeader[] = () => [],
  ) {
    const related = reachable(first, (header) =>
      [byId.get(header.origin?.session ?? ""), ...others(header)].filter((other) => other !== undefined),
    );
    return new Set(Array.from(related, ({ id }) => id));
  }

  const uncommitted = withParents(all.filter(({ worktree }) => worktree.id === here));
  const unlinked = withParents(
    all.filter(({ worktree, merged }) => worktree.id === here || !worktree.branch || merged),
  );
  return ({ commit, sessions }) => {
    if (commit === null) return uncommitted;
    const linked = [...sessions.flatMap((id) => byId.get(id) ?? []), ...(byMerge.get(commit) ?? [])];
    if (linked.length === 0) return unlinked;
    return withParents(
      linked.flatMap((header) => byWorktree.get(header.worktree.id) ?? header),
      helpersOf,
    );
  };
}

/** The lines of a file that one commit brought in, or that are not committed. */
export interface LineOrigin {
  commit: string | null;
  author: string;
  /** Milliseconds; when the commit was made. */
  time: number;
  /** When it was first written, which a rebase keeps. */
  authored: number;
  /** What the file was called then. */
  path: string;
  /** The file as it was then. */
  lines: string[];
  /** From a line's index then to its index now. */
  positions: Map<number, number>;
  /** What the commit's message names. */
  sessions: string[];
  runs: string[];
  entries: string[];
}

const linesOf = (text: string) => (text === "" ? [] : text.replace(/\r?\n$/, "").split(/\r?\n/));

function readLines({ root }: Repository, path: string): string[] {
  const stats = ifPresent(() => lstatSync(join(root, path)));
  if (!stats?.isFile())
    throw usageError(
      "unknown-file",
      `${path || "."} is not a file in this checkout`,
      "name a text file, as FILE or FILE:LINE",
    );
  const text = stats.size > FILE_LIMITS.bytes ? "\0" : readFileSync(join(root, path), "utf8");
  if (text.includes("\0"))
    throw usageError(
      "not-text",
      `${path} is binary, or over ${FILE_LIMITS.bytes / 1e6} MB`,
      "name a text file",
    );
  return linesOf(text);
}

/** `git blame`, grouped by commit. A file that git does not know is all uncommitted. */
async function lineOrigins(
  repo: Repository,
  read: (name: string) => Promise<string>,
  path: string,
  now: string[],
): Promise<LineOrigin[]> {
  const uncommitted: LineOrigin = {
    commit: null,
    author: "",
    time: Infinity,
    authored: Infinity,
    path,
    lines: now,
    positions: new Map(),
    sessions: [],
    runs: [],
    entries: [],
  };
  const args = [
    "-c",
    "core.quotePath=false",
    "blame",
    "--incremental",
    "--no-textconv",
    "--no-ignore-revs-file",
    "--",
    path,
  ];
  const result = await tryGit(repo.root, args);
  if (result.status !== 0 && !/no such (path|ref)/.test(result.stderr)) throw gitFailure(args, result);
  if (result.status !== 0)
    return [{ ...uncommitted, positions: new Map(now.map((_line, index) => [index, index])) }];
  const origins = new Map<string, LineOrigin>();
  for (const [, commit = "", then, current, count, name = ""] of result.stdout.matchAll(
    /^(\w{40}) (\d+) (\d+) (\d+)\n(?:[^\n]*\n)*?filename ([^\n]*)$/gm,
  )) {
    const isNew = /^0+$/.test(commit);
    const key = isNew ? "" : `${commit}:${name}`;
    const origin =
      origins.get(key) ??
      (isNew
        ? uncommitted
        : { ...uncommitted, commit, path: name.startsWith('"') ? path : name, positions: new Map() });
    origins.set(key, origin);
    for (let offset = 0; offset < Number(count); offset++)
      origin.positions.set(Number(isNew ? current : then) - 1 + offset, Number(current) - 1 + offset);
  }
  await Promise.all([...origins.values()].map((origin) => origin.commit && readOrigin(origin, read)));
  return [...origins.values()];
}

async function readOrigin(origin: LineOrigin, read: (name: string) => Promise<string>): Promise<void> {
  const [commit, content] = await Promise.all([
    read(`${origin.commit}`),
    read(`${origin.commit}:${origin.path}`),
  ]);

  origin.author = /^author (.*?) </m.exec(commit)?.[1] ?? "";
  origin.time = 1000 * Number(/^committer .*> (\d+)/m.exec(commit)?.[1]);
  origin.authored = 1000 * Number(/^author .*> (\d+)/m.exec(commit)?.[1]);
  origin.sessions = idsInTrailers(commit, "sessions");
  origin.runs = idsInTrailers(commit, "runs");
  origin.entries = idsInTrailers(commit, "entries");
  origin.lines = linesOf(content);
}

const READ_AT_ONCE = 32;

/** Every session, with the files that its entries changed. Only sessions that changed since the last call are read. */
async function filesBySession(project: Project): Promise<{ header: SessionHeader; files: string[] }[]> {
  const cache = new ObjectCache<string[]>(project.repo, "session-files");
  const cached = cache.read();
  const known = new Map(cached);
  const note = ({ entries }: Pick<Session, "entries">, tree: string) =>
    known.set(tree, [...new Set(entries.flatMap((entry) => ("files" in entry && entry.files) || []))]);
  const summaries = (await listSessions(project, note)).filter(({ tree }) => tree);
  const view = await project.record.view();
  const unread = summaries.filter(({ tree }) => !known.has(tree));
  const read = async ({ header, tree }: SessionSummary) =>
    note((await readStoredSession(project, view, header.id)) ?? { entries: [] }, tree);
  await inBatches(project, "Reading sessions", unread, read, READ_AT_ONCE);
  const current = new Map(summaries.map(({ tree }) => [tree, known.get(tree) ?? []]));
  cache.update(cached, current);
  return summaries.map(({ header, tree }) => ({ header, files: current.get(tree) ?? [] }));
}
