import { nameSome, oneLine, plural } from "../../model/base/text.js";
import { resultsOf } from "../../model/session/context.js";
import {
  COMPACTED,
  clearingText,
  markerText,
  numberTurns,
  steerLabel,
} from "../../model/session/describe-entries.js";
import { type Entry, effectiveEntries, isForPeople, type Turn } from "../../model/session/entry.js";
import { type SessionDetails, type SessionRow, statusText } from "../../model/session/session.js";
import type { Meter } from "../../model/session/spending.js";
import { formatAge, formatDuration, meterReadings } from "../text/quantities.js";
import { stepLine } from "../text/step-line.js";
import {
  bold,
  cyan,
  dim,
  green,
  indented,
  joined,
  lines,
  type Printable,
  red,
  type Styled,
  styled,
  yellow,
} from "../text/styled.js";
import { stepDetails } from "./steps.js";
import { table } from "./table.js";

type Line = Printable | false | undefined;

export interface ViewOptions {
  /** Show this turn alone. */
  turn?: number;
  /** Include reasoning, tool output and patches. */
  full?: boolean;
}

export function sessionView(details: SessionDetails, options: ViewOptions): Styled {
  const { entries, running } = details;
  const numbers = numberTurns(entries);
  const effective = new Set(effectiveEntries(entries));
  const shown = entries.filter(
    (entry) => options.turn === undefined || numbers.get(entry.id) === options.turn,
  );
  const blocks = shown.map((entry) => {
    if (entry.kind !== "turn") return otherEntry(entry, numbers, entry.id === running);
    const recorded = effective.has(entry) ? entry.status : `${entry.status}, rewound`;
    const state = entry.id === running ? "running" : recorded;
    return turnView(entry, numbers.get(entry.id) ?? 0, state, options.full ?? false);
  });
  return joined([heading(details), ...blocks], "\n");
}

function heading({ header, row, agents, meter, question, worktreePath }: SessionDetails): Styled {
  const { worktree, start, origin, merged } = header;
  const fact = (name: string, value: Line) => value && styled`${dim(name.padEnd(9))}${value}`;
  const source = origin?.session ?? origin?.run ?? origin?.tool;
  return lines([
    bold(header.title),
    fact("session", styled`${header.id}, ${statusText(row)}, ${LIVENESS[row.liveness]}`),
    fact("agents", agents.length > 0 && `${agents.join(", ")}; now ${row.agent} on ${row.model}`),
    fact(
      "worktree",
      [
        worktree.branch ?? worktree.name,
        start && `from ${start.slice(0, 10)}`,
        worktreePath && `at ${worktreePath}`,
      ]
        .filter(Boolean)
        .join(" "),
    ),
    fact("merged", merged && `into ${worktree.base} as ${merged.commit.slice(0, 10)}; read-only`),
    fact("review", header.pullRequest),
    fact("orphaned", header.orphaned),
    fact(
      "origin",
      origin &&
        [
          header.readOnly && "read-only",
          origin.kind,
          source,
          origin.node,
          origin.turn && `at turn ${origin.turn}`,
        ]
          .filter(Boolean)
          .join(" "),
    ),
    fact("tags", header.tags.join(", ")),
    fact("context", meterReadings(meter).join(", ")),
    fact("asks", question && yellow(question)),
  ]);
}

function turnView(turn: Turn, number: number, state: string, full: boolean): Styled {
  const took = turn.ended && formatDuration(Date.parse(turn.ended) - Date.parse(turn.started));
  const facts = [
    state,
    took,
    turn.mode === "plan" && "plan mode",
    turn.reasoning && `reasoning ${turn.reasoning}`,
    turn.overlapped && "overlapped another writer",
  ];
  const recorded = new Set(turn.steps);
  const steps = turn.steps.flatMap((step, index): Line[] => {
    if (step.kind === "summary") return [dim(COMPACTED), full && dim(indented(step.text))];
    if (step.kind === "note" && isForPeople(step)) return [yellow(step.text)];
    if (step.kind === "note")
      return [full && dim(`Added to the context (${step.source}):\n${indented(step.text)}`)];
    if (step.kind === "steer")
      return [
        dim(`${step.author ?? "User"} (${steerLabel(step)}):`),
        cyan(step.text.trimEnd().replace(/^/gm, "> ")),
      ];
    if (step.kind === "clearing") return [dim(clearingText(step))];
    if (step.kind === "result") return [];
    const results = resultsOf(turn, index);
    const calls = step.calls.flatMap((call, at) => {
      const result = state === "running" && !recorded.has(results[at] ?? step) ? undefined : results[at];
      const details = result && stepDetails(call, result, { see: "the turn's patch" });
      return [stepLine(call, result), ...(details ?? []), full && result && dim(indented(result.output))];
    });
    return [full && step.reasoning && dim(step.reasoning.trimEnd()), step.text.trimEnd(), ...calls];
  });
  return lines([
    styled`${bold(`Turn ${number}`)} ${dim(facts.filter(Boolean).join(", "))}`,
    cyan(turn.user.trimEnd().replace(/^/gm, "> ")),
    turn.attachments && dim(`Attached: ${turn.attachments.map(({ path }) => path).join(", ")}`),
    dim(`${turn.agent} (${turn.model}):`),
    ...steps,
    turn.error && red(turn.error),
    turn.files && dim(`Changed ${plural(turn.files.length, "file")}: ${nameSome(turn.files, 20)}`),
    full && turn.patch?.trimEnd(),
  ]);
}

function otherEntry(
  entry: Exclude<Entry, Turn>,
  turnNumbers: ReadonlyMap<string, number>,
  running: boolean,
): Styled {
  switch (entry.kind) {
    case "shell": {
      const stopped = entry.exitCode === undefined && entry.status !== "completed" && "stopped";
      const failure = entry.exitCode ? `exit code ${entry.exitCode}` : stopped;
      const ending = running ? "running" : failure;
      return lines([
        styled`${bold(`$ ${entry.command}`)}${entry.private ? yellow("  [Not sent to AI]") : ""}`,
        entry.output.trimEnd(),
        ending && dim(ending),
      ]);
    }
    case "switch":
    case "reset":
    case "compaction":
    case "rewind":
      return lines([dim(`— ${markerText(entry, turnNumbers)} —`)]);
    case "run":
      return lines([
        cyan(entry.user.trimEnd().replace(/^/gm, "> ")),
        dim(`Workflow ${entry.workflow}, run ${entry.run}:`),
        entry.text.trimEnd(),
      ]);
  }
}

const LIVENESS = { running: cyan("running"), blocked: yellow("blocked"), idle: dim("idle") };

/** An unread session has a dot and a bold title. Rows of a whole workspace also name their project. */
export function sessionTable(rows: readonly (SessionRow & { project?: string })[], now: number): Styled {
  const projects = rows.some((row) => row.project);
  const headings = [
    "ID",
    ...(projects ? ["PROJECT"] : []),
    "STATUS",
    "LIVE",
    "AGENT",
    "WORKTREE",
    "MSGS",
    "UPDATED",
    "TITLE",
  ];
  const cells = rows.map((row) => {
    const title = oneLine(row.title, 200);
    const tags = row.tags.length > 0 ? dim(row.tags.map((tag) => ` #${oneLine(tag)}`).join("")) : "";
    const project = projects ? [row.project?.split("/").at(-1) ?? ""] : [];
    const last = styled`${row.unread ? bold(`● ${title}`) : title}${tags}`;
    return [
      row.id,
      ...project,
      statusText(row),
      LIVENESS[row.liveness],
      row.agent,
      row.worktree,
      row.messages,
      formatAge(row.updated, now),
      last,
    ];
  });
  return table(headings, cells);
}

const CELLS = 8;

/** Such as 4:07. */
export function formatClock(seconds: number): string {
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

function bar(share: number): Styled {
  const filled = Math.min(CELLS, Math.ceil(share * CELLS));
  const warning = share >= 0.8 ? red : yellow;
  const colour = share >= 0.6 ? warning : green;
  return styled`${colour("█".repeat(filled))}${dim("░".repeat(CELLS - filled))}`;
}

/** Context fill, cost, cache hits and, where its lifetime is known, how long the prompt cache has left. */
export function meterItems(meter: Meter, now: number): Styled[] {
  const [fill = styled``, ...rest] = meterReadings(meter).map(dim);
  const { tokens, window } = meter.context;
  const items = [window ? styled`${bar(tokens / window)} ${fill}` : fill, ...rest];
  if (meter.cacheExpires === undefined) return items;
  const left = Math.ceil((meter.cacheExpires - now) / 1000);
  const countdown = left > 0 ? `cache ${formatClock(left)}` : "cache expired";
  return [...items, left > 0 && left <= 30 ? yellow(countdown) : dim(countdown)];
}
